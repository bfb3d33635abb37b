"""Words, tokens, landmarks and shared runs."""

import io
import itertools
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence

from .record import require

IDEOGRAPHS = "\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
QUOTES = "\"“”„‟«»'‘’‚‛‹›ʼ"
DASHES = "-‐‑‒–—―"
WITHIN_WORDS = bytes([*range(0x21, 0x7F), *range(0x80, 0xC0)])  # Visible ASCII, and the later bytes of a character.


def lines(data: bytes, encoding: str) -> Iterator[str]:
    """A file's text."""
    reader = io.TextIOWrapper(io.BytesIO(data), encoding)  # It also turns CRLF and CR into LF.
    return itertools.chain([reader.readline().removeprefix("\ufeff")], reader)


def count_words(text: str) -> int:
    if text.isascii():
        return len(text.split())
    ideographs, unspaced = (len(re.findall(f"[{script}]", text)) for script in (IDEOGRAPHS, UNSPACED))
    if not ideographs + unspaced:
        return len(text.split())
    special = re.compile(f"[{IDEOGRAPHS}{UNSPACED}]")
    return sum(not special.search(word) for word in text.split()) + (2 * ideographs + unspaced + 3) // 4


def most_words(text: str) -> int:
    """A quick bound on the word count: only white space, or a character beyond ASCII, can add a word to the first."""
    return 1 + len(text.encode(errors="replace").translate(None, WITHIN_WORDS))


def letters(text: str) -> str:
    """What typographic cleaning must leave alone."""
    return re.sub(r"[\W_ʼ]+", "", unicodedata.normalize("NFKC", text))


def locate(landmark: str, text: str) -> tuple[int, int]:
    def loosen(part: str) -> str:
        if part.isspace():
            return r"(?<!\s)\s++"
        if part[0] in DASHES:
            return f"(?<![{DASHES}])[{DASHES}]++"
        if part in ("…", "..."):
            return r"(?:…|\.\.\.)"
        return f"[{QUOTES}]" if part in QUOTES else re.escape(part)

    forms = {unicodedata.normalize(form, landmark) for form in ("NFC", "NFD")}
    patterns = ("".join(map(loosen, re.findall(rf"\s+|[{DASHES}]+|\.\.\.|.", form))) for form in sorted(forms))
    pattern = re.compile("|".join(patterns))
    if not (match := pattern.search(text)):
        raise ValueError(f"the landmark {landmark!r} is not in the text")
    require(not pattern.search(text, match.start() + 1), f"the landmark {landmark!r} matches in several places")
    return match.span()


def tokens(text: str) -> Iterable[str]:
    text = unicodedata.normalize("NFC", text).casefold().replace("’", "'")
    # `re` knows no Unicode categories, so list the letters that this text has.
    present = "".join(char for char in set(text) | {"a", "一"} if unicodedata.category(char)[0] in "LM")
    joined = re.sub(f"[{IDEOGRAPHS}{UNSPACED}]", "", present)
    return (match[0] for match in re.finditer(f"[{joined}]+(?:'[{joined}]+)*|[{present}]", text))


def overlap(first: str, second: str, n: int, run: str | None) -> tuple[int, int]:
    """The distinct shared runs of n tokens, and the length of the longest, of which `run` must be one."""
    numbers: dict[str, int] = {}
    a, b, c = ([numbers.setdefault(t, len(numbers) + 1) for t in tokens(text)] for text in (first, second, run or ""))
    # A run is known by its polynomial hash. Two whole books collide with a chance below one in a million.
    base, prime = 0x1F3D5B79A2C4E687, 2**61 - 1
    left, right, quoted = (
        array("q", itertools.accumulate(side, lambda h, token: (h * base + token) % prime, initial=0))
        for side in (a, b, c)
    )

    def hashes(sums: Sequence[int], starts: Iterable[int], length: int) -> Iterable[int]:
        power, end = pow(base, length, prime), len(sums) - length
        return ((sums[i + length] - sums[i] * power) % prime for i in starts if i < end)

    def shared(length: int, here: Sequence[int], there: Sequence[int]) -> set[int]:
        return set(hashes(left, here, length)).intersection(hashes(right, there, length))

    here: Sequence[int] = range(len(a))
    there: Sequence[int] = range(len(b))
    count, low, high, length = len(shared(n, here, there)), 0, min(len(a), len(b)), 4
    while low < high:  # Gallop, then bisect. A longer run can start only where a shorter one does.
        if common := shared(length := min(length, high), here, there):
            here = array("q", itertools.compress(here, map(common.__contains__, hashes(left, here, length))))
            there = array("q", itertools.compress(there, map(common.__contains__, hashes(right, there, length))))
            low = length
        else:
            high = length - 1
        length = min(8 * length, (low + high + 1) // 2)
    require(
        not run or (len(c) == low and quoted[-1] in shared(low, here, there)), "its run is not a longest shared one"
    )
    return count, low
