"""Read numbers, grades and people's labels from text and from an item's fields."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from .record import Json
from .stats import sign

NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
PASSES = ("pass", "passed", "yes", "y", "true", "correct")
FAILS = ("fail", "failed", "no", "n", "false", "incorrect")


class Scale(NamedTuple):
    """The scores of a task. A single judgment's vote is its score less `bottom`."""

    bottom: int
    top: int
    pass_at: int

    @classmethod
    def of(cls, task: Json) -> "Scale":
        bottom, top = task["scale"]
        return cls(bottom, top, bottom + (top - bottom) // 2 + 1 if task["pass_at"] is None else int(task["pass_at"]))

    @property
    def width(self) -> int:
        return self.top - self.bottom

    @property
    def key(self) -> str:
        """Where a JSON reply has its grade."""
        return "pass" if (self.bottom, self.top) == (0, 1) else "score"

    def side(self, vote: int) -> int:
        return 1 if self.bottom + vote >= self.pass_at else -1

    def vote(self, text: str) -> int | None:
        """The vote that a grade stands for, or None if the text is no grade."""
        if (word := text.strip().lower()) in PASSES + FAILS:
            return self.width * (word in PASSES)
        score = read_number(text)
        graded = score is not None and self.bottom <= score <= self.top and score == int(score)
        return int(score or 0) - self.bottom if graded else None


def read_number(text: str) -> Decimal | None:
    text = text.strip().replace("−", "-").replace(",", ".")
    return Decimal(text) if NUMBER.fullmatch(text) else None


def read_double(text: str) -> float | None:
    return None if (number := read_number(text)) is None else float(number)


def higher(first: float | Decimal, second: float | Decimal) -> int:
    return (first > second) - (first < second)


@lru_cache(maxsize=256)
def column(name: str) -> str:
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def cell_of(item: Json, name: str, candidate: str) -> str:
    return str(item["fields"].get(column(name.replace("*", candidate)), ""))


def expected_vote(cell: str, names: list[str], arm: Json) -> int | None:
    word, sides = column(cell), [[*map(column, names)], [] if arm["candidates"] else ["text", "rival"]]
    for pair in sides:
        if word in pair:
            return 1 if word == pair[0] else -1
    return 0 if word in ("tie", "none", "n", "equal") and word not in map(column, arm["candidates"]) else None


def joint_label(labels: list[int | None], of_texts: bool) -> int | None:
    """The label that the raters' labels make."""
    given = sorted(label for label in labels if label is not None)
    return None if not given else given[(len(given) - 1) // 2] if of_texts else sign(sum(given))


def text_label(item: Json, order: str, people: Json, scale: Scale) -> int | None:
    """From the columns, for one side of an item."""
    names = [name for name in people["columns"] if not item["edits"] and (order == "text" or "*" in name)]
    return joint_label([scale.vote(cell_of(item, name, item["names"][order == "rival"])) for name in names], True)


def item_label(item: Json, people: Json, arm: Json) -> int | None:
    """From the columns or the scores."""
    if item["edits"] or not item["names"][1]:
        return None
    labels = [
        item["expected"] if name == "expected" else expected_vote(item["fields"].get(name, ""), item["names"], arm)
        for name in map(column, people["columns"])
    ]
    for name in people["scores"]:
        text, rival = (read_number(cell_of(item, name, candidate)) for candidate in item["names"])
        if text is not None and rival is not None:
            labels.append(higher(rival, text) if people["lower_is_better"] else higher(text, rival))
    return joint_label(labels, False)
