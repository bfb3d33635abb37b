"""A design with simulated jurors in place of its own."""

from pathlib import Path

from voirdire.analysis.soundness import check_selections
from voirdire.design.behaviour import Behaviour
from voirdire.design.files import Files
from voirdire.design.jurors import ColumnJuror, Juror, SimulatedJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import Design
from voirdire.errors import BadInput, did_you_mean
from voirdire.experiment.adoption import adopt
from voirdire.jurors.behaviour import JURIES, named_jury
from voirdire.materials.cells import passage_columns
from voirdire.materials.sheet import column_name
from voirdire.plan.expand import build_plan
from voirdire.record.history import History
from voirdire.record.registration import register
from voirdire.record.store import RECORD_FILE, RESULTS_FILE, Record

REHEARSAL_FOLDER = "rehearsal"
_CONCURRENCY = 64


def simulated(design: Design, jury: str | None, seed: int, winner: str | None) -> Design:
    """Without a named jury, simulated jurors stay as they are, and the others become the author's first jury."""
    behaviour: Behaviour = named_jury(design, jury or next(iter(design.juries), "fallible"))
    planted = {"seed": seed} | ({"ranking": [winner]} if winner else {})
    jurors: dict[str, Juror] = {}
    for name, juror in design.jurors.items():
        if isinstance(juror, ColumnJuror):
            jurors[name] = juror
            continue
        if jury or not isinstance(juror, SimulatedJuror):
            prompt = juror.prompt and juror.prompt.model_copy(update={"pattern": None, "json_key": None})
            keys = dict(JURIES["perfect"] if name in design.labellers else behaviour)
            keys |= juror.model_dump(include={"conditions", "one_order"})
            juror = SimulatedJuror(provider="simulated", blind_to_order=juror.order_blind, prompt=prompt, **keys)
        jurors[name] = juror.model_copy(update=planted)
    return design.model_copy(
        update={"jurors": jurors, "dispatch": design.dispatch.model_copy(update={"concurrency": _CONCURRENCY})}
    )


def stage_rehearsal(
    design: Design, files: Files, folder: Path, jury: str | None, seed: int, winner: str | None
) -> None:
    """Registers the simulated design in a folder of its own, in place of the last rehearsal."""
    if (folder / DESIGN_FILE).exists():
        raise BadInput(f"{folder} holds an experiment of its own. Move it, so that rehearsals can go there.")
    candidates = {column_name(name): name for arm in design.arms.values() for name in passage_columns(arm) if name}
    if winner and column_name(winner) not in candidates:
        raise BadInput(f'--winner: there is no candidate "{winner}". {did_you_mean(winner, candidates.values())}')
    plan = build_plan(simulated(design, jury, seed, winner and candidates[column_name(winner)]), files)
    plan, adopted, _ = adopt(plan, files)
    check_selections(plan)
    folder.mkdir(exist_ok=True)
    for old in [*folder.glob(f"{RECORD_FILE}*"), *folder.glob(RESULTS_FILE)]:
        old.unlink()
    with Record(folder, create=True) as record:
        register(History(record), plan, files, [], adopted=adopted)
