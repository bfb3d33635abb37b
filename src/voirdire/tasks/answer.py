"""What a reply says, in any task."""

from typing import NamedTuple

Scores = dict[str, tuple[int, ...]]
"""For each sense, the score of each passage that was shown: the text and the rival, or just one."""


class Answer(NamedTuple):
    """With the slots of a pair turned back into the text and the rival."""

    vote: int
    """In a pair, +1 for the text, -1 for the rival and 0 for neither. For one text, its steps above the lowest score.
    """
    scores: Scores
    reason: str = ""
    metric: tuple[float, ...] | None = None
    """A metric's own number for each passage."""
