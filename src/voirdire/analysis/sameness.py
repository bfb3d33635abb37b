"""How far jurors agree with each other on pairs."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, starmap
from operator import eq

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.selection import Selection
from voirdire.materials.item import ItemKey
from voirdire.stats.agreement import agreement_by_chance, fleiss_interval, fleiss_kappa
from voirdire.stats.intervals import Interval

_FEWEST_ITEMS_FOR_KAPPA = 4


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


@dataclass(frozen=True)
class AgreementWithPeople:
    among_people: Sameness
    with_people: dict[str, Sameness]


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


def among_jurors(arm: Selection, ballots: Ballots) -> Agreement | None:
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
