"""A report is written once, in blocks. The terminal, Markdown and HTML each show as much of it as suits them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from math import ceil, floor

from voirdire.exact import usd

# Control characters, and those that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A finding may be the sign of a fault, so that it holds or fails is neither good nor bad.
GOOD = {"held", "shown", "passed", "complete"}
BAD = {"falsified", "failed", "void", "NO"}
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


@dataclass(frozen=True)
class Link:
    """Text that leads, in HTML, to the votes behind it."""

    text: str
    finding: str | None = None
    where: dict[str, str] = field(default_factory=dict)
    title: str = ""

    def __str__(self) -> str:
        return self.text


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


Cell = str | Link | Dot


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    style: str = ""

    def plain(self) -> tuple[list[str], list[list[str]]]:
        """The head and the rows as text, without plots or empty columns."""
        kept = [at for at in self.filled() if not any(isinstance(row[at], Dot) for row in self.rows)]
        return [self.head[at] for at in kept], [[str(row[at]) for at in kept] for row in self.rows]

    def filled(self) -> list[int]:
        return [at for at in range(len(self.head)) if any(row[at] != "" for row in self.rows)]


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""
    """`lead`, `alarm`, `aside` or nothing."""


@dataclass(frozen=True)
class Bullets:
    rows: Sequence[str]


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
            kept.append(Section(section.title, blocks))
    return kept


def harmless(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def number(value: Fraction | float | None, signed: bool = False) -> str:
    return "n/a" if value is None else f"{float(value):{'+' if signed else ''}.2f}"


def dollars(amount: Decimal) -> str:
    return f"${usd(amount)}"


def probability(value: Fraction | None) -> str:
    """Three digits, and the fraction where that is short enough to read."""
    if value is None:
        return "n/a"
    if value and not float(value):
        return "< 1e-300"
    return f"{float(value):.3g}" + (f" ({value})" if 1 < value.denominator < 10**7 else "")


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else ""


def interval(ends: Sequence[float] | None) -> str:
    return f"[{ends[0]:.2f}, {ends[1]:.2f}]" if ends else ""


def percent(value: Fraction | float | None) -> str:
    return "n/a" if value is None else f"{float(value):.0%}"


def between(low: Fraction | float, high: Fraction | float) -> str:
    """Rounded outwards."""
    return f"between {floor(round(100 * low, 6))}% and {ceil(round(100 * high, 6))}%"
