"""Looking into JSON that someone else wrote, and that may have any shape."""

from typing import Any


def dig(body: Any, *path: str | int) -> Any:
    """The value at a path, or None where any part of it is left out."""
    try:
        for step in path:
            body = body[step]
    except (LookupError, TypeError):
        return None
    return body


def printable(value: object) -> str | None:
    """A string, without the lone surrogates that JSON allows and no file can hold."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else None
