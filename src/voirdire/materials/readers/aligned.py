"""Text files whose lines correspond. Each is a column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import PurePath

from voirdire.errors import BadInput
from voirdire.materials.sheet import Sheet, from_records

ALIGNED = "line-aligned text"


def names_of(files: Sequence[str]) -> list[str]:
    """Their names, without the suffixes if they can be told apart so."""
    stems = [PurePath(file).stem for file in files]
    return stems if len({stem.casefold() for stem in stems}) == len(files) else [PurePath(file).name for file in files]


def read_aligned(texts: Mapping[str, str]) -> Sheet:
    """`texts` have their own line endings. Only a line feed ends a line, as the field's tools have it."""
    columns = [[line.strip("\r") for line in text.removesuffix("\n").split("\n")] for text in texts.values()]
    filled = max(len(text.rstrip().split("\n")) for text in texts.values())
    if any(len(lines) < filled for lines in columns):
        counts = ", ".join(f"{file} has {len(lines)}" for file, lines in zip(texts, columns, strict=True))
        bare = [file for file, text in texts.items() if "\r" in text and "\n" not in text]
        cause = f" {bare[0]} ends its lines with CR alone: save it with line feeds." if bare else ""
        raise BadInput(f"These files must have a line for each segment, and their lines do not match: {counts}.{cause}")
    names = names_of(list(texts))
    rows = (dict(zip(names, row, strict=True)) for row in zip_longest(*columns, fillvalue=""))
    return replace(from_records(enumerate(rows, 1), next(iter(texts))), maker=ALIGNED)
