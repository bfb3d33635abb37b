"""Finding words as a person would type them: across line breaks, and in any style of quote or dash."""

import re
import unicodedata

from voirdire.errors import BadInput

DOUBLE_QUOTES = '"“”„‟«»'
APOSTROPHES = "'‘’‚‛‹›ʼ"
_LOOSE = (
    (r"\s+", r"\s+"),
    (f"[{DOUBLE_QUOTES}{APOSTROPHES}]", f"[{DOUBLE_QUOTES}{APOSTROPHES}]"),
    (r"[-‐‑‒–—―]+", r"[-‐‑‒–—―]+"),
    (r"…|\.\.\.", r"(?:…|\.\.\.)"),
)
_PIECES = re.compile("|".join(f"({typed})" for typed, _ in _LOOSE) + "|.", re.DOTALL)


def any_typography(words: str) -> str:
    """A pattern for the words, however they are set."""
    forms = {words, unicodedata.normalize("NFC", words), unicodedata.normalize("NFD", words)}
    loose = (_PIECES.sub(lambda m: _LOOSE[m.lastindex - 1][1] if m.lastindex else re.escape(m[0]), f) for f in forms)
    return "|".join(sorted(loose))


def occurrences(words: str, text: str) -> list[tuple[int, int]]:
    """Every span where the words stand, even where two such spans overlap."""
    pattern = re.compile(any_typography(words))
    spans: list[tuple[int, int]] = []
    while match := pattern.search(text, spans[-1][0] + 1 if spans else 0):
        if spans and spans[-1][1] == match.end():
            spans[-1] = match.span()
        else:
            spans.append(match.span())
    return spans


def locate(words: str, text: str, place: str) -> tuple[int, int]:
    """The one span where the words stand."""
    spans = occurrences(words, text) if words.strip() else []
    if len(spans) == 1:
        return spans[0]
    if spans:
        shown = "".join(f"\n  {_around(text, *span)}" for span in spans[:3])
        raise BadInput(f'{place}: "{words}" occurs {len(spans)} times. Quote more words, to single out one of:{shown}')
    raise BadInput(f'{place}: "{words}" does not occur.{nearest(words, text)}')


def nearest(words: str, text: str) -> str:
    """The two places in the text that are most like the words."""
    from rapidfuzz.fuzz import partial_ratio_alignment

    shown, searched = "", text
    for _ in range(2):
        match = partial_ratio_alignment(words, searched, score_cutoff=50)
        if match is None:
            break
        start, end = match.dest_start, match.dest_end
        shown += f"\n  {_around(text, start, end)}"
        searched = searched[:start] + "\0" * (end - start) + searched[end:]
    return f" The nearest matches:{shown}" if shown else ""


def _around(text: str, start: int, end: int) -> str:
    return f"...{' '.join(text[max(0, start - 25) : end + 25].split())}..."
