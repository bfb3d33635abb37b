"""The counts that are reported for every arm, whatever its findings."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.figures import UnitCounts
from voirdire.analysis.sameness import Agreement, among_jurors
from voirdire.analysis.scores import mean_drop, scored
from voirdire.analysis.selection import Selection, voting
from voirdire.plan.plan import Unit
from voirdire.serial import inline, optional


@dataclass(frozen=True)
class VoteCounts:
    text: int
    rival: int
    none: int
    void: int


@dataclass(frozen=True)
class SlotCounts:
    first: int
    second: int


@dataclass(frozen=True)
class Flips:
    """The units whose vote changed with the order."""

    flipped: int
    of: int


@dataclass(frozen=True)
class Accuracy:
    """Votes and units against the expected answers."""

    right_votes: int
    votes: int
    right_units: int
    units: int


@dataclass(frozen=True)
class Tally:
    """The counts of one selection of votes."""

    votes: VoteCounts
    units: UnitCounts
    one_order: int
    slots: SlotCounts
    flips: Flips
    drops: dict[str, Fraction]
    accuracy: Accuracy | None = optional()


@dataclass(frozen=True, kw_only=True)
class ArmTally:
    """An arm's counts: in all, and for each juror and condition."""

    whole: Tally = inline()
    jurors: dict[str, Tally]
    conditions: dict[str, Tally]
    agreement: Agreement | None


def arm_tally(arm: Selection, ballots: Ballots) -> ArmTally:
    def by(factor: str) -> dict[str, Tally]:
        parts = {level: arm.changed({factor: [level]}) for level in arm.plan.levels(factor)}
        return {level: _tally(part, ballots) for level, part in parts.items() if part.positions()}

    conditions = by("condition") if len(arm.plan.design.conditions) > 1 else {}
    whole, agreement = _tally(arm, ballots), among_jurors(arm, ballots)
    return ArmTally(whole=whole, jurors=by("juror"), conditions=conditions, agreement=agreement)


def _tally(selection: Selection, ballots: Ballots) -> Tally:
    plan, votes, scores = selection.plan, ballots.votes, ballots.by_unit()
    cast = [at for at in selection.positions() if at not in ballots.owed]
    counts = Counter(votes[at] for at in cast)
    begun = [unit for unit in selection.units() if not ballots.owed.issuperset(unit.calls)]
    complete = [unit for unit in begun if not scores.is_void(unit.number)]
    sighted = {at for at in voting(selection, None, "first").positions() if votes[at] is not None}
    slots = Counter((votes[at] or 0) * plan.calls[at].slot_sign for at in sighted)
    swapped = [unit for unit in complete if unit.calls[0] in sighted]
    with_scores = scored(selection) if plan.design.task.senses else []
    drops = {sense: mean_drop(ballots, with_scores, sense, exclude=True) for sense in plan.design.task.senses}
    return Tally(
        votes=VoteCounts(text=counts[1], rival=counts[-1], none=counts[0], void=counts[None]),
        units=UnitCounts.of([scores.low[unit.number] for unit in complete], len(begun)),
        one_order=sum(not unit.has_every_order for unit in begun),
        slots=SlotCounts(first=slots[1], second=slots[-1]),
        flips=Flips(sum(len({votes[at] for at in unit.calls}) > 1 for unit in swapped), len(swapped)),
        drops={sense: span.low for sense, span in drops.items() if span},
        accuracy=_accuracy(cast, begun, ballots),
    )


def _accuracy(cast: list[int], begun: list[Unit], ballots: Ballots) -> Accuracy | None:
    calls = ballots.plan.calls
    if not (keyed := [at for at in cast if calls[at].item.expected is not None]):
        return None
    right = {at for at in keyed if ballots.votes[at] == calls[at].item.expected}
    units = [unit for unit in begun if unit.item.expected is not None]
    right_units = sum(unit.has_every_order and right.issuperset(unit.calls) for unit in units)
    return Accuracy(len(right), len(keyed), right_units, len(units))
