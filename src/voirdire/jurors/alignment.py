"""Cutting passages into pieces that a model reads whole, and aligning the pieces of two of them."""

import re
from collections.abc import Callable
from itertools import product

from voirdire.materials.measure import sentences

Bead = tuple[range, range]
"""Pieces of the source and pieces of the translation that say the same. One side may be empty."""

_SHAPES = [(1, 0), (0, 1), *((m, n) for m, n in product(range(1, 5), repeat=2) if m + n <= 5)]
# Joined pieces always look a little more alike, so joining must earn its place.
_JOINING_COST = 0.04
_LEAST_DRIFT = 25


def pieces(passage: str, fits: Callable[[str], bool]) -> list[str]:
    """Sentences, with any that is too long halved at its strongest break."""
    return [piece for sentence in sentences(passage) for piece in _halved(sentence, fits)]


def _halved(text: str, fits: Callable[[str], bool]) -> list[str]:
    if fits(text) or len(text) < 2:
        return [text]
    middle = len(text) // 2
    for breaks in (r"[;:]\s|[；：]", r",\s|[，、—]", r"\s", "."):
        if cuts := [m.end() for m in re.finditer(breaks, text, re.DOTALL) if abs(m.end() - middle) <= 0.7 * middle]:
            cut = min(cuts, key=lambda at: abs(at - middle))
            break
    return [piece for half in (text[:cut], text[cut:]) if half.strip() for piece in _halved(half.strip(), fits)]


def align(sources: int, targets: int, similarity: Callable[[Bead], float], weight: Callable[[Bead], int]) -> list[Bead]:
    """The beads, in order, with the greatest weighted similarity."""
    best: dict[tuple[int, int], tuple[float, Bead]] = {(0, 0): (0.0, (range(0), range(0)))}
    drift = _LEAST_DRIFT + abs(sources - targets)
    for i, j in product(range(sources + 1), range(targets + 1)):
        for m, n in _SHAPES if abs(i - j) <= drift else ():
            if (before := best.get((i - m, j - n))) is not None:
                bead = range(i - m, i), range(j - n, j)
                gain = (similarity(bead) - _JOINING_COST * (m + n - 2)) * weight(bead) if m and n else 0.0
                if (i, j) not in best or before[0] + gain > best[i, j][0]:
                    best[i, j] = before[0] + gain, bead
    beads, at = [], (sources, targets)
    while at != (0, 0):
        beads.append(best[at][1])
        at = beads[-1][0].start, beads[-1][1].start
    return beads[::-1]
