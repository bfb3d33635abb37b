"""A problem, and how it comes by its disposition."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from voirdire.design.model import Disposition
from voirdire.exact import Json

BLOCKING, WARNING = "blocking", "warning"
CRITIC = "critic"


@dataclass(frozen=True)
class Problem:
    code: str
    severity: str
    subject: str
    message: str
    mend: str
    figure: str | None = None

    @property
    def id(self) -> str:
        return f"{self.code}:{self.subject}"

    def to_json(self, own: Mapping[str, Disposition], standing: Mapping[str, Disposition]) -> Json:
        """A critic's findings are answered one by one. A problem that is still found has not been mended."""
        by_code = None if self.code == CRITIC else own.get(self.code) or standing.get(self.code)
        disposition = own.get(self.id) or by_code
        answered = disposition is not None and (disposition.decision != "implemented" or self.code == CRITIC)
        return {
            "id": self.id,
            **asdict(self),
            "disposition": disposition.model_dump() if disposition else None,
            "blocks": self.severity == BLOCKING and not answered,
        }
