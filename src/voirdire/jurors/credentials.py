"""A juror's key and extra headers. They come from the environment, and never enter the record."""

import os
import re
from collections.abc import Callable

from voirdire.design.jurors import ChatJuror
from voirdire.errors import BadInput
from voirdire.services import service_of

# Anything shorter is a placeholder, such as local servers take, and replacing it would damage replies.
_SHORTEST_SECRET = 8


def headers_for(name: str, juror: ChatJuror) -> dict[str, str]:
    """Raises `BadInput` if a variable is not set."""
    key = _required(juror.key_variable, f'"{name}" needs a key') if juror.key_variable else None
    extra = {
        header: _required(variable, f'"{name}" needs the header {header}')
        for header, variable in juror.headers_env.items()
    }
    replaced = set(map(str.lower, extra))
    return {
        header: value for header, value in service_of(juror).headers(key).items() if header.lower() not in replaced
    } | extra


def _required(variable: str, need: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise BadInput(f"{need}: set the environment variable {variable}, and run again.")
    if not re.fullmatch(r"[ -~]+", value):
        raise BadInput(f"{variable} holds a line break or another character that no key has.")
    return value


def redactor(juror: ChatJuror) -> Callable[[bytes], bytes]:
    """Takes the juror's secrets, as they are now, out of a reply. Some services echo them in an error."""
    values = (os.environ.get(each or "", "").strip() for each in (juror.key_variable, *juror.headers_env.values()))
    # Of "Bearer TOKEN", the token alone may come back.
    secrets = {part for value in values for part in (value, value.rpartition(" ")[2]) if len(part) >= _SHORTEST_SECRET}
    if not secrets:
        return lambda raw: raw
    pattern = re.compile("|".join(map(_any_spelling, sorted(secrets, key=len, reverse=True))).encode())
    return lambda raw: pattern.sub(b"[key redacted]", raw)


def _any_spelling(secret: str) -> str:
    """As JSON may write it, with any of its characters escaped."""
    spellings = (rf"(?:\\*{re.escape(char)}|\\+u(?i:{ord(char):04x}))" for char in secret[1:])
    return re.escape(secret[0]) + "".join(spellings)
