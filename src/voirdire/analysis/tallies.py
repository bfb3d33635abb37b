"""The counts that are reported for every arm, whatever its findings."""

from collections import Counter, defaultdict
from itertools import combinations

from voirdire.analysis.ballots import VOTE_NAMES, Ballots
from voirdire.analysis.bands import mean_drop, scored
from voirdire.analysis.counts import unit_counts
from voirdire.analysis.selection import Selection, voting
from voirdire.exact import Json, fractions
from voirdire.stats.agreement import fleiss_kappa

_FEWEST_ITEMS_FOR_KAPPA = 4


def arm_tally(arm: Selection, ballots: Ballots) -> Json:
    def by(factor: str) -> Json:
        parts = {level: arm.changed({factor: [level]}) for level in arm.plan.levels(factor)}
        return {level: _tally(part, ballots) for level, part in parts.items() if part.positions()}

    conditions = by("condition") if len(arm.plan.design.conditions) > 1 else {}
    return _tally(arm, ballots) | {
        "jurors": by("juror"),
        "conditions": conditions,
        "agreement": _agreement(arm, ballots),
    }


def _tally(selection: Selection, ballots: Ballots) -> Json:
    plan, votes, other = selection.plan, ballots.votes, selection.plan.other_order
    cast = [at for at in selection.positions() if at not in ballots.owed]
    counts = Counter(votes[at] for at in cast)
    units = [
        at for at in selection.units() if at not in ballots.owed or (other[at] >= 0 and other[at] not in ballots.owed)
    ]
    scores = ballots.column(level="unit")
    whole = [at for at in units if not (scores.void and scores.void[at])]
    sighted = {at for at in voting(selection, None, "first").positions() if votes[at] is not None}
    slots = Counter((votes[at] or 0) * plan.calls[at].slot_sign for at in sighted)
    swapped = [at for at in whole if at in sighted]
    with_scores = scored(selection) if plan.design.task.senses else []
    drops = {sense: mean_drop(ballots, with_scores, sense, exclude=True) for sense in plan.design.task.senses}
    tally = {
        "votes": {name: counts[vote] for vote, name in VOTE_NAMES.items()},
        "units": unit_counts([scores.low[at] for at in whole], len(units)),
        "one_order": sum(other[at] < 0 for at in units),
        "slots": {"first": slots[1], "second": slots[-1]},
        "flips": {"flipped": sum(votes[at] != votes[other[at]] for at in swapped), "of": len(swapped)},
        "drops": fractions(**{sense: span[0] for sense, span in drops.items() if span}),
    }
    expected = {at: answer for at in cast if (answer := plan.calls[at].item.expected) is not None}
    if expected:
        right = {at for at, answer in expected.items() if votes[at] == answer}
        judged = [at for at in units if plan.calls[at].item.expected is not None]
        right_units = sum(at in right and other[at] in right for at in judged)
        tally["accuracy"] = {
            "right_votes": len(right),
            "votes": len(expected),
            "right_units": right_units,
            "units": len(judged),
        }
    return tally


def _unit_scores(selection: Selection, ballots: Ballots) -> list[dict[str, int]]:
    """For each item under each condition, the score of every juror whose unit is whole."""
    scores = ballots.column(level="unit")
    items: defaultdict[object, dict[str, int]] = defaultdict(dict)
    for at in selection.units():
        call = selection.plan.calls[at]
        if call.item.verdict is None and not (scores.void and scores.void[at]):
            items[id(call.item), call.condition][call.juror] = scores.low[at]
    return list(items.values())


def _same(items: list[dict[str, int]], pairs: list[tuple[str, str]]) -> Json:
    shared = [item[one] == item[other] for one, other in pairs for item in items if one in item and other in item]
    return {"same": sum(shared), "of": len(shared)}


def _agreement(arm: Selection, ballots: Ballots) -> Json | None:
    """On units, because jurors who share a slot bias would agree on votes."""
    items = _unit_scores(arm, ballots)
    heard = {juror for item in items for juror in item}
    jurors = [name for name in arm.plan.design.jurors if name in heard]
    if len(jurors) < 2:
        return None
    whole = [list(item.values()) for item in items if len(item) == len(jurors)]
    kappa = fleiss_kappa(whole) if len(whole) >= _FEWEST_ITEMS_FOR_KAPPA else None
    pairs = [{"jurors": list(pair), **_same(items, [pair])} for pair in combinations(jurors, 2)]
    return fractions(kappa=kappa) | {"items": len(whole), "pairs": pairs}


def agreement_with_people(ballots: Ballots) -> Json | None:
    jurors = ballots.plan.design.jurors
    if not (people := [name for name, juror in jurors.items() if juror.provider == "person"]):
        return None
    items = _unit_scores(Selection(ballots.plan), ballots)
    models = {name: _same(items, [(name, person) for person in people]) for name in jurors if name not in people}
    return {"among_people": _same(items, list(combinations(people, 2))), "with_people": models}
