"""What a juror is shown, and what stays hidden behind it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from voirdire.serial import optional, stored_as


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a row's texts are from: listed passages with perhaps an edit file, a table, or a set of segments."""

    passages: dict[str, str] | None = optional()
    edits: str | None = optional()
    table: str | None = optional()
    segments: str | None = optional()

    def passage(self, part: str) -> str | None:
        """The name of the passage that is the `source`, the `text` or the `rival`."""
        return (self.passages or {}).get(part)


@dataclass(frozen=True, slots=True)
class Row:
    """One source and its renderings, from which items are made."""

    id: str
    cluster: str
    cells: dict[str, str]
    place: str
    """Where a person would find it."""
    origin: Origin
    loci: dict[str, list[str]] = field(default_factory=dict)
    """For a segment, the pieces of which each cell is joined."""


@dataclass(frozen=True, slots=True)
class AppliedEdit:
    """One of the changes that make an item's rival from its text."""

    site: int
    find: str
    start: int
    end: int
    replace: str
    type: str
    note: str


class ItemKey(NamedTuple):
    """What tells an item from every other in its plan."""

    arm: str
    id: str


@dataclass(frozen=True, slots=True)
class Item:
    """One thing to be judged."""

    arm: str
    id: str
    row: str
    """What it has in common with the items of other arms that a contrast pairs it with."""
    cluster: str
    source: str
    text: str
    rival: str
    names: tuple[str, str]
    """The candidates that the text and the rival are. No juror sees them."""
    fields: dict[str, str]
    origin: Origin
    edits: list[AppliedEdit] = field(default_factory=list)
    expected: int | None = None
    fixed_vote: int | None = stored_as("verdict", default=None)
    """The vote that stands without a call: a tie between identical passages, or the loss of a blank one."""

    @property
    def has_a_rival(self) -> bool:
        """Only an item for single judgments may lack one."""
        return bool(self.names[1])

    @property
    def key(self) -> ItemKey:
        return ItemKey(self.arm, self.id)
