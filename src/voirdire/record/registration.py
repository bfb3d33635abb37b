"""Sealing, freezing and amending, and reading a frozen version back."""

import difflib
import json
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.jurors import OPERATIONAL, Juror
from voirdire.design.problem import Problem
from voirdire.errors import BadInput
from voirdire.exact import FORMAT, sha256
from voirdire.plan.plan import Plan
from voirdire.record.events import ANSWERED, VOTE, Adopted, Registered, Sealed
from voirdire.record.history import History
from voirdire.record.manifest import Manifest
from voirdire.record.store import Damaged, Record, not_frozen
from voirdire.serial import canonical, from_json

_DIFF_LINES = 60
_ANALYSIS = {"findings", "claims", "gates", "readings", "predictions", "sensitivity", "card", "people"}


@dataclass(frozen=True)
class Version:
    """A registered version of the design."""

    event: Registered
    plan: Plan
    files: dict[str, str]
    problems: list[Problem]
    format: int = FORMAT

    @property
    def signature(self) -> str:
        return self.event.signature


def load_version(record: Record, registered: Registered) -> Version:
    try:
        manifest = from_json(Manifest, json.loads(record.blob(registered.manifest)))
        return Version(registered, manifest.plan(), manifest.files, manifest.problems, manifest.format)
    except (ValueError, LookupError):
        raise Damaged(record.path, "its manifest cannot be read") from None


def since_registered(history: History) -> list[Registered]:
    """The event of the last version from before any answer, and those of all later ones."""
    if not (versions := history.of_kind(Registered)):
        raise not_frozen(history.record.path.parent)
    last_blind = max((at for at, each in enumerate(versions) if not each.answers_existed), default=0)
    return versions[last_blind:]


def latest(history: History) -> Version:
    return load_version(history.record, since_registered(history)[-1])


def superseded(history: History) -> Version | None:
    """The last version from before any answer, if a later one has been registered since."""
    registered, *later = since_registered(history)
    return load_version(history.record, registered) if later else None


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


def amendment_diff(record: Record, frozen: Version, plan: Plan, files: Files) -> list[str]:
    """A roster is no file of the design's, so what has changed in it is spelt out."""
    lines = differences(record, frozen, files, list(files.read))
    for name in plan.design.jury:
        if name in frozen.plan.design.jury:
            changes = juror_changes(frozen.plan.design.jurors[name], plan.design.jurors[name])
            if changes:
                lines.append(f'The roster\'s "{name}" has changed: {"; ".join(changes.values())}.')
    return lines


def juror_changes(old: Juror, new: Juror) -> dict[str, str]:
    """Each key that differs, in words."""
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
    changed = (name for name in before | after if before.get(name) != after.get(name))
    return {
        name: f"{name} was {json.dumps(before.get(name))}, and is {json.dumps(after.get(name))}" for name in changed
    }


def jurors_on_several_servers(history: History) -> set[str]:
    """Those whose votes came from more than one address. A call's id leaves the address out, so they are pooled."""
    versions = history.of_kind(Registered)
    if not any(each.answers_existed for each in versions):
        return set()
    heard = {
        (each.juror, each.version)
        for each in history.attempts.values()
        if each.purpose == VOTE and each.state == ANSWERED
    }
    addresses: defaultdict[str, set[str]] = defaultdict(set)
    for version in versions:
        if names := [juror for juror, number in heard if number == version.version]:
            jurors = json.loads(history.record.blob(version.manifest))["design"]["jurors"]
            for name in names:
                addresses[name].add((jurors[name].get("base_url") or "").rstrip("/"))
    return {name for name, used in addresses.items() if len(used) > 1}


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


def _commit(folder: Path) -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, text=True)
    except OSError:
        return None
    return git.stdout.strip() or None
