"""Romanisation by a fixed letter table, with no exceptions."""

import re
import tomllib
import unicodedata
from collections.abc import Callable
from importlib.resources import files as package_files

from voirdire.design.files import Files
from voirdire.errors import BadInput


def romaniser(table: str, files: Files) -> Callable[[str], str]:
    """At each point the longest entry that fits is used. A letter that the table lacks is an error."""
    if table == "arabic":
        entries = tomllib.loads(package_files(__package__).joinpath("arabic.toml").read_text("utf-8"))
    else:
        entries = files.toml(table)
    if not entries or not all(letters and isinstance(value, str) for letters, value in entries.items()):
        raise BadInput(f'{table}: each line of a letter table is "letters" = "romanisation".')
    entries = {unicodedata.normalize("NFC", letters): value for letters, value in entries.items()}
    pattern = re.compile("|".join(map(re.escape, sorted(entries, key=len, reverse=True))) + r"|[^\W\d_a-zA-Z]")

    def spell(match: re.Match[str]) -> str:
        if match[0] not in entries:
            raise BadInput(f'romanise: the table "{table}" has no entry for "{match[0]}" (U+{ord(match[0]):04X}).')
        return str(entries[match[0]])

    return lambda text: pattern.sub(spell, unicodedata.normalize("NFC", text))
