"""The plan of a design that has changed since it was frozen."""

from dataclasses import replace

from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import Design
from voirdire.errors import BadInput
from voirdire.exact import sha256
from voirdire.experiment.adoption import carry_over
from voirdire.materials.build import Built
from voirdire.materials.rows import shown_columns, shown_in_prompts
from voirdire.plan.expand import build_plan
from voirdire.plan.labels import check_columns
from voirdire.plan.plan import Plan
from voirdire.record.events import Registered
from voirdire.record.history import History
from voirdire.record.versions import Version, load_version

_NOT_IN_ITEMS = {"about", "role", "conditions", "jurors", "admissible", "parity"}


def amended_plan(design: Design, files: Files, history: History, frozen: Version) -> Plan:
    _refuse_changed_imports(files, history, frozen)
    if design.is_imported:
        return _imported_plan(design, files, frozen)
    first = load_version(history.record, history.of_kind(Registered)[0]) if frozen.plan.reuse else frozen
    plan = carry_over(build_plan(design, files, _still_built(design, files, frozen)), first.plan)
    if design.reuse:
        files.data(design.reuse)
    return plan


def _refuse_changed_imports(files: Files, history: History, frozen: Version) -> None:
    for name in frozen.plan.design.imported_files:
        if files.data(name).splitlines() != history.record.blob(frozen.files[name]).splitlines():
            raise BadInput(
                f"{name} has changed. It is only a copy of what was imported, so no figure would follow it. "
                "Import the mended file into a new folder."
            )


def _still_built(design: Design, files: Files, frozen: Version) -> Built | None:
    """The frozen items of each arm whose makings are unchanged. A later release might read or edit them otherwise."""
    old, log = frozen.plan.design, frozen.plan.materials
    shared = ("seed", "romanise", "texts", "passages", "segments")
    if design.task.kind != old.task.kind or any(getattr(design, part) != getattr(old, part) for part in shared):
        return None
    # A column that was judged is no field of the frozen items.
    judged = {column for arm in old.arms.values() for column in shown_columns(old, arm.pairs, arm.segments)}
    if judged & (set(shown_in_prompts(design)) - set(shown_in_prompts(old)) - {"source", "text"}):
        return None
    on_disk = Files(files.folder)
    materials = frozen.files.keys() - {DESIGN_FILE, *old.include, *old.attachments}
    if any(not on_disk.path(name).is_file() or sha256(on_disk.data(name)) != frozen.files[name] for name in materials):
        return None

    def makings(of: Design, name: str) -> object:
        arm = of.arms[name]
        return arm.model_dump(exclude=_NOT_IN_ITEMS), of.operators.get(arm.operator or "")

    arms = {
        name: each
        for name, each in log.arms.items()
        if name in design.arms and makings(design, name) == makings(old, name)
    }
    # The verifier checked these cells under the first format's rules for JSON, which the present ones cannot repeat.
    tables = {
        name: replace(each, kind="converted") if frozen.format == 1 and each.kind == "json-lines" else each
        for name, each in log.tables.items()
    }
    return Built(frozen.plan.items, replace(log, arms=arms, tables=tables))


def _imported_plan(design: Design, files: Files, frozen: Version) -> Plan:
    """Imported votes keep their items and calls, so only their analysis can change."""
    for part in ("task", "conditions", "jurors", "arms", "stages", "probe", "repeats", "addenda"):
        if getattr(design, part) != getattr(frozen.plan.design, part):
            raise BadInput(
                f"{DESIGN_FILE}: {part}: imported votes cannot be asked again, so only their analysis can change."
            )
    for name in frozen.files:
        files.data(name)
    plan = Plan(design, frozen.plan.items, frozen.plan.calls, frozen.plan.materials)
    check_columns(plan)
    return plan
