"""What a user's table and options ask: the kind of design, and the question that jurors get."""

import re
from shlex import quote

from voirdire.design.model import Design
from voirdire.errors import BadInput
from voirdire.materials.readers.aligned import ALIGNED
from voirdire.materials.readers.evaluations import INSPECT, PROMPTFOO
from voirdire.start.columns import as_slots, changing_systems, either, is_question
from voirdire.start.labels import LabelColumns
from voirdire.start.language import UNKNOWN, language_of
from voirdire.start.request import TableRequest
from voirdire.start.survey import Survey

_OLD = re.compile(r"(?i)(?<![a-z])(base(line)?|old|before|prev(ious)?)(?![a-z])")


def likely_kind(request: TableRequest, table: Survey, labels: LabelColumns) -> str:
    judged = 1 if request.single else 2
    if labels and len(table.candidates) == judged and len(request.jurors) == 2:
        return "replace"
    if not request.single and (slots := as_slots(table.candidates)):
        if labels:
            return "agree"
        if changing := changing_systems(table.sheet):
            doubt = (
                f"By {' and '.join(changing)}, {' and '.join(slots)} do not always come from the same two "
                "systems, so to rank them may mean nothing."
            )
            trust = f"--ask trust --candidate {quote(slots[0])}"
            raise either(doubt, [f"{trust}   to test the judge", "--ask best   to rank the two columns all the same"])
    return "calibrate" if len(table.candidates) == 1 else "rank"


def refuse_if_unfit(kind: str, request: TableRequest, table: Survey, labels: LabelColumns, jurors: int) -> None:
    names = table.candidates
    judged = 1 if request.single else 2
    faults = [
        (
            request.margin and kind not in ("replace", "regress"),
            "--margin goes with --ask regress, or with two jurors and a table that has people's labels.",
        ),
        (
            kind == "regress" and len(names) > 2,
            "--ask regress compares two columns. Choose the old and then the new among "
            f"{', '.join(names)} with --candidate.",
        ),
        (
            kind == "replace" and not (labels and jurors == 2),
            "--ask cheaper needs two jurors, the old and then the new, and people's labels: --column expected=NAME.",
        ),
        (
            kind != "calibrate" and len(names) < (2 if kind in ("rank", "regress") else judged),
            f"There is only {names[0]} to judge. Name another with --candidate, or judge it alone with --single.",
        ),
        (
            kind in ("rate", "replace") and len(names) > judged,
            f"This question is about {'one column' if request.single else 'two columns'} of texts. Choose "
            f"among {', '.join(names)} with --candidate.",
        ),
        (
            request.to_label and (labels or kind not in ("agree", "rate")),
            "--to-label goes with --ask agree or rate, and a table that has no labels yet.",
        ),
        (
            request.random_labels and not labels,
            "--random-labels needs the labels' column: --column expected=NAME.",
        ),
    ]
    if fault := next((message for applies, message in faults if applies), None):
        raise BadInput(fault)


def refuse_rate_without_verdicts(kind: str, design: Design) -> None:
    judges = [juror for name, juror in design.jurors.items() if name not in design.labellers]
    if kind == "rate" and design.task.is_single and judges and not any(juror.gives_a_value for juror in judges):
        raise BadInput(
            "A rate needs a judge that passes or fails each text, and a metric only gives a number. Name a chat model "
            "with --juror, or give the least number that passes, as in --juror column:NAME,metric=true,pass_at=0.5."
        )


def question_for_jurors(request: TableRequest, table: Survey, plants_errors: bool) -> str:
    if request.question:
        return request.question
    if request.single:
        asked = "How correct and complete is the passage" if request.scale else "Is the passage correct and complete"
        return f"{asked}{', given the source' if table.source else ''}?"
    if not table.source:
        return f"Which of the two passages is {'more correct and complete' if plants_errors else 'better'}?"
    if _has_answers(table):
        return "Which passage is the better response to the source: more correct, complete and helpful?"
    return "Which translation is more accurate?" if plants_errors else "Which of the two passages is better?"


def _has_answers(table: Survey) -> bool:
    """Texts that follow a question, or are in the language of their source, are no translations."""
    source = table.source or ""
    if is_question(table.spec.columns.get("source", source)) or table.sheet.maker in (INSPECT, PROMPTFOO):
        return True
    if table.sheet.maker not in ("", ALIGNED):
        return False
    of_source, of_texts = (
        language_of(line.cells[each] for line in table.lines) for each in (source, table.candidates[0])
    )
    return of_source == of_texts != UNKNOWN


def old_and_new(request: TableRequest, table: Survey) -> tuple[str, str]:
    """To take them the wrong way round would pass every regression."""
    first, second = table.names
    is_old = [bool(_OLD.search(name)) for name in (first, second)]
    if request.candidates or request.texts or is_old == [True, False]:
        return first, second
    if is_old == [False, True]:
        return second, first
    raise BadInput(
        f"Which is the baseline? Name it first: --candidate {quote(first)} --candidate {quote(second)}, or "
        f"--candidate {quote(second)} --candidate {quote(first)}."
    )
