"""A plot as a file of its own, for a slide or a paper."""

from collections.abc import Iterator
from html import escape
from textwrap import wrap

from voirdire.report.blocks import Bar, Cell, Dot, Table, harmless

_LETTER, _LINE, _GAP, _PLOT, _LONGEST_CELL = 7.2, 22, 16, 300, 70
_BAR_COLOURS = ("#1f4e79", "#c9c4b8", "#c2570c")


def svg(table: Table) -> str:
    head, rows = table.plain()
    texts = [
        [cell if len(cell) <= _LONGEST_CELL else cell[: _LONGEST_CELL - 1] + "…" for cell in row]
        for row in (head, *rows)
    ]
    starts = [float(_GAP)]
    for column in zip(*texts, strict=True):
        starts.append(starts[-1] + _LETTER * max(map(len, column)) + _GAP)
    plot, left = table.plot_column, starts[-1]
    span = max(_PLOT, _LETTER * len("   ".join(table.ends)))
    width = left + (0 if plot is None else span + _GAP)
    caption = wrap(table.caption, int(width / _LETTER))
    parts = [
        _text(x, _LINE * line, cell, bold=line == 1)
        for line, row in enumerate(texts, 1)
        for x, cell in zip(starts, row, strict=False)
    ]
    if plot is not None:
        parts += [_text(left, _LINE, table.ends[0]), _text(left + span, _LINE, table.ends[1], anchor="end")]
        parts += (
            shape
            for line, row in enumerate(table.rows, 2)
            for shape in _shapes(row[plot], left, span, _LINE * line - 4)
        )
    parts += (_text(_GAP, _LINE * line, words) for line, words in enumerate(caption, len(texts) + 2))
    height = _LINE * (len(texts) + len(caption) + 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" font-family="sans-serif" '
        f'font-size="12"><rect width="100%" height="100%" fill="white"/>{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, words: str, bold: bool = False, anchor: str = "start") -> str:
    weight = "bold" if bold else "normal"
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{escape(harmless(words))}</text>'


def _shapes(cell: Cell, left: float, span: float, y: float) -> Iterator[str]:
    def x(percentage: float) -> str:
        return f"{left + span * percentage / 100:.1f}"

    if isinstance(cell, Bar):
        shares = cell.shares()
        for at, colour in enumerate(_BAR_COLOURS):
            yield (
                f'<rect x="{x(sum(shares[:at]))}" y="{y - 7}" width="{span * shares[at] / 100:.1f}" height="14" '
                f'fill="{colour}"/>'
            )
    elif isinstance(cell, Dot):
        yield f'<path d="M{x(0)} {y}H{x(100)}" stroke="#ccc"/>'
        yield f'<path d="M{x(cell.place(cell.reference))} {y - 11}v22" stroke="#666" stroke-dasharray="2 2"/>'
        if cell.interval:
            low, high = (x(cell.place(end)) for end in cell.interval)
            yield f'<path d="M{low} {y}H{high}" stroke="black" stroke-width="2"/>'
        yield f'<circle cx="{x(cell.place(cell.value))}" cy="{y}" r="4"/>'
