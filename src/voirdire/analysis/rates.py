"""Findings that hold a count of votes against a band: rates, and the items that are decided."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from operator import eq
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots, sign
from voirdire.analysis.bands import Banded, Span
from voirdire.analysis.figures import ConsistencyByChance, DecidedFigures, RateFigures
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection, grouped, share_by_cluster, voting
from voirdire.analysis.statistic import interval_of_share
from voirdire.design.findings import Decided, Rate
from voirdire.materials.item import ItemKey
from voirdire.plan.labels import expected
from voirdire.plan.plan import Call, Unit
from voirdire.stats.agreement import at_least, consistency_by_chance
from voirdire.stats.bounded import GroupedShare, share_interval

MAX_CONSISTENCY_TAIL = 400


class _Observed(NamedTuple):
    """Whether each observation is a hit, or None if it is dropped; and the places of those that are void."""

    hits: list[bool | None]
    void: list[int]

    def filled(self, value: bool | None) -> list[bool | None]:
        hits = list(self.hits)
        for place in self.void:
            hits[place] = value
        return hits


class RateStatistic(Banded):
    """The share of votes or units that are of one kind, or that equal a partner's."""

    def __init__(self, finding: Rate, selection: Selection) -> None:
        super().__init__(finding)
        self.finding, self.plan = finding, selection.plan
        design = self.plan.design
        by_slot = finding.of in ("first", "consistent", "repeated")
        selection = voting(selection, finding.sense, "first" if by_slot else "text")
        calls = self.plan.calls
        self.partners: list[int] = []
        self.units: list[Unit] = []
        if finding.of == "consistent":
            units = [unit for unit in selection.units() if unit.has_every_order]
            self.own, self.partners = [unit.calls[0] for unit in units], [unit.calls[1] for unit in units]
        elif finding.of == "repeated":
            originals = {calls[at].what_is_asked: at for at in selection.votes()}
            self.own = [at for at in selection.votes(repeats=True) if calls[at].what_is_asked in originals]
            self.partners = [originals[calls[at].what_is_asked] for at in self.own]
        elif finding.level == "unit" or (finding.of == "correct" and design.task.is_single and not design.labels_texts):
            self.units = selection.units()
            if finding.of == "correct":
                self.units = [unit for unit in self.units if expected(design, calls[unit.calls[0]])]
            self.own = [unit.calls[0] for unit in self.units]
        elif finding.of == "correct":
            self.own = replace(selection, keep=lambda call: expected(design, call) is not None).votes()
        elif finding.of == "void":
            self.own = [at for at in selection.votes(valued=False) if calls[at].is_asked]
        else:
            self.own = selection.votes()
        self.positions = sorted([*self.own, *self.partners, *(at for unit in self.units for at in unit.calls[1:])])
        self._wanted = [self._vote_that_counts(calls[at]) for at in self.own]

    def _vote_that_counts(self, call: Call) -> int | None:
        if self.finding.of == "correct":
            return 1 if self.plan.design.labels_texts else expected(self.plan.design, call)
        return {"text": 1, "rival": -1, "none": 0, "first": call.slot_sign, "pass": 1}.get(self.finding.of)

    def _observe(self, ballots: Ballots) -> _Observed:
        finding, toward = self.finding, "text"
        if finding.of == "pass" or (finding.of == "correct" and self.plan.design.labels_texts):
            toward = "pass" if finding.of == "pass" else "expected"
        votes = ballots.by_call(finding.sense, toward)
        if finding.of == "void":
            return _Observed([votes.is_void(at) for at in self.own], [])
        if self.units:
            scores = ballots.by_unit(finding.sense)
            values = [sign(scores.low[unit.number]) for unit in self.units]
            void = [place for place, unit in enumerate(self.units) if scores.is_void(unit.number)]
        else:
            values, void = [votes.low[at] for at in self.own], []
            if votes.void:
                sides = enumerate(zip(self.own, self.partners or self.own, strict=True))
                void = [place for place, (own, partner) in sides if votes.void[own] or votes.void[partner]]
        wanted = [votes.low[at] for at in self.partners] if self.partners else self._wanted
        hits: list[bool | None] = list(map(eq, values, wanted))
        if finding.ties == "drop" and finding.of in ("text", "rival", "first"):
            hits = [hit if value else None for hit, value in zip(hits, values, strict=True)]
        return _Observed(hits, void)

    def hits(self, ballots: Ballots) -> list[Sequence[int]]:
        """The calls of each observation that is counted."""
        calls: Sequence[Sequence[int]] = [unit.calls for unit in self.units]
        calls = calls or list(zip(self.own, self.partners or self.own, strict=True))
        return [sorted(set(each)) for each, hit in zip(calls, self._observe(ballots).filled(None), strict=True) if hit]

    @cached_property
    def _clusters(self) -> list[list[int]]:
        return grouped(self.plan.calls[at].item.cluster for at in self.own)

    def _shares(self, ballots: Ballots, exclude: bool) -> tuple[GroupedShare, GroupedShare]:
        """At its lowest and at its highest."""
        observed = self._observe(ballots)
        if exclude or not observed.void:
            known = share_by_cluster(self._clusters, observed.filled(None))
            return known, known
        return share_by_cluster(self._clusters, observed.filled(False)), share_by_cluster(
            self._clusters, observed.filled(True)
        )

    def span(self, ballots: Ballots, exclude: bool) -> Span | None:
        observed = self._observe(ballots)
        hits, filled = observed.filled(None), 0 if exclude else len(observed.void)
        count, total = hits.count(True), len(hits) - hits.count(None) + filled
        return Span(Fraction(count, total), Fraction(count + filled, total)) if total else None

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if self.finding.alpha is None:
            return super().outcome(ballots, exclude)
        return self.tested(*self._shares(ballots, exclude), Fraction(self.finding.alpha))

    def figures(self, ballots: Ballots, exclude: bool) -> RateFigures:
        known, _ = self._shares(ballots, exclude=True)
        by_chance = self._by_chance(ballots, known.hits) if self.finding.of == "consistent" and known.trials else None
        bounds = None
        if alpha := self.finding.alpha:
            lowest, highest = self._shares(ballots, exclude)
            bounds = [share_interval(lowest, float(alpha))[0], share_interval(highest, float(alpha))[1]]
        interval, rough = interval_of_share(known, ballots), ballots.keeps_old_intervals and known.largest > 1
        return RateFigures(*self.bounds(ballots), known.hits, known.trials, interval, by_chance, bounds, rough or None)

    def _by_chance(self, ballots: Ballots, hits: int) -> ConsistencyByChance:
        """Consistency as it would be if each juror kept its shares of A, B and N, and ignored the texts."""
        slots = ballots.by_call(self.finding.sense, "first")
        pairs = zip(self.own, self.partners, strict=True)
        known = [pair for pair in pairs if not any(map(slots.is_void, pair))]
        jurors = []
        for members in grouped(self.plan.calls[own].juror for own, _ in known):
            answers = Counter(slots.low[at] for member in members for at in known[member])
            shares = (Fraction(answers[slot], answers.total()) for slot in (1, -1, 0))
            jurors.append((len(members), consistency_by_chance(*shares)))
        level = sum((units * chance for units, chance in jurors), Fraction(0)) / len(known)
        return ConsistencyByChance(level, at_least(hits, jurors) if len(known) <= MAX_CONSISTENCY_TAIL else None)


class DecidedStatistic(Banded):
    """The number of items on which the jury, taken together, prefers the text in every order."""

    def __init__(self, finding: Decided, selection: Selection) -> None:
        super().__init__(finding)
        self.sense, plan = finding.sense, selection.plan
        self.positions = voting(selection, finding.sense).positions()
        self.items: dict[tuple[ItemKey, str], dict[str, list[int]]] = {}
        """For each item under each condition, its calls in each order."""
        for at in self.positions:
            call = plan.calls[at]
            by_order = self.items.setdefault((call.item.key, call.condition), {order: [] for order in plan.task.orders})
            by_order[call.order].append(at)

    def _won(self, votes: Sequence[int], side: int = 1) -> int:
        def leads_in(calls: list[int]) -> bool:
            return side * sum(votes[at] for at in calls) > 0

        return sum(all(map(leads_in, by_order.values())) for by_order in self.items.values())

    def _void_as_none(self, ballots: Ballots) -> list[int]:
        votes = ballots.by_call(self.sense)
        return [0 if votes.is_void(at) else vote for at, vote in enumerate(votes.low)]

    def span(self, ballots: Ballots, exclude: bool) -> Span:
        if exclude:
            won = Fraction(self._won(self._void_as_none(ballots)))
            return Span(won, won)
        votes = ballots.by_call(self.sense)
        return Span(Fraction(self._won(votes.low)), Fraction(self._won(votes.high)))

    def figures(self, ballots: Ballots, exclude: bool) -> DecidedFigures:
        return DecidedFigures(*self.bounds(ballots), self._won(self._void_as_none(ballots), side=-1), len(self.items))
