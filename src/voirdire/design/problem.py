"""A problem that was found in a design, and how it comes by its disposition."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from voirdire.design.model import Disposition

BLOCKING, WARNING = "blocking", "warning"
CRITIC = "critic"
ROWS_MOVED, REGROUPED, RELABELLED, ROWS_REVERTED, REORDERED = OF_KNOWN_ROWS = (
    "rows-moved",
    "regrouped",
    "relabelled",
    "rows-reverted",
    "reordered",
)
UNSAMPLED_ROWS, STALE_LABELS, CHANGED_SINCE_LABELS = OF_KNOWN_LABELS = (
    "unsampled-rows",
    "stale-labels",
    "changed-since-labels",
)
LOST_COLUMN, NEW_GROUP = OF_A_NEW_TABLE = ("lost-column", "new-group")
UNLISTED_LABELS, TWO_SCALES = "unlisted-labels", "two-scales"
ON_THE_FIRST_SCREEN = (*OF_KNOWN_ROWS, *OF_KNOWN_LABELS, *OF_A_NEW_TABLE, UNLISTED_LABELS, TWO_SCALES)


@dataclass(frozen=True)
class Problem:
    """One thing that the audit or a critic holds against a design."""

    DERIVED: ClassVar = ("id", "blocks")

    code: str
    severity: str
    subject: str
    message: str
    mend: str
    figure: str | None = None
    disposition: Disposition | None = None

    @property
    def id(self) -> str:
        return f"{self.code}:{self.subject}"

    @property
    def blocks(self) -> bool:
        """A problem that the audit still finds has not been mended, whatever its disposition says."""
        answered = self.disposition is not None and (self.disposition.decision != "implemented" or self.code == CRITIC)
        return self.severity == BLOCKING and not answered

    def disposed(self, own: Mapping[str, Disposition], standing: Mapping[str, Disposition]) -> "Problem":
        """With the design's or the workspace's answer to it. A critic's findings are answered one by one."""
        by_code = None if self.code == CRITIC else own.get(self.code) or standing.get(self.code)
        return replace(self, disposition=own.get(self.id) or by_code)
