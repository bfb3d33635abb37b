"""People's secret links. They are kept out of the record, which is meant to be shared."""

import json
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from voirdire.errors import BadInput

TOKENS_FILE, ADDRESS_FILE = ".voirdire-links.json", ".voirdire-address"


def tokens_of(folder: Path, people: Iterable[str]) -> dict[str, str]:
    """Each person keeps the token that they were first given."""
    path, partial = folder / TOKENS_FILE, folder / f"{TOKENS_FILE}.partial"
    try:
        known = TypeAdapter(dict[str, str]).validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise BadInput(f"{path} is damaged. Delete it, and give everyone a new link. No answer is lost.") from None
    tokens = {name: known.get(name) or secrets.token_urlsafe(24) for name in people}
    if known | tokens != known:
        with open(partial, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            json.dump(known | tokens, file)
        partial.replace(path)
    return tokens


def moved_from(folder: Path, address: str) -> str | None:
    """Notes where the page is served, and returns where it was served last, if that was elsewhere."""
    path = folder / ADDRESS_FILE
    before = path.read_text("utf-8", errors="replace") if path.exists() else address
    path.write_text(address, "utf-8")
    return before if before != address else None
