"""The order in which a person meets their calls, and the names that the page gives them."""

import hashlib
import hmac
from collections.abc import Collection
from itertools import zip_longest

from voirdire.design.model import REPEATS
from voirdire.materials.draw import Thing, seeded
from voirdire.materials.item import ItemKey
from voirdire.plan.plan import Call, Plan


def queue_of(plan: Plan, person: str, token: str) -> dict[str, Call]:
    """Their calls by ticket. The secret token seeds both, so that neither tells what stands where."""
    calls = [call for stage in plan.stages.values() for call in stage if call.juror == person]
    repeats = [call for call in calls if call.stage == REPEATS]
    ordered = [*_far_apart([call for call in calls if call.stage != REPEATS], token), *repeats]
    if listed := plan.design.persons[person].conditions:
        ordered.sort(key=lambda call: listed.index(call.condition))
    return {hmac.new(token.encode(), call.id.encode(), hashlib.sha256).hexdigest()[:32]: call for call in ordered}


def _far_apart(calls: list[Call], token: str) -> list[Call]:
    """Every unit in one order, and then again in the other. An item's conditions come in separate rounds."""
    items: dict[ItemKey, dict[str, list[Call]]] = {}
    for call in calls:
        items.setdefault(call.item.key, {}).setdefault(call.condition, []).append(call)
    random = seeded(token)

    def shuffled(things: Collection[Thing]) -> list[Thing]:
        return random.sample(list(things), len(things))

    rounds = zip_longest(*(shuffled(units.values()) for units in shuffled(items.values())))
    units = [shuffled(unit) for each in rounds for unit in each if unit]
    return [call for turn in zip_longest(*units) for call in turn if call]
