"""The rows on which a text lost, where a finding asks whether it is no worse."""

from collections.abc import Iterator

from voirdire.analysis.analyse import Analysed
from voirdire.design.findings import MarginTest
from voirdire.plan.plan import Unit
from voirdire.report.blocks import Block, Cell, Link, Table

_MOST_ROWS, _LONGEST_TEXT = 10, 120


def losses(analysed: Analysed) -> Iterator[Block]:
    conclusions = analysed.registered
    for name, finding in analysed.results.registered.findings.items():
        spec = conclusions.design.findings[name]
        compares_texts = isinstance(spec, MarginTest) and spec.toward == "text" and not spec.minus
        if isinstance(spec, MarginTest) and compares_texts and spec.test == "not-worse" and finding.measured:
            scores, read = conclusions.ballots.by_unit(spec.sense), set(conclusions.findings.statistics[name].positions)
            lost = [unit for unit in conclusions.plan.units if unit.calls[0] in read and scores.high[unit.number] < 0]
            if lost:
                yield _table(lost)


def _table(lost: list[Unit]) -> Table:
    items = list({unit.item.key: unit.item for unit in lost}.values())
    rows: list[list[Cell]] = [
        [
            Link(item.id, where={"arm": item.arm, "item": item.id}),
            *map(_excerpt, _from_the_difference(item.rival, item.text)),
        ]
        for item in items[:_MOST_ROWS]
    ]
    more = f"The first {_MOST_ROWS} of {len(items)}. The full report has them all." if items[_MOST_ROWS:] else ""
    return Table(["Row", *reversed(items[0].names)], rows, more, "stacked")


def _from_the_difference(old: str, new: str) -> tuple[str, str]:
    """Two long texts may first differ far from their start."""
    same = next(
        (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), min(len(old), len(new))
    )
    start = same - _LONGEST_TEXT // 3
    return (f"…{old[start:]}", f"…{new[start:]}") if same > _LONGEST_TEXT // 2 else (old, new)


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return (line[:_LONGEST_TEXT] + "…" if line[_LONGEST_TEXT:] else line) or "(blank)"
