"""TREC's relevance judgments: lines of `query 0 document grade`, with no header."""

import re
from collections.abc import Iterator

from voirdire.errors import BadInput
from voirdire.materials.sheet import Sheet, from_records

_LINE = re.compile(r"\s*([^\s,;]+)[ \t]+Q?0[ \t]+([^\s,;]+)[ \t]+(-?\d+(?:\.\d+)?)\s*")


def is_qrels(text: str) -> bool:
    return bool(_LINE.fullmatch(next(iter(text.lstrip("\ufeff \t\r\n")[:1000].splitlines()), "")))


def read_qrels(text: str, file: str) -> Sheet:
    """The judgments of one query are not independent, so it is their cluster."""

    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
            if match := _LINE.fullmatch(line):
                yield number, {"item": f"{match[1]} {match[2]}", "cluster": match[1], "score": match[3]}
            elif line.strip():
                raise BadInput(f"{file}, line {number}: this is not a query, 0, a document and a grade, as line 1 is.")

    return from_records(rows(), file)
