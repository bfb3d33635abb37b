"""Sealing, freezing and amending, and reading a frozen version back."""

import difflib
import json
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.model import Design
from voirdire.errors import BadInput, Refused
from voirdire.exact import FORMAT, Json, canonical, sha256
from voirdire.plan.expand import OPERATIONAL
from voirdire.plan.plan import Plan
from voirdire.record.history import History
from voirdire.record.store import Record, event

_DIFF_LINES = 60
_ANALYSIS = {"findings", "claims", "gates", "readings", "predictions", "sensitivity", "card"}


@dataclass(frozen=True)
class Version:
    """A registered version of the design."""

    event: Json
    plan: Plan
    files: dict[str, str]
    problems: list[Json]

    @property
    def signature(self) -> str:
        return signature(self.event)


def signature(registered: Json) -> str:
    """The event's hash covers the manifest, every stored file and all that was sealed before."""
    return f"voirdire|version:{registered['version']}|frozen:{registered['time'][:19]}Z|{registered['hash'][:32]}"


def load_version(record: Record, registered: Json) -> Version:
    try:
        manifest = json.loads(record.blob(registered["manifest"]))
        return Version(registered, Plan.from_json(manifest), manifest["files"], manifest["problems"])
    except (ValueError, LookupError, TypeError):
        raise Refused(f"{record.path} is damaged: its manifest cannot be read. Restore it from a copy.") from None


def since_registered(history: History) -> list[Json]:
    """The event of the last version from before any answer, and those of all later ones."""
    if not (versions := history.of_kind("registered")):
        raise Refused(f"{history.record.path.parent} is not frozen yet. Run `voirdire freeze` on it first.")
    return versions[max((at for at, each in enumerate(versions) if not each["answers_existed"]), default=0) :]


def latest(history: History) -> Version:
    return load_version(history.record, since_registered(history)[-1])


def superseded(history: History) -> Version | None:
    """The last version from before any answer, if a later one has been registered since."""
    registered, *later = since_registered(history)
    return load_version(history.record, registered) if later else None


def seal(history: History, files: Files, names: list[str], note: str, absent: list[str]) -> Json:
    """`absent` holds the edit files that the design names and that do not exist yet."""
    stored = {name: sha256(files.data(name)) for name in names}
    facts = {"files": stored, "absent": absent, "note": note, "answers_existed": history.has_answers}
    history.record.append([event("sealed", **facts, **_provenance(files.folder))], map(files.data, names))
    return history.refresh().others[-1]


def register(history: History, plan: Plan, files: Files, problems: list[Json], reason: str | None = None) -> Version:
    stored = {name: sha256(data) for name, data in files.read.items()}
    body = plan.to_json()
    parts = _parts(plan.design, body)
    earlier = history.of_kind("registered")
    previous = latest(history) if earlier else None
    manifest = canonical({"format": FORMAT, "files": stored, "problems": problems, **body})
    seals = (each["files"].items() for each in history.of_kind("sealed"))
    sealed = {files.path(name).resolve(): digest for each in seals for name, digest in each}
    registered = event(
        "registered",
        version=len(earlier) + 1,
        manifest=sha256(manifest),
        parts=parts,
        changed=[part for part in parts if earlier and parts[part] != earlier[-1]["parts"][part]],
        reason=reason,
        diff=differences(history.record, previous, files, list(stored)) if previous else [],
        answers_existed=history.has_answers,
        changed_since_sealed=[
            name for name, digest in stored.items() if sealed.get(files.path(name).resolve(), digest) != digest
        ],
        **_provenance(files.folder),
    )
    history.record.append([registered], [manifest, *files.read.values()])
    return Version(history.refresh().others[-1], plan, stored, problems)


def _parts(design: Design, body: Json) -> dict[str, str]:
    """Hashed apart, so that an amendment says what kind of change it is."""
    jurors = [juror.model_dump(mode="json", include=OPERATIONAL) for juror in design.jurors.values()]
    parts = {
        "materials": [sha256(canonical(item)) for item in body["items"]],
        "requests": sorted(call[0] for call in body["calls"]),
        "analysis": design.model_dump(mode="json", include=_ANALYSIS),
        "operations": [jurors, design.model_dump(mode="json", include={"budget", "dispatch", "stages", "probe"})],
    }
    return {name: sha256(canonical(part)) for name, part in parts.items()}


def differences(record: Record, frozen: Version, files: Files, also: list[str] | None = None) -> list[str]:
    """How the files on the disk differ from the frozen ones, as lines for a person."""
    blind = {text.file for text in frozen.plan.design.texts.values() if text.blind}
    lines = []
    for name in dict.fromkeys([*frozen.files, *(also or [])]):
        try:
            data = files.data(name)
        except BadInput:
            lines.append(f"{name} is missing.")
            continue
        if name not in frozen.files:
            lines.append(f"{name} is new.")
        elif sha256(data) != frozen.files[name]:
            lines.append(f"{name} has changed.")
            if name not in blind:
                lines += _changed_lines(record.blob(frozen.files[name]), data)
    return lines


def _changed_lines(old: bytes, new: bytes) -> list[str]:
    if max(len(old), len(new)) > 2**21 or b"\0" in old + new:
        return []
    before, after = (data.decode(errors="replace").splitlines() for data in (old, new))
    changed = [line for line in difflib.unified_diff(before, after, n=0) if line[:3] not in ("---", "+++", "@@ ")]
    shown = [f"  {line[:200]}" for line in changed[:_DIFF_LINES]] or ["  Only its line endings differ."]
    return shown + ([f"  ... and {len(changed) - _DIFF_LINES} more lines"] if len(changed) > _DIFF_LINES else [])


def _provenance(folder: Path) -> Json:
    try:
        git = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, text=True)
        commit = git.stdout.strip() or None
    except OSError:
        commit = None
    return {"voirdire": version("voirdire"), "commit": commit}
