"""What the verifier says of an experiment's results."""

from dataclasses import dataclass

from voirdire.record.events import Failure


@dataclass(frozen=True)
class Unchecked:
    """A value that it does not recompute."""

    path: list[str | int]
    reason: str


@dataclass(frozen=True)
class Verification:
    verified: bool
    checked: int
    failures: list[Failure]
    unverified: list[Unchecked]
    notes: list[str]
