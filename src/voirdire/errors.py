"""The ways in which a step can end short. Each carries its exit status."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any


class VoirdireError(Exception):
    """An expected failure, with a message that is meant for the user."""

    exit_status = 1

    def __init__(self, message: str, results: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.results = results


class Refused(VoirdireError):
    """A check failed, or the design is not the frozen one."""


class BadInput(VoirdireError):
    """Bad usage, or a file that cannot be read as it stands."""

    exit_status = 2


class Unfinished(VoirdireError):
    """Not finished, and safe to run again."""

    exit_status = 3


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right ones."""
    names = list(known)
    by_folded = {each.casefold(): each for each in names}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[close[0]]}"?'
    if not names:
        return "None is declared."
    return f"Choose from: {', '.join(names[:15])}{', ...' if len(names) > 15 else ''}."
