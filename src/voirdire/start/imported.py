"""`import`: judgments that were made elsewhere, of pairs or of single texts."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from voirdire.design.files import Files
from voirdire.design.materials import Text
from voirdire.design.validation import validate
from voirdire.errors import BadInput
from voirdire.experiment.experiment import Experiment
from voirdire.materials.readers.evaluations import INSPECT, PROMPTFOO
from voirdire.materials.readers.workbook import refuse_errors
from voirdire.materials.reshape import renamed
from voirdire.materials.sheet import NoSuchColumn, Sheet, column_name, one_spelling, require
from voirdire.materials.tables import ENCODING_FLAG_MEND, read_rows
from voirdire.report.blocks import Depth, Paragraph, Section
from voirdire.start.grading import Grading
from voirdire.start.imported_pairs import record_pairs
from voirdire.start.imported_singles import record_singles
from voirdire.start.judgments import (
    BOTH_ORDERS,
    by_order,
    by_scorer,
    for_inspect,
    known_roles,
    with_a_juror,
    with_labels,
    with_pair_verdicts_relabelled,
)
from voirdire.start.request import in_every_case, read_roles, read_scale
from voirdire.start.wide import plain_name
from voirdire.types import ResultsDict
from voirdire.untrusted import printable

_OF_ANY = ("item", "juror", "reply", "expected", "cluster", "source", "text", "reason")
_OF_PAIRS = ("first", "preference", *BOTH_ORDERS, "rival", "text_name", "rival_name", "arm", "condition")
_ROLES = (*_OF_ANY, "score", "system", *_OF_PAIRS)


def import_votes(
    table: str | Path,
    folder: str | Path,
    *,
    pattern: str | None = None,
    labels: Mapping[str, str] | None = None,
    take: str = "all",
    encoding: str = "utf-8",
    columns: Sequence[str] = (),
    scale: str | None = None,
    pass_at: float | None = None,
    random_labels: bool = False,
    people: str | Path | None = None,
    **display: Any,
) -> ResultsDict:
    """Records a table with one row a judgment, and returns its results. `display` is passed to `Experiment`.

    A judgment is a `preference` or a `score`, or with `pattern` a raw `reply`. `labels` and `take` are as in a juror's
    own prompt. `people` is a second file, with people's label for some items or all.
    """
    source, folder = Files(Path()), Path(folder)
    spec = _opened(source, table, encoding)
    roles = read_roles(
        [each.replace("id=", "item=", 1) if each.startswith("id=") else each for each in columns], _ROLES
    )
    named = {role: column_name(names[-1]) for role, names in roles.items()}

    own = {role: name for role, name in named.items() if not (people and role == "expected")}
    sheet, labels = _judgments(source, spec, own, bool(pattern), labels or {})
    stored = {f"imported{Path(table).suffix}": source.data(spec.file)}
    notes: list[str] = []
    if people:
        labelled = _opened(source, people, encoding)
        stored[f"people{Path(people).suffix}"] = source.data(labelled.file)
        sheet, notes = with_labels(sheet, read_rows(source, labelled, [], ENCODING_FLAG_MEND), named)
    prompt = {"pattern": pattern, "labels": in_every_case(labels), "take": take} if pattern else None
    if "first" in sheet.columns or "preference" in sheet.columns:
        if scale or pass_at is not None or random_labels:
            raise BadInput("--scale, --pass-at and --random-labels go with single judgments, in a column score.")
        _require(sheet, "first", "reply" if pattern else "preference")
        record_pairs(sheet, folder, stored, prompt)
        _tell(notes, display)
        return Experiment(folder, **display).report()
    _require(sheet, "reply" if pattern else "score")
    grading = Grading(read_scale(scale), pass_at, random_labels, prompt, {} if pattern else labels)
    notes += record_singles(sheet, folder, stored, grading)
    _tell(notes, display)
    return Experiment(folder, **display).run()


def _opened(files: Files, path: str | Path, encoding: str) -> Text:
    if Path(path).is_dir():
        raise BadInput(f"{path} is a folder. Name the file of judgments in it.")
    spec = validate(Text, {"file": printable(str(path)), "encoding": encoding}, {"--encoding": {}})
    files.read[spec.file] = files.data(str(path))
    return spec


def _tell(notes: list[str], display: Mapping[str, Any]) -> None:
    if tell := display.get("tell"):
        tell([Section("", [Paragraph(note) for note in notes], Depth.SUMMARY)])


def _judgments(
    files: Files, spec: Text, named: dict[str, str], raw: bool, labels: Mapping[str, str]
) -> tuple[Sheet, Mapping[str, str]]:
    """The table with one row a judgment and each column under its role, and the labels in that table's words."""

    def read(wanted: Collection[str]) -> Sheet:
        return read_rows(files, spec, wanted, ENCODING_FLAG_MEND)

    try:
        sheet = read([*(named.get(role, role) for role in ("item", "juror")), *named.values()])
    except NoSuchColumn:
        sheet = read(named.values())
    if known := known_roles(sheet, raw):
        named = known | named
        sheet = read(named.values())
    require(sheet.columns, named.values(), sheet.file)
    sheet = renamed(sheet, named)
    refuse_errors(sheet, _ROLES)
    if labels and not raw:
        sheet = with_pair_verdicts_relabelled(sheet, labels)
    if sheet.maker == INSPECT:
        labels = for_inspect(labels)
    if sheet.maker in (INSPECT, PROMPTFOO):
        sheet = by_scorer(sheet)
    elif set(BOTH_ORDERS) <= set(sheet.columns):
        sheet = by_order(sheet, raw)
    _require(sheet, "item")
    sheet = with_a_juror(sheet)
    for column in ("juror", "arm", "condition", "system"):
        names = (plain_name(cells.get(column, "")) for _, cells in sheet.lines)
        one_spelling(names, f"{sheet.file}: {column}")
    _refuse_blank_clusters(sheet)
    return sheet, labels


def _require(sheet: Sheet, *columns: str) -> None:
    try:
        require(sheet.columns, columns, sheet.file)
    except BadInput as fault:
        raise BadInput(f"{fault} If it has another name, give --column ROLE=NAME.") from None


def _refuse_blank_clusters(sheet: Sheet) -> None:
    """An item without one would count as independent of all the rest."""
    clustered = {cells["item"].strip() for _, cells in sheet.lines if cells.get("cluster", "").strip()}
    for number, cells in sheet.lines if clustered else ():
        if cells["item"].strip() not in clustered:
            raise BadInput(f"{sheet.file}, line {number}: the cluster is blank, and other rows have one. Fill it in.")
