"""Blocks as Markdown."""

import re
from collections.abc import Iterator, Sequence

from voirdire.report.blocks import Block, Bullets, Depth, Paragraph, Section, harmless, shown

_MARKUP = re.compile(r"[\\`*\[\]<&|~$]|(?<!\w)_|_(?!\w)|^[#>+-](?=\s)|(?<=https):|(?<=http):")


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda mark: "&lt;" if mark[0] == "<" else f"\\{mark[0]}", " ".join(harmless(text).split()))


def markdown(title: str, sections: Sequence[Section], depth: Depth = Depth.MARKDOWN) -> str:
    parts = [f"# {_escaped(title)}"]
    for section in shown(sections, depth):
        parts += [f"## {_escaped(section.title)}"] if section.title else []
        parts += ["\n".join(_lines(block)) for block in section.blocks]
    return "\n\n".join(parts) + "\n"


def _lines(block: Block) -> Iterator[str]:
    if isinstance(block, Paragraph):
        yield {"alarm": "> **{}**", "lead": "**{}**"}.get(block.style, "{}").format(_escaped(str(block.text)))
    elif isinstance(block, Bullets):
        yield from (f"- {_escaped(str(row))}" for row in block.rows)
    else:
        head, rows = block.plain()
        yield from [f"*{_escaped(block.caption)}*", ""] if block.caption else []
        yield from (f"| {' | '.join(map(_escaped, row))} |" for row in [head, ["---"] * len(head), *rows])
