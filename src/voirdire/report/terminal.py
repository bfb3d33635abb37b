"""Blocks in a terminal. Everything goes in as `Text`, so that no user's words are read as markup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rich.table
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from voirdire.report.blocks import (
    ALARMING,
    Bar,
    Block,
    Bullets,
    Cell,
    Depth,
    Dot,
    Paragraph,
    Section,
    harmless,
    shown,
    tone,
)

_STYLES = {"lead": "bold", "alarm": "bold reverse", "aside": "dim", "question": "bold", "": ""}
_TONES = {"good": "green", "bad": "red", "": ""}
_PIPE_WIDTH, _LONGEST_WORD, _PLOT_WIDTH = 100, 21, 21


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False)
    return console if console.is_terminal else Console(stderr=stderr, highlight=False, width=_PIPE_WIDTH)


def _text(words: str, style: str = "") -> Text:
    text = Text(harmless(words), style or _TONES[tone(words)])
    text.highlight_words(ALARMING, "bold reverse")
    return text


def show(sections: Sequence[Section], depth: Depth = Depth.TERMINAL) -> None:
    console = _console()
    for section in shown(sections, depth):
        if section.title:
            console.print()
            console.print(_text(section.title, "bold underline"))
        for block in section.blocks:
            _print(console, block)


def _print(console: Console, block: Block) -> None:
    if isinstance(block, Paragraph):
        console.print(_text(str(block.text), _STYLES[block.style]), soft_wrap=not console.is_terminal)
    elif isinstance(block, Bullets):
        for line in block.rows:
            console.print(_text(f"- {line}"), soft_wrap=not console.is_terminal)
    elif block.style == "facts":
        # Unwrapped, so that a signature can be copied whole.
        for name, fact in block.plain()[1]:
            console.print(_text(f"{name:11}") + _text(fact), soft_wrap=True)
    else:
        head, rows = block.plain()
        if "picture" in block.style and (at := block.plot_column) is not None:
            head = [*head, " to ".join(block.ends)]
            rows = [[*row, _drawn(cells[at])] for row, cells in zip(rows, block.rows, strict=True)]
        console.print()
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(head))
        for at, title in enumerate(head):
            # Names and figures stay whole, and sentences wrap.
            longest = max(len(word) for row in rows for word in row[at].split() or [""])
            table.add_column(_text(title), overflow="fold", min_width=min(longest, _LONGEST_WORD))
        for row in rows:
            table.add_row(*map(_text, row))
        if block.caption:
            console.print(_text(block.caption, "italic"))
        console.print(table, crop=False)


def _drawn(cell: Cell) -> str:
    if isinstance(cell, Bar):
        left, middle, _ = (round(share * _PLOT_WIDTH / 100) for share in cell.shares())
        return ("█" * left + "·" * middle).ljust(_PLOT_WIDTH, "░")[:_PLOT_WIDTH]
    if not isinstance(cell, Dot):
        return ""
    at, reference, *ends = (
        round(cell.place(each) * (_PLOT_WIDTH - 1) / 100)
        for each in (cell.value, cell.reference, *(cell.interval or ()))
    )
    marks = dict.fromkeys(range(ends[0], ends[1] + 1) if ends else (), "─") | {reference: "┊", at: "●"}
    return "".join(marks.get(place, "·") for place in range(_PLOT_WIDTH))


@contextmanager
def progress_bar(stage: str, calls: int) -> Iterator[Callable[[], None]]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=_console(stderr=True), refresh_per_second=4, redirect_stdout=False) as progress:
        task = progress.add_task(harmless(stage), total=calls)
        yield lambda: progress.advance(task)
