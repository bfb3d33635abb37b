"""How dispatch shows its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

ProgressBar = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a stage's name and size, a context that gives the function to call as each call ends."""


def no_progress(stage: str, calls: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)
