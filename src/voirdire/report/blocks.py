"""A report is written once, in blocks. The terminal, Markdown and HTML each show as much of it as suits them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

# Control characters, and those that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
JURORS_UP_FRONT = 4
"""The most that the first screen speaks of, one by one."""
GOOD_NEWS, BAD_NEWS = ": good news", ": bad news"
_GOOD, _BAD = {"held", "passed", "complete"}, {"falsified", "failed", "void", "NO"}
ALARMING = (
    "SIMULATED",
    "UNREGISTERED",
    "IMPORTED",
    "SEVERAL SERVERS",
    "DRIFTED",
    "WITHHELD",
    "WITHDRAWN",
    "FLAW",
    "NOT SHOWN",
)


class Depth(IntEnum):
    SUMMARY = -1
    TERMINAL = 0
    MARKDOWN = 1
    HTML = 2


def tone(text: str) -> str:
    """A finding may be the sign of a fault, so to be shown is in itself neither good nor bad."""
    if text.split(" (")[0] in _GOOD or text.endswith(GOOD_NEWS):
        return "good"
    return "bad" if text in _BAD or text.endswith(BAD_NEWS) else ""


@dataclass(frozen=True)
class Counted:
    """What a number counts. Only the page needs the calls, so they are found when it asks."""

    key: str
    title: str
    version: str
    find: Callable[[], Sequence[Sequence[int]]]
    """For each thing that is counted, the positions of its calls."""


@dataclass(frozen=True)
class Link:
    """Text that leads, in HTML, to the votes behind it."""

    text: str
    finding: str | None = None
    where: dict[str, str] = field(default_factory=dict)
    title: str = ""
    counted: Counted | None = None

    def __str__(self) -> str:
        return self.text


class Phrase:
    """Words with links among them."""

    def __init__(self, *parts: "str | Link | Phrase") -> None:
        self.parts: list[str | Link] = [
            each for part in parts for each in (part.parts if isinstance(part, Phrase) else [part])
        ]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def __bool__(self) -> bool:
        return bool(str(self))


Words = str | Phrase


@dataclass(frozen=True)
class Dot:
    """A point with its interval, which makes its table a plot in HTML."""

    value: float
    axis: tuple[float, float]
    reference: float
    interval: Sequence[float] | None = None

    def place(self, value: float) -> float:
        """A percentage of the width."""
        return round(100 * min(1, max(0, (value - self.axis[0]) / (self.axis[1] - self.axis[0]))), 1)


@dataclass(frozen=True)
class Bar:
    """Three counts side by side: for one end, undecided, and for the other."""

    left: int
    middle: int
    right: int

    def shares(self) -> list[float]:
        """Percentages of the width."""
        total = max(1, self.left + self.middle + self.right)
        return [round(100 * count / total, 1) for count in (self.left, self.middle, self.right)]


Cell = str | Link | Phrase | Dot | Bar


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    style: str = ""
    ends: tuple[str, str] = ("", "")
    """What the left and the right end of its plot stand for."""

    @property
    def plot_column(self) -> int | None:
        return next((at for row in self.rows for at, cell in enumerate(row) if isinstance(cell, Dot | Bar)), None)

    def plain(self) -> tuple[list[str], list[list[str]]]:
        """The head and the rows as text, without plots or empty columns."""
        kept = [at for at in self.filled() if at != self.plot_column]
        return [self.head[at] for at in kept], [[str(row[at]) for at in kept] for row in self.rows]

    def agrees(self, row: Sequence[Cell], at: int) -> bool:
        """Whether a cell of a confusion table has the same answer on both sides."""
        return (
            "confusion" in self.style and at > 0 and str(row[0]).partition(": ")[2] == self.head[at].partition(": ")[2]
        )

    def filled(self) -> list[int]:
        return [at for at in range(len(self.head)) if any(row[at] for row in self.rows)]


@dataclass(frozen=True)
class Paragraph:
    text: Words
    style: str = ""
    """`lead`, `alarm`, `aside` or nothing."""


@dataclass(frozen=True)
class Bullets:
    rows: Sequence[Words]


Block = Table | Paragraph | Bullets


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    depth: Depth = Depth.TERMINAL


def shown(sections: Sequence[Section], depth: Depth) -> list[Section]:
    """The sections down to a depth, without what is empty."""
    kept = []
    for section in sections:
        blocks = [block for block in section.blocks if (block.text if isinstance(block, Paragraph) else block.rows)]
        if blocks and section.depth <= depth:
            kept.append(Section(section.title, blocks, section.depth))
    return kept


def harmless(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)
