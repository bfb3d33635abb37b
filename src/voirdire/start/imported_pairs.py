"""Votes on pairs that were made elsewhere, taken into a record of their own."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE
from voirdire.design.misfits import misfits
from voirdire.design.model import PLAIN, Design
from voirdire.design.validation import validate
from voirdire.errors import BadInput
from voirdire.exact import Json, sha256
from voirdire.materials.item import Item, Origin
from voirdire.materials.log import MaterialsLog
from voirdire.materials.sheet import Line, Sheet
from voirdire.plan.plan import Call, Plan
from voirdire.record.answers import read_answer
from voirdire.record.events import ANSWERED, FAILED, Issued, Settled
from voirdire.record.history import History, attempt_id
from voirdire.record.registration import register
from voirdire.record.store import Record
from voirdire.serial import canonical
from voirdire.start.folder import create
from voirdire.start.labels import breakdowns
from voirdire.start.templates import imported_design
from voirdire.tasks.pair import ORDERS, VOTE_NAMES, PairTask
from voirdire.tasks.replies import Void
from voirdire.tasks.template import Prompt
from voirdire.untrusted import printable

_EXPECTED = {name: vote for vote, name in VOTE_NAMES.items() if vote is not None} | {"tie": 0, "": None}
_NO_PROMPT = Prompt("", "")


_READ = (
    "arm",
    "item",
    "juror",
    "first",
    "preference",
    "reply",
    "condition",
    "cluster",
    "expected",
    "source",
    "text",
    "rival",
    "text_name",
    "rival_name",
)


def record_pairs(sheet: Sheet, folder: Path, stored: dict[str, bytes], prompt: Json | None) -> None:
    """`stored` has the table under its name in the folder, and `prompt` says how to read raw replies."""
    items, calls, replies = _read(sheet.lines, sheet.file, bool(prompt))
    juror = {"prompt": {"user": "{{ a }} {{ b }}", **prompt}} if prompt else {}
    keys = _design(printable(Path(sheet.file).name) or "", next(iter(stored)), items, calls, juror)
    design = validate(Design, keys, {"--pattern, --label or --take": {}})
    if fault := next((fault for _, fault in misfits(design)), None):
        raise BadInput(f"--label: {fault}")
    create(folder, stored | {DESIGN_FILE: imported_design(keys)})
    files = Files(folder)
    for name in (DESIGN_FILE, *stored):
        files.data(name)
    with Record(folder, create=True) as record:
        plan = Plan(design, items, calls, MaterialsLog())
        register(History(record), plan, files, [])
        record.append((each for pair in zip(calls, replies, strict=True) for each in _events(plan, *pair)), replies)


def _item_fields(lines: list[Line]) -> list[str]:
    """The other columns that say the same on every row of an item."""
    names, first = [name for name in lines[0].cells if name not in _READ], dict[tuple[str, str], dict[str, str]]()
    for _, cells in lines:
        earlier = first.setdefault((cells.get("arm", "").strip() or "main", cells["item"].strip()), cells)
        names = [name for name in names if cells[name].strip() == earlier[name].strip()]
    return names


def _read(lines: list[Line], file: str, raw: bool) -> tuple[list[Item], list[Call], list[bytes]]:
    items: dict[tuple[str, str], Item] = {}
    lines_of: dict[str, int] = {}
    calls, replies, fields = [], [], _item_fields(lines)
    for number, cells in lines:
        place, plain = f"{file}, line {number}", {column: cell.strip() for column, cell in cells.items()}
        if blank := next((column for column in ("item", "juror") if not plain[column]), None):
            raise BadInput(f"{place}: the {blank} is blank.")
        order, choice = f"{plain['first'].lower()}-first", plain.get("preference", "").upper()
        if order not in ORDERS:
            raise BadInput(f'{place}: first is "{plain["first"]}". It is text or rival, whichever stood in slot A.')
        if not raw and choice not in ("A", "B", "N", ""):
            raise BadInput(f'{place}: preference is "{plain["preference"]}". It is A, B, N, or empty for a void vote.')
        item = _item(cells, plain, fields, place)
        if (first := items.setdefault((item.arm, item.id), item)) != item:
            raise BadInput(
                f'{place}: an earlier row gives the item "{item.id}" other texts, cluster or expected answer.'
            )
        cell = (plain.get("condition") or PLAIN, plain["juror"], order)
        call_id = sha256(canonical([item.arm, item.id, *cell]))[:20]
        if lines_of.setdefault(call_id, number) != number:
            raise BadInput(
                f"{place}: line {lines_of[call_id]} has the same item, juror and first. Keep one of the two."
            )
        calls.append(Call(call_id, "main", first, *cell, 0, _NO_PROMPT))
        if raw:
            replies.append(cells["reply"].encode())
        else:
            replies.append(PairTask.imported_reply(choice) if choice else b"")
    return list(items.values()), calls, replies


def _item(cells: dict[str, str], plain: dict[str, str], fields: list[str], place: str) -> Item:
    if (expected := plain.get("expected", "").lower()) not in _EXPECTED:
        raise BadInput(f'{place}: expected is "{plain["expected"]}". It is text, rival, tie or empty.')
    arm, name = plain.get("arm") or "main", plain["item"]
    source, text, rival = (cells.get(column, "") for column in ("source", "text", "rival"))
    cluster = plain.get("cluster") or name
    return Item(
        arm,
        name,
        name,
        cluster,
        source,
        text,
        rival,
        (plain.get("text_name") or "text", plain.get("rival_name") or "rival"),
        {each: plain[each] for each in fields},
        Origin(),
        expected=_EXPECTED[expected],
    )


def title_for(file: str, is_labelled: bool) -> str:
    return f"Do the judgments in {file} agree with people?" if is_labelled else f"What do the judgments in {file} say?"


def _design(title: str, file: str, items: list[Item], calls: list[Call], juror: Json) -> Json:
    arms = list(dict.fromkeys(item.arm for item in items))
    findings: Json = {}
    for arm in arms:
        tests: Json = {}
        if any(item.expected for item in items if item.arm == arm):
            tests["accurate"] = {"about": "The votes go with the expected answer", "toward": "expected"}
        else:
            tests["preferred"] = {"about": "The votes favour one side", "direction": "either"}
        tests["slot-bias"] = {"about": "The votes favour one slot", "toward": "first", "direction": "either"}
        prefix = f"{arm}-" if arms[1:] else ""
        findings |= {prefix + name: {"test": "sign-flip", "arm": arm, **test} for name, test in tests.items()}
        findings[f"{prefix}consistency"] = {"test": "rate", "of": "consistent", "arm": arm, "descriptive": True}
    design = {
        "format": 1,
        "title": title_for(title, any(item.expected for item in items)),
        "task": {"question": "Not recorded.", "allow_none": True},
        "conditions": {call.condition: {} for call in calls},
        "jurors": {call.juror: {"provider": "imported", **juror} for call in calls},
        "arms": {arm: {"pairs": file} for arm in arms},
        "findings": findings,
    }
    if not any(item.expected for item in items):
        return design
    by = breakdowns({name: [item.fields[name] for item in items] for name in items[0].fields})
    return design | {"people": {"columns": ["expected"], "by": by + (["arm"] if arms[1:] else [])}}


def _events(plan: Plan, call: Call, raw: bytes) -> tuple[Issued, Settled]:
    attempt, free = attempt_id(call.id, 1), Decimal(0)
    issued = Issued(
        attempt=attempt,
        call=call.id,
        purpose="vote",
        juror=call.juror,
        stage=call.stage,
        cap=0,
        worst=free,
        envelope=None,
        request=None,
    )
    settled = Settled(attempt=attempt, state=ANSWERED, usd=free, basis="worst", reply=sha256(raw), provider="imported")
    try:
        read_answer(plan, call, raw)
    except Void as void:
        settled = replace(settled, state=FAILED, final=True, reason=str(void))
    return issued, settled
