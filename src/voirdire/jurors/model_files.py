"""Where a local model is, and which revision of it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from voirdire.design.jurors import LocalJuror
from voirdire.design.model import Design
from voirdire.errors import Refused, Unfinished

_OF_A_FOLDER = "sha256:"


class Wanted(NamedTuple):
    """A model as a design names it."""

    name: str
    revision: str | None

    @property
    def key(self) -> str:
        """Its name among a registration's revisions."""
        return f"{self.name}@{self.revision}" if self.revision else self.name


class Located(NamedTuple):
    place: str
    """A folder, or a name on the hub."""
    revision: str
    """The hub's commit, or a hash of the folder's files."""

    @property
    def commit(self) -> str | None:
        return None if self.revision.startswith(_OF_A_FOLDER) else self.revision

    def file(self, name: str) -> Path | None:
        """Fetched if need be. None if the model has no such file."""
        if not self.commit:
            return path if (path := Path(self.place) / name).is_file() else None
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        try:
            return Path(hf_hub_download(self.place, name, revision=self.commit))
        except LocalEntryNotFoundError:
            raise
        except EntryNotFoundError:
            return None


def models_of(juror: LocalJuror) -> list[Wanted]:
    """Its own, and then the one that aligns sentences for it, if that is another."""
    return [
        Wanted(juror.model, juror.revision),
        *([Wanted(juror.aligner, None)] if juror.metric == "entailment" else []),
    ]


def locate(model: Wanted, folder: Path, frozen: Mapping[str, str]) -> Located:
    """At the revision that was frozen, if one was. Raises `ImportError` if the hub's client is needed and absent."""
    if (path := folder / model.name).is_dir():
        if frozen.get(model.key, revision := _hash_of(path)) != revision:
            raise Refused(f"The model in {path} has changed since the design was frozen. Restore it.")
        return Located(str(path), revision)
    from huggingface_hub import hf_hub_download

    place = model.name if "/" in model.name else f"sentence-transformers/{model.name}"
    if model.key in frozen:
        return Located(place, frozen[model.key])
    try:
        return Located(place, Path(hf_hub_download(place, "config.json", revision=model.revision)).parent.name)
    except (OSError, ValueError) as error:
        raise not_loaded(model.name, error) from None


def not_loaded(name: str, error: Exception) -> Unfinished:
    cause = str(error).strip().partition("\n")[0]
    return Unfinished(f'The model "{name}" could not be loaded. Check its name and the network. ({cause})')


def _hash_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{_OF_A_FOLDER}{digest.hexdigest()}"


def models_in(design: Design) -> list[Wanted]:
    jurors = (juror for juror in design.jurors.values() if isinstance(juror, LocalJuror))
    return list(dict.fromkeys(model for juror in jurors for model in models_of(juror)))


def revisions_to_freeze(design: Design, folder: Path, frozen: Mapping[str, str]) -> dict[str, str]:
    """Those that can be learnt here. One that is frozen stays so."""
    revisions = {}
    for model in models_in(design):
        with suppress(ImportError, Unfinished):
            revisions[model.key] = frozen.get(model.key) or locate(model, folder, {}).revision
    return revisions
