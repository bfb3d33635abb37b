"""Sealing, freezing and amending."""

import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.jurors import OPERATIONAL
from voirdire.design.problem import Problem
from voirdire.exact import sha256
from voirdire.plan.plan import Plan
from voirdire.record.differences import amendment_diff
from voirdire.record.events import Adopted, Registered, Sealed
from voirdire.record.history import History
from voirdire.record.manifest import Manifest
from voirdire.record.versions import Version, latest
from voirdire.serial import canonical

_ANALYSIS = {"findings", "claims", "gates", "readings", "predictions", "sensitivity", "card", "people"}


def seal(history: History, files: Files, names: list[str], note: str, absent: list[str]) -> Sealed:
    """`absent` holds the edit files that the design names and that do not exist yet."""
    sealed = Sealed(
        files={name: sha256(files.data(name)) for name in names},
        absent=absent,
        note=note,
        answers_existed=history.has_answers,
        voirdire=metadata.version("voirdire"),
        commit=_commit(files.folder),
    )
    history.add(sealed, blobs=map(files.data, names))
    return history.of_kind(Sealed)[-1]


def file_hashes(files: Files) -> dict[str, str]:
    return {name: sha256(data) for name, data in files.read.items()}


def register(
    history: History,
    plan: Plan,
    files: Files,
    problems: list[Problem],
    reason: str | None = None,
    adopted: Sequence[tuple[Adopted, bytes]] = (),
    revisions: dict[str, str] | None = None,
) -> Version:
    """`adopted` has each answer of a parent with its reply."""
    stored = file_hashes(files)
    manifest, parts = canonical(Manifest.of(plan, stored, problems)), _parts(plan)
    earlier = history.of_kind(Registered)
    previous = latest(history) if earlier else None
    # Hashed afresh, as the stored hashes may be of another release's parts.
    before = _parts(previous.plan) if previous else parts
    registered = Registered(
        version=len(earlier) + 1,
        manifest=sha256(manifest),
        parts=parts,
        changed=[part for part in parts if parts[part] != before[part]],
        reason=reason,
        diff=amendment_diff(history.record, previous, plan, files) if previous else [],
        answers_existed=history.has_answers,
        changed_since_sealed=_changed_since_sealed(history, files, stored),
        voirdire=metadata.version("voirdire"),
        commit=_commit(files.folder),
        revisions=revisions or None,
    )
    replies = (reply for event, reply in adopted if event.reply)
    history.add(registered, *(event for event, _ in adopted), blobs=[manifest, *files.read.values(), *replies])
    return Version(history.of_kind(Registered)[-1], plan, stored, problems)


def changes_only_operations(history: History, plan: Plan) -> bool:
    before, after = _parts(latest(history).plan), _parts(plan)
    return {part for part in after if after[part] != before[part]} == {"operations"}


def _changed_since_sealed(history: History, files: Files, stored: dict[str, str]) -> list[str]:
    sealed = {
        files.path(name).resolve(): digest for each in history.of_kind(Sealed) for name, digest in each.files.items()
    }
    return [name for name, digest in stored.items() if sealed.get(files.path(name).resolve(), digest) != digest]


def _parts(plan: Plan) -> dict[str, str]:
    """Hashed apart, so that an amendment says what kind of change it is."""
    design = plan.design
    jurors = [juror.model_dump(mode="json", include=OPERATIONAL) for juror in design.jurors.values()]
    uses = {
        name: [design.role(name), arm.admissible]
        for name, arm in design.arms.items()
        if arm.role or arm.admissible is not None
    }
    pass_marks = [
        mark for each in (design.task, *design.jurors.values()) if (mark := getattr(each, "pass_at", None)) is not None
    ]
    parts = {
        "materials": [sha256(canonical(item)) for item in plan.items],
        "requests": sorted(call.id for call in plan.calls),
        "analysis": [design.model_dump(mode="json", include=_ANALYSIS), uses, pass_marks],
        "operations": [jurors, design.model_dump(mode="json", include={"budget", "dispatch", "stages", "probe"})],
    }
    return {name: sha256(canonical(part)) for name, part in parts.items()}


def _commit(folder: Path) -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, text=True)
    except OSError:
        return None
    return git.stdout.strip() or None
