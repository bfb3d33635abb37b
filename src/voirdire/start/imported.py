"""`import`: judgments that were made elsewhere, of pairs or of single texts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from voirdire.design.files import Files
from voirdire.design.load import validate
from voirdire.design.materials import Text
from voirdire.errors import BadInput
from voirdire.experiment.experiment import Experiment
from voirdire.materials.tables import ENCODING_FLAG_MEND, Line, Sheet, column_name, read_table
from voirdire.report.blocks import Paragraph, Section
from voirdire.start.imported_pairs import record_pairs
from voirdire.start.imported_singles import Grading, record_singles
from voirdire.start.request import read_roles, read_scale
from voirdire.types import ResultsDict

_ROLES = (
    "item",
    "juror",
    "score",
    "first",
    "preference",
    "reply",
    "expected",
    "cluster",
    "system",
    "source",
    "text",
    "rival",
    "reason",
    "arm",
    "condition",
)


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
    **display: Any,
) -> ResultsDict:
    """Records a table with one row a judgment, and returns its results. `display` is passed to `Experiment`.

    A judgment is a `preference` or a `score`, or with `pattern` a raw `reply`. `labels` and `take` are as in a juror's
    own prompt.
    """
    source, folder = Files(Path()), Path(folder)
    spec = validate(Text, {"file": str(table), "encoding": encoding}, {"--encoding": {}})
    roles = read_roles(
        [each.replace("id=", "item=", 1) if each.startswith("id=") else each for each in columns], _ROLES
    )
    named = {role: column_name(names[-1]) for role, names in roles.items()}

    def having(*wanted: str) -> Sheet:
        needed = [*(named.get(role, role) for role in ("item", "juror", *wanted)), *named.values()]
        try:
            return _renamed(read_table(source, spec, list(dict.fromkeys(needed)), ENCODING_FLAG_MEND), named)
        except BadInput as fault:
            if "there is no column" in str(fault):
                raise BadInput(f"{fault} If it has another name, give --column ROLE=NAME.") from None
            raise

    sheet = having()
    stored = {f"imported{Path(table).suffix}": source.data(spec.file)}
    prompt = {"pattern": pattern, "labels": dict(labels or {}), "take": take} if pattern else None
    if "first" in sheet.columns or "preference" in sheet.columns:
        if scale or pass_at is not None or random_labels:
            raise BadInput("--scale, --pass-at and --random-labels go with single judgments, in a column score.")
        record_pairs(having("first", "reply" if pattern else "preference"), folder, stored, prompt)
        return Experiment(folder, **display).report()
    sheet = having("reply" if pattern else "score")
    notes = record_singles(sheet, folder, stored, Grading(read_scale(scale), pass_at, random_labels, prompt))
    if tell := display.get("tell"):
        tell([Section("", [Paragraph(note) for note in notes])])
    return Experiment(folder, **display).run()


def _renamed(sheet: Sheet, named: Mapping[str, str]) -> Sheet:
    """Each column under its role. One that had that name before is left out."""
    if not named:
        return sheet
    origins = {name: name for name in sheet.columns if name not in named.values()} | dict(named)
    lines = [Line(number, {role: cells[name] for role, name in origins.items()}) for number, cells in sheet.lines]
    return replace(sheet, columns=list(origins), lines=lines)
