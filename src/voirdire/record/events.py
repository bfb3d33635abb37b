"""Each kind of event in the record. `docs/formats.md` says what their keys mean."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal, get_args

from voirdire.exact import Json
from voirdire.serial import from_json, optional, stored_as

State = Literal["answered", "failed", "unbilled", "lost", "open"]
STATES: tuple[State, ...] = get_args(State)
ANSWERED, FAILED, UNBILLED, LOST, OPEN = STATES


VOTE, WITNESS = "vote", "witness"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(kw_only=True)
class Event:
    """Something that happened. `seq` and `hash` are its place in the chain, which it gets when it is read back."""

    kind: str
    time: str = field(default_factory=now)
    seq: int | None = optional()
    hash: str | None = optional()


@dataclass(kw_only=True)
class Sealed(Event):
    kind: str = "sealed"
    files: dict[str, str]
    absent: list[str]
    note: str
    answers_existed: bool
    voirdire: str
    commit: str | None


@dataclass(frozen=True)
class Criticism:
    """One finding of a critic."""

    number: int
    severity: str | None
    problem: str
    mend: str | None


@dataclass(kw_only=True)
class Critiqued(Event):
    kind: str = "critiqued"
    critic: str
    call: str
    assessment: str = stored_as("verdict")
    findings: list[Criticism]
    answers_existed: bool


@dataclass(kw_only=True)
class Registered(Event):
    kind: str = "registered"
    version: int
    manifest: str
    parts: dict[str, str]
    changed: list[str]
    reason: str | None
    diff: list[str]
    answers_existed: bool
    changed_since_sealed: list[str]
    voirdire: str
    commit: str | None
    revisions: dict[str, str] | None = optional()

    @property
    def signature(self) -> str:
        """The event's hash covers the manifest, every stored file and all that was sealed before."""
        assert self.hash, "only an event that is in the record has a signature"
        return f"voirdire|version:{self.version}|frozen:{self.time[:19]}Z|{self.hash[:32]}"


@dataclass(kw_only=True)
class Adopted(Event):
    kind: str = "adopted"
    attempt: str
    call: str
    juror: str
    stage: str
    origin: str
    state: State
    reply: str | None = optional()
    reason: str | None = optional()
    batch: str | None = optional()
    provider: str | None = optional()
    model: str | None = optional()
    strict: bool | None = optional()


@dataclass(kw_only=True)
class Reserved(Event):
    kind: str = "reserved"
    hold: str
    stages: dict[str, Decimal]


@dataclass(kw_only=True)
class Deferred(Event):
    kind: str = "deferred"
    stages: list[str]
    needs_usd: Decimal
    limit: Literal["ceiling", "day"]
    left_usd: Decimal
    ceiling_needed_usd: Decimal | None = optional()
    cap_usd: Decimal | None = optional()


@dataclass(kw_only=True)
class Issued(Event):
    kind: str = "issued"
    attempt: str
    call: str
    purpose: str
    juror: str
    stage: str
    cap: int
    worst: Decimal
    envelope: str | None
    request: str | None
    batch: str | None = optional()


@dataclass(kw_only=True)
class Settled(Event):
    kind: str = "settled"
    attempt: str
    state: State
    usd: Decimal
    basis: str
    final: bool | None = optional()
    excused: bool | None = optional()
    reply: str | None = optional()
    reason: str | None = optional()
    status: int | None = optional()
    provider: str | None = optional()
    model: str | None = optional()
    finish: str | None = optional()
    input_tokens: int | None = optional()
    output_tokens: int | None = optional()
    generation: str | None = optional()
    redacted: bool | None = optional()
    seconds: float | None = optional()
    strict: bool | None = optional()
    revisable: bool | None = optional()


@dataclass(kw_only=True)
class Revised(Event):
    kind: str = "revised"
    attempt: str
    reply: str
    seconds: float | None = optional()


@dataclass(kw_only=True)
class Finished(Event):
    kind: str = "finished"
    juror: str
    by: Literal["juror", "organiser", "condition", "results"]


@dataclass(kw_only=True)
class Submitted(Event):
    kind: str = "submitted"
    batch: str
    id: str | None


@dataclass(kw_only=True)
class Outage(Event):
    kind: str = "outage"
    juror: str
    attempts: list[str]


@dataclass(kw_only=True)
class Blamed(Event):
    kind: str = "blamed"
    attempts: list[str]


@dataclass(kw_only=True)
class Breached(Event):
    kind: str = "breached"
    juror: str
    terms: str
    message: str


@dataclass(kw_only=True)
class Capped(Event):
    kind: str = "capped"
    caps: dict[str, int]


@dataclass(kw_only=True)
class KeyAudited(Event):
    kind: str = "audited"
    key: str
    key_usage_usd: Decimal
    ledger_usd: Decimal


@dataclass(frozen=True)
class Failure:
    """A value that did not reproduce. The empty path stands for all the results."""

    path: list[str | int]
    message: str


@dataclass(kw_only=True)
class Withdrawn(Event):
    kind: str = "withdrawn"
    values: list[Failure]


@dataclass(kw_only=True)
class Reanalysed(Event):
    kind: str = "reanalysed"
    reason: str


_BY_KIND = {vars(each)["kind"]: each for each in Event.__subclasses__()}


def read_event(body: Json) -> Event:
    return from_json(_BY_KIND[body["kind"]], body)
