"""People's labels that stand in columns, and the rows that people are asked to label."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import cycle, product
from statistics import median_low

from voirdire.design.jurors import ColumnJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import Design
from voirdire.design.task import Task
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.cells import (
    NO,
    YES,
    cell_of,
    is_turned,
    read_choice,
    read_grade,
    read_number,
    read_pass_or_fail,
)
from voirdire.materials.draw import luck
from voirdire.materials.item import Item
from voirdire.materials.sheet import column_name
from voirdire.plan.plan import Call, Plan
from voirdire.tasks.replies import label_of
from voirdire.tasks.single import RIVAL


def column_labels(design: Design, call: Call) -> list[int | None]:
    """Each rater's label of a call's text, as steps, or of its item, as a vote. Raises `ValueError` for a bad cell."""
    people, item = design.people, call.item
    if not people or people.jurors or item.edits:
        return []
    if people.scores:
        return [_compared(people_scores(design, item, column)) for column in people.scores if item.has_a_rival]
    if design.task.is_single:
        return [_grade(design.task, call, column) for column in people.columns]
    return [_choice(design, item, column) for column in people.columns]


def people_scores(design: Design, item: Item, column: str) -> list[Decimal | None]:
    """Those of the text and the rival, turned so that the higher is better."""
    scores = []
    for name in item.names:
        cell = cell_of(item, column, name)
        if (number := read_number(cell)) is None and cell:
            raise ValueError(f'{column.replace("*", name)} is "{cell}", which is no number.')
        scores.append(-number if number and design.people and design.people.lower_is_better else number)
    return scores


def _compared(scores: list[Decimal | None]) -> int | None:
    text, rival = scores
    return None if text is None or rival is None else int((text - rival).compare(0))


def _grade(task: Task, call: Call, column: str) -> int | None:
    if not (cell := cell_of(call.item, column, call.candidates[0])) or (call.order == RIVAL and "*" not in column):
        return None
    try:
        return read_grade(cell, task.scale) - task.scale[0]
    except ValueError:
        wanted = "pass or fail" if task.is_pass_or_fail else f"a whole number from {task.scale[0]} to {task.scale[1]}"
        raise ValueError(f'{column} is "{cell[:40]}", and a label is {wanted}.') from None


def _choice(design: Design, item: Item, column: str) -> int | None:
    if column_name(column) == "expected":
        return item.expected
    try:
        return read_choice(cell_of(item, column, ""), design.arms[item.arm], item.names)
    except ValueError as fault:
        raise ValueError(f"{column} {fault}") from None


def joint_label(design: Design, labels: Iterable[int | None]) -> int | None:
    """The lower median of scores, or the side that more raters chose."""
    if not (known := [label for label in labels if label is not None]):
        return None
    return median_low(known) if design.labels_texts else min(1, max(-1, sum(known)))


def expected(design: Design, call: Call) -> int | None:
    """The right answer, as far as the table says."""
    if design.people and not design.people.jurors:
        return joint_label(design, column_labels(design, call))
    return call.item.expected


def rows_to_label(design: Design, items: Sequence[Item]) -> dict[str, set[str]]:
    """Each labeller's part of a simple random sample, from the seed, of the rows that have an unedited item."""
    if not (people := design.people) or not people.jurors:
        return {}
    rows = {item.row for item in items if not item.edits}
    sample = sorted(rows, key=lambda row: luck(design.seed, f"people {row}"))[: people.sample]
    overlap = len(sample) if people.overlap is None else people.overlap
    parts = {name: set(sample[:overlap]) for name in people.jurors}
    for row, name in zip(sample[overlap:], cycle(people.jurors)):
        parts[name].add(row)
    return parts


def check_columns(plan: Plan) -> None:
    """Refuses columns of labels or judgments that are absent or cannot be read."""
    design, fields = plan.design, dict.fromkeys(name for item in plan.items for name in item.fields)
    people = design.people
    wanted = {
        f"jurors.{name}.column": [juror.column]
        for name, juror in design.jurors.items()
        if isinstance(juror, ColumnJuror)
    }
    wanted |= {"people": [*people.columns, *people.scores]} if people else {}
    known = [*fields, *([] if design.task.is_single else ["expected"])]
    for place, columns in wanted.items():
        for column in columns:
            spellings = [column_name(column.replace("*", name)) for name in plan.levels("candidate") or ["*"]]
            if not set(spellings).intersection(known):
                raise BadInput(
                    f'{DESIGN_FILE}: {place}: there is no column "{spellings[0]}". {did_you_mean(spellings[0], known)}'
                )
    for call in plan.calls if people else ():
        try:
            column_labels(design, call)
        except ValueError as fault:
            raise BadInput(f'{DESIGN_FILE}: people: in the row "{call.item.row}", {fault}') from None
    if people and design.task.is_single:
        cells = {cell_of(call.item, column, call.candidates[0]) for column in people.columns for call in plan.calls}
        _refuse_verdicts_as_scores(design.task, cells)
        if doubt := two_meanings(design, sorted(cells)):
            raise BadInput(doubt)
    for name, juror in design.jurors.items():
        if isinstance(juror, ColumnJuror):
            _check_judgments(plan, name, juror)


def _refuse_verdicts_as_scores(task: Task, cells: set[str]) -> None:
    """A 1 that stands for a pass would be read as a score that fails."""
    low, high = task.scale
    if low + task.steps_to_pass > 1 and set(map(read_number, cells)) - {None} in ({1}, {0, 1}):
        raise BadInput(
            f"{DESIGN_FILE}: people: the numbers among the labels are all 0 or 1, so on a scale of {low} to {high} "
            "none of them passes. If they mean fail and pass, write them so. If they are low scores, write "
            "them all as fail."
        )


def two_meanings(design: Design, labels: Iterable[str]) -> str | None:
    """Why a label of a text cannot be read beside the jurors' own prompts, if one cannot."""
    scale = design.task.scale
    turned = (
        (name, said, meant)
        for name, juror in design.jurors.items()
        for said, meant in (juror.prompt.labels if juror.prompt else {}).items()
        if is_turned(said, meant, scale)
    )
    return either_meaning(turned, labels, scale)


def either_meaning(
    turned: Iterable[tuple[str, str, str | int]], labels: Iterable[str], scale: tuple[int, int]
) -> str | None:
    """Where a judge's yes is a fault, people's yes, true or 1 most likely is one too, and would be read as a pass.

    `turned` has each such judge, with its verdict and what that means.
    """
    doubtful = (label for label in labels if label.strip().lower() not in ("pass", "fail"))
    for (name, said, meant), label in product(turned, doubtful):
        is_of_two = read_pass_or_fail(said) is not None or _is_yes_or_no(said, scale)
        if _are_the_same(said, label) or (is_of_two and _is_yes_or_no(label, scale)):
            return (
                f'"{said}" means {meant} when {name} says it, so people\'s "{label.strip()}" could mean either. '
                "Write their labels as pass and fail."
            )
    return None


def _are_the_same(said: str, label: str) -> bool:
    number = read_number(said)
    return label.strip().lower() == said.lower() or (number is not None and number == read_number(label))


def _is_yes_or_no(written: str, scale: tuple[int, int]) -> bool:
    """Whether its meaning hangs on the question, as that of pass and fail does not."""
    return written.strip().lower() in YES + NO or (scale == (0, 1) and read_number(written) in (0, 1))


def cells_judged(juror: ColumnJuror, call: Call) -> list[str]:
    return [cell_of(call.item, juror.column, name) for name in call.candidates]


def has_cells(juror: ColumnJuror, item: Item) -> bool:
    return all(cell_of(item, juror.column, each) for each in item.names if each)


def _check_judgments(plan: Plan, name: str, juror: ColumnJuror) -> None:
    calls = [call for call in plan.calls if call.juror == name]
    if "*" not in juror.column and any(call.item.has_a_rival for call in calls):
        raise BadInput(f"{DESIGN_FILE}: jurors.{name}.column: each candidate needs its own. Put a * for the name.")
    labels = juror.prompt.labels if juror.prompt else {}
    cells = (cell for call in calls for cell in cells_judged(juror, call))
    numbers = (read_number(cell) for cell in cells if label_of(cell, labels) is None)
    low, high = plan.design.task.scale
    off_scale = sum(number is not None and not (low <= number <= high and number == int(number)) for number in numbers)
    if plan.design.task.is_single and not juror.metric and 2 * off_scale > len(calls):
        raise BadInput(
            f"{DESIGN_FILE}: jurors.{name}: most of its numbers are off the scale. If they have their own, "
            "set metric = true."
        )
