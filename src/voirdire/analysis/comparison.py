"""Each juror beside people's labels. These figures describe, and decide nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.cases import Case, Cases
from voirdire.analysis.selection import Selection, grouped, share_by_cluster
from voirdire.materials.cells import cell_of, read_number
from voirdire.plan.labels import people_scores
from voirdire.plan.plan import levels_of
from voirdire.record.answers import recorded_answer
from voirdire.record.history import History
from voirdire.serial import inline
from voirdire.stats.agreement import (
    Confusion,
    best_constant_in,
    chance_in,
    clustered_interval,
    cohen_kappa,
    ordinal_alpha,
    same_in,
)
from voirdire.stats.bounded import share_interval
from voirdire.stats.intervals import Interval
from voirdire.tasks.single import SingleTask

_WORST_SHOWN, _MOST_LEVELS = 10, 30


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    interval: Interval


@dataclass(frozen=True)
class Concordance:
    """How often two give the same answer, beside what chance and the commonest label would give."""

    judged: int
    same: int
    chance: Fraction | None
    constant: Fraction | None
    kappa: Fraction | None

    @classmethod
    def of(cls, table: Confusion) -> "Concordance":
        return cls(table.total(), same_in(table), chance_in(table), best_constant_in(table), cohen_kappa(table))


@dataclass(frozen=True)
class SystemMeans:
    name: str
    judge: float
    people: float


@dataclass(frozen=True)
class Disagreement:
    arm: str
    item: str
    candidates: list[str]
    judge: str
    people: str
    reason: str
    passages: list[str]


@dataclass(frozen=True, kw_only=True)
class AgainstPeople:
    """One juror. On pairs, those that people call a tie are only in `confusion` and `ties`."""

    whole: Concordance = inline()
    interval: Interval
    kappa_interval: Interval | None
    ordinal_alpha: Fraction | None
    ordinal_alpha_interval: Interval | None
    on_pass_or_fail: Concordance | None
    sensitivity: Share
    specificity: Share
    ties: int
    void: int
    confusion: dict[str, dict[str, int]]
    """By the people's answer, and then by the juror's."""
    by: dict[str, dict[str, Concordance]]
    systems: list[SystemMeans]
    """From the people's best down."""
    reversed: list[tuple[str, str]]
    """Each pair of systems, the people's better first, that the juror has the other way round."""
    worst: list[Disagreement]


class _Met(NamedTuple):
    """A case with a label and a juror's answer."""

    case: Case
    label: int
    answer: int


class Comparison:
    """Sets every juror of a plan beside its people."""

    def __init__(self, ballots: Ballots, history: History) -> None:
        self.ballots, self.history, self.plan, self.design = ballots, history, ballots.plan, ballots.plan.design
        self.cases = Cases(Selection(self.plan), valued=False)
        self.answers = self.cases.answers(ballots)
        labels = ((case, self.cases.label(case, self.answers)) for case in self.cases.judged)
        self.labelled = [(case, label) for case, label in labels if label is not None]
        self.unfinished = ballots.owed_stages

    def among_people(self) -> Concordance | None:
        """Each two raters, wherever both gave a label."""
        table: Confusion = Counter()
        for case in self.cases.labelled:
            given = [label for label in self.cases.labels(case, self.answers) if label is not None]
            table.update(combinations(given, 2))
        return Concordance.of(table) if table else None

    def jurors(self) -> dict[str, AgainstPeople]:
        asked = {
            name: [(case, label) for case, label in self.labelled if self._was_asked(name, case)]
            for name in self.design.jurors
        }
        return {name: self._juror(name, cases) for name, cases in asked.items() if cases}

    def _was_asked(self, name: str, case: Case) -> bool:
        """A stage that is part-run yields no figure."""
        calls = self.cases.calls_of(case.judges[name]) if name in case.judges else []
        return bool(calls) and self.unfinished.isdisjoint(self.plan.calls[at].stage for at in calls)

    def _juror(self, name: str, asked: list[tuple[Case, int]]) -> AgainstPeople:
        cases, answers, of_texts = self.cases, self.answers, self.design.labels_texts
        known = [
            _Met(case, label, answers.low[cell])
            for case, label in asked
            if not answers.is_void(cell := case.judges[name])
        ]
        juror = self.design.jurors[name]
        met = known if juror.gives_a_value or not of_texts else []
        if self.design.labels_are_verdicts:
            met = [_Met(each.case, self._as_verdict(each.label), self._as_verdict(each.answer)) for each in met]
        sided = [each for each in met if cases.side(each.label)]
        by_side = [each._replace(label=cases.side(each.label), answer=cases.side(each.answer)) for each in sided]
        graded = of_texts and self.design.task.steps > 1 and not (juror.is_metric or self.design.labels_are_verdicts)
        counted = sided if graded else by_side
        clusters = [
            _table(counted[at] for at in members)
            for members in grouped(each.case.call.item.cluster for each in counted)
        ]
        systems = self._systems(name, known)
        return AgainstPeople(
            whole=Concordance.of(_table(counted)),
            interval=_share(counted).interval,
            kappa_interval=clustered_interval(cohen_kappa, clusters),
            ordinal_alpha=ordinal_alpha(_table(counted)) if graded else None,
            ordinal_alpha_interval=clustered_interval(ordinal_alpha, clusters) if graded else None,
            on_pass_or_fail=Concordance.of(_table(by_side)) if graded else None,
            sensitivity=_share([each for each in by_side if each.label > 0]),
            specificity=_share([each for each in by_side if each.label < 0]),
            ties=len(met) - len(sided),
            void=len(asked) - len(known),
            confusion=self._confusion(met),
            by={field: _by(field, counted) for field in (self.design.people.by if self.design.people else ())},
            systems=systems,
            reversed=[
                (a.name, b.name) for a, b in combinations(systems, 2) if a.people != b.people and a.judge < b.judge
            ],
            worst=self._worst(name, sided),
        )

    def _as_verdict(self, vote: int) -> int:
        return self.design.task.steps if self.cases.side(vote) > 0 else 0

    def _word(self, answer: int) -> str:
        task = self.plan.task
        if self.design.labels_are_verdicts:
            return "pass" if answer else "fail"
        if isinstance(task, SingleTask) and self.design.labels_texts:
            return task.in_words(answer)
        text, rival = self._names
        return {1: text, 0: "tie", -1: rival}[answer]

    @cached_property
    def _names(self) -> tuple[str, str]:
        """The two candidates, if they are the same in every pair."""
        names = {case.call.item.names for case, _ in self.labelled}
        return names.pop() if len(names) == 1 else ("first", "second")

    def _confusion(self, met: list[_Met]) -> dict[str, dict[str, int]]:
        table = _table(met)
        labels, answers = (sorted({pair[side] for pair in table}, reverse=True) for side in (0, 1))
        return {self._word(label): {self._word(answer): table[label, answer] for answer in answers} for label in labels}

    def _systems(self, name: str, met: list[_Met]) -> list[SystemMeans]:
        """On the same cases: mean scores, shares passed or, in pairs, shares won, with a tie as a half."""
        judge, people = defaultdict(list), defaultdict(list)
        for each in met:
            for system, by_judge, by_people in self._marks(name, each):
                judge[system].append(by_judge)
                people[system].append(by_people)
        spec = self.design.people
        means = [SystemMeans(each, round(fmean(judge[each]), 4), round(fmean(people[each]), 4)) for each in judge]
        return (
            sorted(means, key=attrgetter("people"), reverse=not (spec and spec.lower_is_better))
            if len(means) > 1
            else []
        )

    def _marks(self, name: str, met: _Met) -> Iterator[tuple[str, float, float]]:
        call, cell, lowest = met.case.call, met.case.judges[name], self.design.task.scale[0]
        if self.design.labels_texts:
            by_judge, by_people = self.ballots.metrics.get(cell, lowest + met.answer), lowest + met.label
            if self.design.labels_are_verdicts:
                by_people = self.cases.side(met.label) > 0
                if not self.design.jurors[name].is_metric:
                    by_judge = self.cases.side(met.answer) > 0
            yield call.candidates[0], by_judge, by_people
            return
        for side, system in zip((1, -1), call.item.names, strict=True):
            columns = self.design.people.scores if self.design.people else []
            scores = [
                float(number)
                for each in columns
                if (number := read_number(cell_of(call.item, each, system))) is not None
            ]
            yield system, (1 + side * met.answer) / 2, fmean(scores) if scores else (1 + side * met.label) / 2

    def _worst(self, name: str, met: list[_Met]) -> list[Disagreement]:
        def gap(each: _Met) -> tuple[int, Decimal]:
            columns = self.design.people.scores if self.design.people else []
            scores = (people_scores(self.design, each.case.call.item, column) for column in columns)
            return abs(each.label - each.answer), Decimal(
                sum(abs(a - b) for a, b in scores if a is not None and b is not None)
            )

        worst = sorted((each for each in met if each.label != each.answer), key=gap, reverse=True)[:_WORST_SHOWN]
        return [self._disagreement(name, each) for each in worst]

    def _disagreement(self, name: str, met: _Met) -> Disagreement:
        call, item = met.case.call, met.case.call.item
        answers = (
            recorded_answer(self.plan, self.plan.calls[at], self.history)
            for at in self.cases.calls_of(met.case.judges[name])
        )
        reason = " / ".join(dict.fromkeys(each.reason for each in answers if each and each.reason))
        names, passages = (
            (call.candidates, [call.passage]) if self.design.labels_texts else (item.names, [item.text, item.rival])
        )
        shown = [passage[:500] for passage in passages]
        judge, people = (
            names[each < 0] if each and not self.design.labels_texts else self._word(each)
            for each in (met.answer, met.label)
        )
        return Disagreement(item.arm, item.id, list(names), judge, people, reason[:500], shown)


def _table(met: Iterable[_Met]) -> Confusion:
    return Counter((each.label, each.answer) for each in met)


def _share(met: list[_Met]) -> Share:
    share = share_by_cluster(
        grouped(each.case.call.item.cluster for each in met), [each.label == each.answer for each in met]
    )
    return Share(share.hits, share.trials, share_interval(share))


def _by(field: str, met: list[_Met]) -> dict[str, Concordance]:
    tables: defaultdict[str, Confusion] = defaultdict(Counter)
    for each in met:
        for level in levels_of(each.case.call, field):
            tables[level][each.label, each.answer] += 1
    return {level: Concordance.of(table) for level, table in tables.items()} if len(tables) <= _MOST_LEVELS else {}
