"""Finding and reading the workspaces that a folder is in."""

import os
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.model import Workspace
from voirdire.design.validation import validate
from voirdire.errors import BadInput

WORKSPACE_FILE = "voirdire.toml"


def find_workspaces(folder: Path) -> list[Path]:
    """Each folder, this one or above, that has a workspace file. The nearest comes first."""
    # The shell remembers the way that it came, through any link.
    shell = Path(os.environ.get("PWD", ""))
    here = shell if shell.is_absolute() and shell.resolve() == Path.cwd() else Path.cwd()
    for root in _workspaces_above(Path(os.path.normpath(here / folder))):
        if not folder.resolve().is_relative_to(root):
            raise BadInput(f"{folder} links out of the workspace {root}, and would escape its daily cap. Move it in.")
    return _workspaces_above(folder.resolve())


def _workspaces_above(path: Path) -> list[Path]:
    return [each.resolve() for each in (path, *path.parents) if (each / WORKSPACE_FILE).is_file()]


def read_workspace_file(root: Path) -> Workspace:
    data = Files(root).toml(WORKSPACE_FILE)
    return validate(Workspace, data, {str(root / WORKSPACE_FILE): data})


def load_workspace(folder: Path) -> Workspace:
    """The nearest one, with the lowest daily cap of all that the folder is in."""
    if not (workspaces := list(map(read_workspace_file, find_workspaces(folder)))):
        return Workspace()
    caps = [each.daily_cap for each in workspaces if each.daily_cap is not None]
    return workspaces[0].model_copy(update={"daily_cap": min(caps, default=None)})
