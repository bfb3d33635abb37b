"""Findings that hold a value against a band: rates, the content-decided count, and score margins."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.selection import Selection, grouped, voting, was_asked
from voirdire.analysis.statistic import Outcome, Statistic
from voirdire.design.findings import Band, Decided, Drop, Rate, ScaleUse
from voirdire.exact import Json, fractions
from voirdire.plan.plan import ORDERS, Call
from voirdire.stats.agreement import at_least, consistency_by_chance
from voirdire.stats.intervals import clopper_pearson

Span = tuple[Fraction, Fraction] | None
"""The least and the most that a value could be. It has none without any votes."""
MAX_CONSISTENCY_TAIL = 400


class Banded(Statistic):
    def __init__(self, finding: Band) -> None:
        limits = (finding.min, finding.above, finding.max, finding.below)
        self._min, self._above, self._max, self._below = (None if each is None else Fraction(each) for each in limits)

    @abstractmethod
    def span(self, ballots: Ballots, exclude: bool) -> Span: ...

    def _high_enough(self, value: Fraction) -> bool:
        return (self._min is None or value >= self._min) and (self._above is None or value > self._above)

    def _low_enough(self, value: Fraction) -> bool:
        return (self._max is None or value <= self._max) and (self._below is None or value < self._below)

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if (span := self.span(ballots, exclude)) is None:
            return None
        if self._high_enough(span[0]) and self._low_enough(span[1]):
            return True
        return None if self._high_enough(span[1]) and self._low_enough(span[0]) else False

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        known, (low, high) = self.span(ballots, True), self.span(ballots, False) or (None, None)
        return fractions(value=known and known[0], low=low, high=high)


class Share(Banded):
    def __init__(self, finding: Rate, selection: Selection) -> None:
        super().__init__(finding)
        self.finding, self.plan = finding, selection.plan
        by_slot = finding.of in ("first", "consistent", "repeated")
        selection = voting(selection, finding.sense, "first" if by_slot else "text")
        calls = self.plan.calls
        self.partners: list[int] = []
        if finding.of == "consistent":
            self.own = [at for at in selection.units() if self.plan.other_order[at] >= 0]
            self.partners = [self.plan.other_order[at] for at in self.own]
        elif finding.of == "repeated":
            originals = {_cell(calls[at]): at for at in selection.positions()}
            self.own = [at for at in selection.positions(repeats=True) if _cell(calls[at]) in originals]
            self.partners = [originals[_cell(calls[at])] for at in self.own]
        elif finding.of == "correct":
            self.own = [at for at in selection.positions() if calls[at].item.expected is not None]
        else:
            self.own = [at for at in selection.positions() if finding.of != "void" or was_asked(calls[at])]
        self.positions = sorted(self.own + self.partners)
        fixed = {"text": 1, "rival": -1, "none": 0}.get(finding.of)
        self._wanted = [
            calls[at].slot_sign if finding.of == "first" else calls[at].item.expected if fixed is None else fixed
            for at in self.own
        ]

    def _count(self, ballots: Ballots) -> tuple[int, int, int]:
        """The hits, the observations that are known, and those that are void."""
        votes = ballots.column(self.finding.sense)
        void = votes.void
        if self.finding.of == "void":
            return sum(void[at] for at in self.own) if void else 0, len(self.own), 0
        partners = self.partners or self.own
        wanted = [votes.low[at] for at in partners] if self.partners else self._wanted
        pairs = list(zip(map(votes.low.__getitem__, self.own), wanted, strict=True))
        if void:
            sides = zip(pairs, self.own, partners, strict=True)
            pairs = [pair for pair, own, partner in sides if not (void[own] or void[partner])]
        unknown = len(self.own) - len(pairs)
        if self.finding.ties == "drop" and self.finding.of in ("text", "rival", "first"):
            pairs = [pair for pair in pairs if pair[0]]
        return sum([vote == want for vote, want in pairs]), len(pairs), unknown

    def span(self, ballots: Ballots, exclude: bool) -> Span:
        hits, known, void = self._count(ballots)
        void *= not exclude
        return (Fraction(hits, known + void), Fraction(hits + void, known + void)) if known + void else None

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        hits, known, _ = self._count(ballots)
        counted = {"count": hits, "of": known, "interval": clopper_pearson(hits, known)}
        chance = self._chance(ballots, hits) if self.finding.of == "consistent" and known else {}
        return super().figures(ballots, exclude) | counted | chance

    def _chance(self, ballots: Ballots, hits: int) -> Json:
        """Consistency as it would be if each juror kept its shares of A, B and N, and ignored the texts."""
        slots = ballots.column(self.finding.sense, "first")
        pairs = zip(self.own, self.partners, strict=True)
        known = [pair for pair in pairs if not (slots.void and any(slots.void[at] for at in pair))]
        jurors = []
        for members in grouped(self.plan.calls[own].juror for own, _ in known):
            answers = Counter(slots.low[at] for member in members for at in known[member])
            shares = (Fraction(answers[slot], answers.total()) for slot in (1, -1, 0))
            jurors.append((len(members), consistency_by_chance(*shares)))
        level = sum((units * chance for units, chance in jurors), Fraction(0)) / len(known)
        return fractions(chance=level, p_chance=at_least(hits, jurors) if len(known) <= MAX_CONSISTENCY_TAIL else None)


def _cell(call: Call) -> tuple[object, ...]:
    return id(call.item), call.condition, call.juror, call.order


class ContentDecided(Banded):
    def __init__(self, finding: Decided, selection: Selection) -> None:
        super().__init__(finding)
        self.sense, calls = finding.sense, selection.plan.calls
        self.positions = voting(selection, finding.sense).positions()
        items = grouped((id(calls[at].item), calls[at].condition) for at in self.positions)
        self.items = [
            [[at for member in members if calls[at := self.positions[member]].order == order] for order in ORDERS]
            for members in items
        ]

    def _won(self, votes: Sequence[int | None], side: int = 1) -> int:
        return sum(all(side * sum(votes[at] or 0 for at in order) > 0 for order in item) for item in self.items)

    def _known(self, ballots: Ballots) -> list[int]:
        votes = ballots.column(self.sense)
        return [(low + high) // 2 for low, high in zip(votes.low, votes.high, strict=True)]

    def span(self, ballots: Ballots, exclude: bool) -> Span:
        low, high = [self._known(ballots)] * 2 if exclude else ballots.column(self.sense)[:2]
        return Fraction(self._won(low)), Fraction(self._won(high))

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        return super().figures(ballots, exclude) | {"rival": self._won(self._known(ballots), -1), "of": len(self.items)}


def scored(selection: Selection) -> list[int]:
    jurors = selection.plan.design.jurors
    return selection.only((name for name, juror in jurors.items() if juror.gives_scores), was_asked).positions()


def mean_drop(ballots: Ballots, positions: list[int], sense: str, exclude: bool) -> Span:
    pairs = [scores[sense] for at in positions if (scores := ballots.scores[at])]
    void = 0 if exclude else len(positions) - len(pairs)
    lowest, highest = ballots.plan.design.task.scale
    total, slack, count = sum([text - rival for text, rival in pairs]), void * (highest - lowest), len(pairs) + void
    return (Fraction(total - slack, count), Fraction(total + slack, count)) if count else None


class ScoreMargin(Banded):
    def __init__(self, finding: Drop, selection: Selection) -> None:
        super().__init__(finding)
        self.finding, self.own = finding, scored(selection)
        self.baseline = [(self.own, sense) for sense in finding.less_mean_of + finding.less_largest_of]
        if finding.versus:
            self.baseline = [(scored(selection.changed(finding.versus)), finding.sense)]
        self.positions = sorted({*self.own, *(at for positions, _ in self.baseline for at in positions)})

    def span(self, ballots: Ballots, exclude: bool) -> Span:
        drop = mean_drop(ballots, self.own, self.finding.sense, exclude)
        others = [span for each in self.baseline if (span := mean_drop(ballots, *each, exclude))]
        if drop is None or len(others) < len(self.baseline):
            return None
        if not others:
            return drop
        low, high = (
            max(ends) if self.finding.less_largest_of else sum(ends, Fraction(0)) / len(ends)
            for ends in zip(*others, strict=True)
        )
        return drop[0] - high, drop[1] - low


class ScaleUsage(Statistic):
    def __init__(self, finding: ScaleUse, selection: Selection) -> None:
        self.finding, self.task, self.positions = finding, selection.plan.design.task, scored(selection)

    def _scores(self, ballots: Ballots) -> list[int]:
        return [score for at in self.positions for pair in ballots.scores[at].values() for score in pair]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        scores = self._scores(ballots)
        void = 0 if exclude else 2 * len(self.task.senses) * len(self.positions) - len(scores)
        if not scores and not void:
            return None
        low, high = self.task.scale
        moments = len(scores), sum(scores), sum([score * score for score in scores])
        # The variance is least with all void scores equal, and greatest with each at an end of the scale.
        least = min(_variance(moments, {each: void}) for each in (range(low, high + 1) if void else [low]))
        most = max(_variance(moments, {low: down, high: void - down}) for down in range(void + 1))
        needed, distinct = Fraction(self.finding.min_sd) ** 2, len(set(scores))
        if least >= needed and max(1, distinct) >= self.finding.min_distinct:
            return True
        return None if most >= needed and min(high - low + 1, distinct + void) >= self.finding.min_distinct else False

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        scores = self._scores(ballots)
        variance = _variance((0, 0, 0), Counter(scores)) if scores else None
        sd = None if variance is None else round(float(variance) ** 0.5, 4)
        return fractions(variance=variance) | {"sd": sd, "distinct": len(set(scores))}


def _variance(moments: tuple[int, int, int], added: dict[int, int]) -> Fraction:
    count, total, squares = (
        moment + sum(times * score**power for score, times in added.items()) for power, moment in enumerate(moments)
    )
    return Fraction(count * squares - total**2, count**2)
