"""The counts that are reported for every arm, whatever its findings."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, starmap
from operator import eq

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.figures import UnitCounts
from voirdire.analysis.scores import mean_drop, scored
from voirdire.analysis.selection import Selection, voting
from voirdire.materials.item import ItemKey
from voirdire.plan.plan import Unit
from voirdire.serial import inline, optional
from voirdire.stats.agreement import agreement_by_chance, fleiss_interval, fleiss_kappa
from voirdire.stats.intervals import Interval

_FEWEST_ITEMS_FOR_KAPPA = 4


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


@dataclass(frozen=True)
class Sameness:
    """On how many units jurors gave the same score: of all, and of those that neither split."""

    same: int
    of: int
    same_decided: int
    decided: int
    chance: Fraction | None
    """The share of the decided ones on which they would agree without looking."""


@dataclass(frozen=True)
class JurorPair:
    jurors: tuple[str, str]
    same: int
    of: int


@dataclass(frozen=True)
class DecidedPair(Sameness):
    jurors: tuple[str, str]


@dataclass(frozen=True)
class Agreement:
    kappa: Fraction | None
    kappa_interval: Interval | None
    items: int
    pairs: list[JurorPair]
    decided_pairs: list[DecidedPair]


@dataclass(frozen=True, kw_only=True)
class ArmTally:
    """An arm's counts: in all, and for each juror and condition."""

    whole: Tally = inline()
    jurors: dict[str, Tally]
    conditions: dict[str, Tally]
    agreement: Agreement | None


@dataclass(frozen=True)
class AgreementWithPeople:
    among_people: Sameness
    with_people: dict[str, Sameness]


def arm_tally(arm: Selection, ballots: Ballots) -> ArmTally:
    def by(factor: str) -> dict[str, Tally]:
        parts = {level: arm.changed({factor: [level]}) for level in arm.plan.levels(factor)}
        return {level: _tally(part, ballots) for level, part in parts.items() if part.positions()}

    conditions = by("condition") if len(arm.plan.design.conditions) > 1 else {}
    whole, agreement = _tally(arm, ballots), _agreement(arm, ballots)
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


def _unit_scores(selection: Selection, ballots: Ballots) -> dict[tuple[ItemKey, str, str], dict[str, int]]:
    """For each item, with its cluster, under each condition, the score of every juror whose unit is complete."""
    scores = ballots.by_unit()
    items: defaultdict[tuple[ItemKey, str, str], dict[str, int]] = defaultdict(dict)
    for unit in selection.units():
        if unit.item.fixed_vote is None and not scores.is_void(unit.number):
            items[unit.item.key, unit.item.cluster, unit.condition][unit.juror] = scores.low[unit.number]
    return items


def _sameness(items: list[dict[str, int]], pairs: list[tuple[str, str]]) -> Sameness:
    same, shared, same_decided, decided, by_chance = 0, 0, 0, 0, Fraction(0)
    for one, other in pairs:
        both = [(item[one], item[other]) for item in items if one in item and other in item]
        sided = [scores for scores in both if all(scores)]
        same, shared = same + sum(starmap(eq, both)), shared + len(both)
        same_decided, decided = same_decided + sum(starmap(eq, sided)), decided + len(sided)
        by_chance += len(sided) * (agreement_by_chance([a for a, _ in sided], [b for _, b in sided]) or 0)
    return Sameness(same, shared, same_decided, decided, by_chance / decided if decided else None)


def _agreement(arm: Selection, ballots: Ballots) -> Agreement | None:
    """On units, because jurors who share a slot bias would agree on votes."""
    scores = _unit_scores(arm, ballots)
    items = list(scores.values())
    heard = {juror for item in items for juror in item}
    jurors = [name for name in arm.plan.design.jurors if name in heard]
    if len(jurors) < 2:
        return None
    clusters = defaultdict(list)
    for (_, cluster, _), item in scores.items():
        if len(item) == len(jurors):
            clusters[cluster].append(list(item.values()))
    whole = [item for cluster in clusters.values() for item in cluster]
    kappa = fleiss_kappa(whole) if len(whole) >= _FEWEST_ITEMS_FOR_KAPPA else None
    interval = None if kappa is None else fleiss_interval(list(clusters.values()))
    pairs = [DecidedPair(**vars(_sameness(items, [pair])), jurors=pair) for pair in combinations(jurors, 2)]
    return Agreement(kappa, interval, len(whole), [JurorPair(each.jurors, each.same, each.of) for each in pairs], pairs)


def agreement_with_people(ballots: Ballots) -> AgreementWithPeople | None:
    jurors = ballots.plan.design.jurors
    people = [name for name, juror in jurors.items() if juror.provider == "person"]
    if not people or ballots.plan.design.people or ballots.plan.design.task.is_single:
        return None
    items = list(_unit_scores(Selection(ballots.plan), ballots).values())
    models = {name: _sameness(items, [(name, person) for person in people]) for name in jurors if name not in people}
    return AgreementWithPeople(_sameness(items, list(combinations(people, 2))), models)
