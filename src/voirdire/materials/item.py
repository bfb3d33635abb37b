"""What a juror is shown, and what stays hidden behind it."""

from dataclasses import dataclass, field

from voirdire.exact import Json


@dataclass(frozen=True, slots=True)
class Row:
    """One source and its renderings, from which items are made."""

    id: str
    cluster: str
    cells: dict[str, str]
    place: str
    """Where a person would find it."""
    origin: Json
    loci: dict[str, list[str]] = field(default_factory=dict)
    """For a segment, the pieces of which each cell is joined."""


@dataclass(frozen=True, slots=True)
class Item:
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
    origin: Json
    edits: list[Json] = field(default_factory=list)
    expected: int | None = None
    verdict: int | None = None
    """The vote that stands without a call: a tie between identical passages, or the loss of a blank one."""
