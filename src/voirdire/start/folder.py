"""A new experiment's folder."""

from collections.abc import Mapping
from pathlib import Path

from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput
from voirdire.record.store import RECORD_FILE


def create(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes all of the files, or none if that would overwrite anything."""
    for name in (DESIGN_FILE, RECORD_FILE):
        if (folder / name).exists():
            raise BadInput(f"{folder} holds an experiment already. Name a new folder.")
    for name, data in files.items():
        if (path := folder / name).exists() and path.read_bytes() != data:
            raise BadInput(f"{path} exists, and would be overwritten. Name a new folder.")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
