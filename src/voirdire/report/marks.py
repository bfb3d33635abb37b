"""The tables of single judgments: what each candidate got, and how each juror marks."""

from collections import Counter
from collections.abc import Iterator

from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.marks import Marks
from voirdire.analysis.results import ArmResult, Results
from voirdire.design.model import Design
from voirdire.report.arms import ArmCounts, own_labels
from voirdire.report.blocks import Block, Cell, Dot, Link, Table
from voirdire.report.words import number, share

_ENOUGH_TEXTS = 8


def marks_table(arms: dict[str, ArmResult], conclusions: Conclusions, by: str | None) -> Table:
    design, rows = conclusions.design, list[list[Cell]]()
    for name, arm in arms.items():
        if not arm.marks:
            continue
        parts = {"juror": arm.marks.jurors, "condition": arm.marks.conditions}[by] if by else {"": arm.marks.whole}
        for level, part in parts.items():
            units = part.units
            compared = f"{units.in_favour} / {units.against} / {units.split}" if any(vars(units).values()) else ""
            for line, (candidate, marks) in enumerate(part.candidates.items()):
                link = ArmCounts(conclusions, {"arm": name} | ({by: level} if by else {})).name(name)
                labels = own_labels(arm.labels, conclusions, level if by == "juror" else None)
                two = len(part.candidates) == 2 and not line
                rows.append(
                    [link, level, candidate, *_cells(marks, design), compared if two else "", "; ".join(labels)]
                )
    head = [
        "Arm",
        (by or "").title(),
        "Texts of",
        "Passed",
        "",
        "Mean score",
        "Void",
        "Rows where it scores higher / lower / the same",
    ]
    return Table([*head, "Remarks"], rows, style="stacked", ends=("none pass", "all pass"))


def _cells(marks: Marks, design: Design) -> list[Cell]:
    votes = marks.votes
    judged = votes.passed + votes.failed
    mean = "" if marks.mean is None or (design.task.is_pass_or_fail and marks.scores) else number(marks.mean)
    return [
        share(votes.passed, judged),
        Dot(votes.passed / judged, (0, 1), 0.5) if judged else "",
        mean,
        str(votes.void or ""),
    ]


def _given(results: Results, design: Design, name: str) -> Counter[str]:
    arms = [arm.marks for arm in results.registered.arms.values() if arm.marks]
    given = sum((Counter(arm.jurors[name].marks.scores) for arm in arms if name in arm.jurors), Counter[str]())
    if design.task.is_pass_or_fail:
        return Counter({"pass" if score == "1" else "fail": count for score, count in given.items()})
    return given


def never_varies(results: Results, design: Design, name: str) -> str:
    """A sentence, if it does not."""
    if len(given := _given(results, design, name)) == 1 and given.total() >= _ENOUGH_TEXTS:
        return f'{name} answered "{next(iter(given))}" every time, so it told no two texts apart.'
    return ""


def behaviour(results: Results, design: Design) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for name, juror in design.jurors.items():
        given = _given(results, design, name)
        used = sorted(given, key=lambda score: (len(score), score))
        answers = ", ".join(f"{score}: {given[score] / given.total():.0%}" for score in used[:12])
        rows.append(
            [Link(name, where={"juror": name}), juror.label or getattr(juror, "model", juror.provider), answers]
        )
    yield Table(["Juror", "Model", "Its answers"], rows)
