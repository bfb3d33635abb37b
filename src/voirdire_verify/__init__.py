"""Recompute an experiment's results.json from its record.

This package is written from docs/formats.md alone. It shares no code with `voirdire`, needs only the standard library,
and never writes into the experiment's folder. Start reading at check.py.
"""

from pathlib import Path
from typing import Any

from .check import examine
from .manifest import check_manifest
from .record import DESCRIPTIVE, located

__all__ = ["check_manifest", "describe", "mutations", "verify"]


def verify(folder: Path) -> dict[str, Any]:
    """Return `verified`, `checked`, `failures`, `unverified` and `notes`. Damaged data is a failure, not an error."""
    return examine(Path(folder))[0]


def mutations(folder: Path) -> dict[str, Any]:
    """Damage copies of the data. Return `mutations`, each with `name`, `caught` and `message`."""
    from . import mutate  # Every run verifies, but few do this.

    return mutate.mutations(folder)


def describe(verification: dict[str, Any]) -> str:
    """A verification, its mutations, or both, for a terminal."""
    lines = []
    if "verified" in verification:
        verdict = "Verified" if verification["verified"] else "NOT VERIFIED"
        lines.append(f"{verdict}: {verification['checked']:,} values were recomputed from the record.")
    lines += [f"  Failed: {located(f['path'], f['message'])}" for f in verification.get("failures", ())]
    skipped = verification.get("unverified", ())
    lines += [f"  Not checked: {located(u['path'], u['reason'])}" for u in skipped if u["reason"] != DESCRIPTIVE]
    if any(u["reason"] == DESCRIPTIVE for u in skipped):
        lines.append(
            "  Not checked: descriptive figures and notes, such as intervals and agreement. --json lists them."
        )
    for mutation in verification.get("mutations", ()):
        word = {True: "caught", False: "NOT CAUGHT", None: "does not apply"}[mutation["caught"]]
        lines.append(f"Mutation, {mutation['name']}: {word}. {mutation['message']}")
    for attempt in verification.get("attempts", ()):
        lines.append("{attempt}  {juror}  {state}  {provider}  {model}  ${usd} ({basis})".format(**attempt))
    lines += verification.get("notes", ())
    # Names and messages come from the folder, and must not be able to drive the terminal.
    return "\n".join("".join(filter(str.isprintable, line.replace("\n", " "))) for line in lines)
