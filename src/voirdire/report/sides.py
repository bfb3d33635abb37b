"""What the two sides of a count are called, in the user's own names."""

from collections.abc import Iterable
from typing import NamedTuple

from voirdire.design.model import Design
from voirdire.materials.item import Item
from voirdire.report.words import listed

_EDITED = {"damage": "the damaged copy", "sham": "the reworded copy"}
_UNNAMED = {"text": 'the column "text"', "rival": 'the column "rival"'}


class Sides(NamedTuple):
    up: str
    down: str


BY_SLOT, BY_ANSWER = Sides("the first slot", "the second slot"), Sides("the right answer", "the wrong one")


def sides_of(items: Iterable[Item], design: Design) -> Sides:
    ups, downs = dict[str, None](), dict[str, None]()
    for arm, names, is_edited in dict.fromkeys((item.arm, item.names, bool(item.edits)) for item in items):
        edited = "the intact text", _EDITED.get(design.role(arm), "the edited copy")
        up, down = edited if is_edited else (_UNNAMED.get(name, name) for name in names)
        ups[up], downs[down] = None, None
    if list(ups) == ["the intact text"] and len(downs) > 1:
        return Sides("the intact text", "the edited copy")
    if len(ups) > 2 or len(downs) > 2 or ups.keys() & downs.keys():
        return Sides("the first of each pair", "the second")
    return Sides(" or ".join(ups), " or ".join(downs))


def changed_levels(own: dict[str, list[str]], changes: dict[str, list[str]]) -> Sides:
    """The two terms of a contrast."""
    mine, other = ([level for factor in changes for level in where.get(factor, ["all"])] for where in (own, changes))
    return Sides(listed(mine), listed(other))
