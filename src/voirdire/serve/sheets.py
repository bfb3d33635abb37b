"""People's answers by spreadsheet: the same calls as on the page, in the same order."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.materials import Text
from voirdire.design.validation import validate
from voirdire.errors import BadInput
from voirdire.materials.sheet import Line, column_name
from voirdire.materials.tables import ENCODING_FLAG_MEND, read_table
from voirdire.plan.labels import two_meanings
from voirdire.plan.plan import Call
from voirdire.record.answers import read_answer, recorded_answer
from voirdire.record.events import Registered
from voirdire.report.export import inert
from voirdire.serve.assignments import Assignments
from voirdire.serve.shown import Passage, shown_to_person
from voirdire.tasks.replies import Void
from voirdire.tasks.template import paragraphs_of

FOLDER = "labels"
_FAULTS_SHOWN = 20
_FOREIGN = "its ticket is none of this experiment's."
_MAY_BE_OLD = (
    "its ticket is none of this version's. If an amendment has changed what it asks, write a new sheet. "
    "Undoing the amendment would keep this one, but may cast off all that was answered since."
)


@dataclass(frozen=True)
class SheetsRead:
    recorded: int
    already_recorded: int
    closed: int
    owed: int


def _as_cell(ticket: str) -> str:
    """A letter first, so that no spreadsheet takes it for a number."""
    return f"t{ticket}"


def _score_columns(assignments: Assignments) -> dict[str, str]:
    """The column for each field of the page's form that holds a score."""
    task = assignments.design.task
    slots = {"A": "score"} if task.is_single else {"A": "A", "B": "B"}
    return {f"{slot}{at}": f"{sense} {word}" for at, sense in enumerate(task.senses) for slot, word in slots.items()}


def write_sheets(assignments: Assignments, folder: Path) -> dict[str, int]:
    """A file for each person who has calls to answer now. One that exists may hold answers, so it is never replaced."""
    choices, written = _choices(assignments), {}
    for person in assignments.queues:
        if not (calls := assignments.open_calls(person)):
            continue
        (folder / FOLDER).mkdir(exist_ok=True)
        stem = "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in person)
        names = (f"{FOLDER}/{stem}{f'-{number}' if number > 1 else ''}.csv" for number in count(1))
        name = next(name for name in names if not (folder / name).exists())
        shown = {ticket: shown_to_person(assignments.plan, call) for ticket, call in calls.items()}
        texts = [*(["source"] if any(each.source for each in shown.values()) else []), *assignments.plan.task.shown]
        blank = [*_score_columns(assignments).values(), "answer", "reason"]
        # With its mark, Excel reads the file as UTF-8.
        with (folder / name).open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["ticket", "question", *texts, "choices", *blank])
            for ticket, each in shown.items():
                senses = "\n".join(f"{sense}: {wording}" for sense, wording in each.senses.items())
                question = paragraphs_of(each.question, each.instructions, senses)
                values = {"source": each.source} | {passage.name: _marked(passage) for passage in each.passages}
                cells = [_as_cell(ticket), question, *(values[name] for name in texts), choices]
                writer.writerow([*map(inert, cells), *[""] * len(blank)])
        written[name] = len(calls)
    return written


def _marked(passage: Passage) -> str:
    return "".join(f"⟦{each.text}⟧" if each.differs else each.text for each in passage.stretches)


def read_sheets(assignments: Assignments, paths: Sequence[Path], encoding: str, close: bool) -> SheetsRead:
    """Records every answer, or none if any cannot be read. With `close`, the calls that are left become void."""
    lines = list(_answered_lines(paths, encoding))
    with assignments.up_to_date():
        recorded, already = _record(assignments, lines)
        closed = assignments.close(assignments.queues) if close else 0
    return SheetsRead(recorded, already, closed, sum(len(assignments.owed(person)) for person in assignments.queues))


def _record(assignments: Assignments, lines: list[tuple[str, Line]]) -> tuple[int, int]:
    """Returns how many answers were new, and how many were not."""
    plan, history = assignments.plan, assignments.history
    calls = {_as_cell(ticket): call for queue in assignments.queues.values() for ticket, call in queue.items()}
    may_answer = {call.id for person in assignments.queues for call in assignments.open_calls(person).values()}
    replies, faults, already = dict[str, tuple[Call, bytes]](), list[str](), 0
    for place, line in lines:
        if not (call := calls.get(line.cells["ticket"].strip())):
            is_amended = len(history.of_kind(Registered)) > 1
            faults.append(f"{place}: {_MAY_BE_OLD if is_amended else _FOREIGN}")
            continue
        if plan.design.task.is_single and (doubt := two_meanings(plan.design, [line.cells["answer"]])):
            faults.append(f"{place}: {doubt}")
            continue
        try:
            answer = read_answer(plan, call, raw := _reply(assignments, line))
        except Void:
            scores = ", with a score for each criterion" if plan.design.task.senses else ""
            faults.append(
                f'{place}: "{line.cells["answer"][:40]}" cannot be read. The choices are '
                f"{_choices(assignments)}{scores}."
            )
            continue
        earlier = read_answer(plan, *replies[call.id]) if call.id in replies else recorded_answer(plan, call, history)
        if earlier and (earlier.vote, earlier.scores) == (answer.vote, answer.scores):
            already += 1
        elif earlier or call.id not in may_answer:
            why = "has another answer already, and the first stands" if earlier else "is closed"
            faults.append(f"{place}: this ticket {why}. Clear the cell.")
        else:
            replies[call.id] = call, raw
    if faults:
        raise BadInput("\n".join([*faults[:_FAULTS_SHOWN], f"Nothing was recorded. Rows to mend: {len(faults)}."]))
    recorded = 0
    for call in assignments.while_open([call for call, _ in replies.values()]):
        assignments.record(*replies[call.id])
        recorded += 1
    return recorded, already


def _answered_lines(paths: Sequence[Path], encoding: str) -> Iterator[tuple[str, Line]]:
    for path in paths:
        spec = validate(Text, {"file": str(path), "encoding": encoding}, {"--encoding": {}})
        lines = read_table(Files(Path()), spec, ["ticket", "answer"], ENCODING_FLAG_MEND).lines
        yield from ((f"{path}, line {line.number}", line) for line in lines if line.cells["answer"].strip())


def _choices(assignments: Assignments) -> str:
    choices = ["tie" if each == "N" else each for each in assignments.plan.task.choices]
    return ", ".join(choices) if len(choices) <= 11 else f"{choices[0]} to {choices[-1]}"


def _reply(assignments: Assignments, line: Line) -> bytes:
    columns = _score_columns(assignments) | {"preference": "answer"}
    cells = {field: line.cells.get(column_name(column), "") for field, column in columns.items()}
    short = {"p": "pass", "f": "fail"} if assignments.design.task.is_single else {"tie": "N"}
    form = {field: short.get(cell.strip().lower(), cell) for field, cell in cells.items()}
    return assignments.plan.task.typed_reply(form, line.cells.get("reason", ""))
