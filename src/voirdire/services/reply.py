"""What came of one attempt, as its sender saw it."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto


class Delivery(Enum):
    """How far a request got."""

    REPLIED = auto()
    """There is a reply, which may yet prove unreadable."""
    BROKEN = auto()
    """The service failed, and may have billed."""
    REJECTED = auto()
    """Refused, and not billed. Whether that is about this call or the juror shows in how other calls fare."""
    BUSY = auto()
    """Refused for now, and not billed."""
    UNSENT = auto()
    """No connection was made."""
    BARRED = auto()
    """No call to this juror can work until a person mends something."""


@dataclass(slots=True)
class Reply:
    """The raw bytes that came back, if any, and what they tell of the attempt's fate and cost."""

    delivery: Delivery = Delivery.REPLIED
    raw: bytes | None = None
    reason: str | None = None
    status: int | None = None
    retry_after: float | None = None
    billed: Decimal | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    surcharge: str | None = None
    """What it was served with that costs more than its price."""
    mend: str | None = None
    provider: str | None = None
    model: str | None = None
    finish: str | None = None
    generation: str | None = None
    redacted: bool | None = None
