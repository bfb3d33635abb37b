"""The parts of a passage that are no prose. An edit there would be a fault of another kind, or none at all."""

from bisect import bisect_left, bisect_right
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import regex

_INLINE = regex.compile(
    r"""
    (?<!`)(`++)[^`]{1,2000}+\1                              # code
    | ^[\ \t]*+(?:[a-z]++\ )?[a-zA-Z_][a-zA-Z0-9_.\[\]]*+(?:\ [-+*]?=\ |\((?!s\))).*   # lines of code without a fence
    | ^(?:\ {4}|\t)[\ \t]*+[a-z].* | ^.*(?:\{|\);)$
    | \$\$[^$]{1,2000}+\$\$ | \$(?![\s\d])[^$\n]{1,200}+\$    # formulas
    | \\\[.{1,2000}?\\\] | \\\(.{1,200}?\\\) | \\[a-zA-Z]++(?:\{[^{}\n]{0,200}+\})*+
    | (?:\b[a-z]{2,10}://|\bwww\.)\S++ | \]\([^)\s]{1,500}+\) | \[\^?\d{1,4}\]   # addresses, links and citations
    | </?[a-zA-Z][^<>]{0,500}+> | &\#?\w{1,10};                # markup
    | \{\{[^{}]{0,500}+\}\} | \{[^{}]{0,500}+\}                 # placeholders
    | %(?:\d\$|\(\w++\))?[-\d.]{0,5}[sdfi@]\b | %\w++% | \$[a-zA-Z_]\w*+
    | (?<![\w./@-])                                           # names in programs, paths and mail
      (?=[\w./@\\:-]{0,200}?(?:[a-zA-Z]{2}\.[a-zA-Z]|\w[_@\\]\w|[a-z]/\w|\w::\w|\w\())
      [a-zA-Z0-9_./@\\:-]*[a-zA-Z0-9_/](?:\([^()\n]{0,200}+\))?
    | (?<!\w)--?[a-zA-Z][\w-]*+                               # options
    | ^[\ \t>*\#_]*+(?:\w++\ )?\(?\d{1,3}(?:\.\d{1,3})*+[.):](?=[\s*])   # the numbers of a list, or of its steps
    | ^[\ \t]*+\|.*\|[\ \t]*+$                                 # a table's row
    """,
    regex.VERBOSE | regex.MULTILINE,
)


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt().disable("inline")


class Protected:
    """The spans of one passage that hold code, addresses, placeholders or markup."""

    def __init__(self, passage: str) -> None:
        spans = [match.span() for match in _INLINE.finditer(passage)]
        if regex.search(r"```|~~~|(?m)^(    |\t)", passage):
            starts = [0, *accumulate(len(line) + 1 for line in passage.split("\n"))]
            blocks = (token.map for token in _markdown().parse(passage) if token.type in ("fence", "code_block"))
            spans += [(starts[first], starts[last] - 1) for first, last in blocks]
        self.spans: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if self.spans and start <= self.spans[-1][1]:
                start, end = self.spans[-1][0], max(end, self.spans.pop()[1])
            self.spans.append((start, end))
        self._starts, self._ends = [start for start, _ in self.spans], [end for _, end in self.spans]

    def touches(self, start: int, end: int) -> bool:
        return bisect_right(self._ends, start) < bisect_left(self._starts, end)


protected = lru_cache(maxsize=2_000)(Protected)


def prose_of(passage: str) -> str:
    ends = [0, *(end for span in protected(passage).spans for end in span), len(passage)]
    return " ".join(passage[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
