"""How files and jurors differ from the frozen ones, in lines for a person."""

import difflib
import json

from voirdire.design.files import Files
from voirdire.design.jurors import Juror
from voirdire.errors import BadInput
from voirdire.exact import sha256
from voirdire.plan.plan import Plan
from voirdire.record.store import Record
from voirdire.record.versions import Version

_DIFF_LINES = 60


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
