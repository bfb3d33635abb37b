"""What dispatch needs of a juror."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from json.encoder import encode_basestring
from typing import Protocol

from voirdire.plan.plan import Call
from voirdire.plan.prompts import fill

PLAIN_ENVELOPE = '{"system":"{{system}}","user":"{{user}}"}'


class Delivery(Enum):
    REPLIED = auto()
    """There is a reply, which may yet prove unreadable."""
    BROKEN = auto()
    """The service failed, and may have billed."""
    REJECTED = auto()
    """The service will never take this one call, and billed nothing."""
    BUSY = auto()
    """Refused for now, and not billed."""
    UNSENT = auto()
    """No connection was made."""
    BARRED = auto()
    """No call to this juror can work until a person mends something."""


@dataclass(slots=True)
class Reply:
    delivery: Delivery = Delivery.REPLIED
    raw: bytes | None = None
    reason: str | None = None
    status: int | None = None
    retry_after: float | None = None
    billed: Decimal | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    provider: str | None = None
    model: str | None = None
    finish: str | None = None
    generation: str | None = None
    redacted: bool | None = None


class Seat(Protocol):
    def envelope(self, cap: int, replicate: int) -> str:
        """The request as JSON text, with placeholders where the prompt goes."""

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply: ...


def request_body(envelope: str, call: Call) -> bytes:
    """The record keeps the envelope and this body's hash, from which the verifier can tell what was sent."""
    known = call.values()
    if "{{user}}" in envelope:
        prompt = call.prompt.filled(known)
        parts = {"system": prompt.system, "user": prompt.user}
    else:
        parts = {name: known[name] for name in ("source", "a", "b")}
    return fill(envelope, {name: encode_basestring(text)[1:-1] for name, text in parts.items()}).encode()
