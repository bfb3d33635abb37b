"""Pre-registered experiments with a jury of language models."""

from importlib import import_module
from typing import TYPE_CHECKING

from voirdire.errors import BadInput, Refused, Unfinished, VoirdireError

if TYPE_CHECKING:
    from voirdire.experiment.experiment import Experiment
    from voirdire.experiment.standalone import design_schema, overlap, plan_size, power, prices
    from voirdire.experiment.workspace import Workspace
    from voirdire.jurors.function import Question
    from voirdire.start.imported import import_votes
    from voirdire.start.init import demo, init

__all__ = [
    "BadInput",
    "Experiment",
    "Question",
    "Refused",
    "Unfinished",
    "VoirdireError",
    "Workspace",
    "demo",
    "design_schema",
    "import_votes",
    "init",
    "overlap",
    "plan_size",
    "power",
    "prices",
]

_HOMES = {
    "experiment.experiment": ["Experiment"],
    "experiment.standalone": ["design_schema", "overlap", "plan_size", "power", "prices"],
    "experiment.workspace": ["Workspace"],
    "jurors.function": ["Question"],
    "start.imported": ["import_votes"],
    "start.init": ["demo", "init"],
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that `--help` answers at once."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"voirdire.{module}"), name)
    raise AttributeError(f"module 'voirdire' has no attribute {name!r}")
