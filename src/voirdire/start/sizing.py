"""How many of a table's rows a design needs, and what that many can show."""

from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from math import ceil, comb

from voirdire.start.survey import Survey, clusters, filled
from voirdire.stats import margin
from voirdire.stats.sizing import MAX_CLUSTERS, detectable_lead, fewest, sign_test_power

_POWER, _ALPHA, _FLAW_ALPHA = 0.8, 0.05, 0.01
# Planning assumes that one row in five is a tie, and asks to see a lead of this many rows in a hundred.
_DECIDED, _WANTED_LEAD, _GROSS_LEAD = 0.8, 0.2, 0.5
_Z_POWER = 0.84
FEWEST_ROWS = 8


def _rows_to_see(lead: float, alpha: float) -> int:
    plus, minus = (_DECIDED + lead) / 2, (_DECIDED - lead) / 2
    return fewest(lambda rows: sign_test_power(rows, plus, minus, alpha) >= _POWER, MAX_CLUSTERS) or MAX_CLUSTERS


class Sizing:
    def __init__(self, table: Survey, kind: str) -> None:
        self.table, self.kind, self.groups = table, kind, table.groups()

    @property
    def group_alpha(self) -> Decimal:
        return Decimal(int(_ALPHA / len(self.groups) * 10**4)).scaleb(-4).normalize()

    @property
    def _pair_alpha(self) -> float:
        """One-sided, at Holm's first step."""
        return _ALPHA / len(self.groups) / max(1, comb(len(self.table.candidates), 2)) / 2

    def wanted_rows(self) -> int:
        wanted = {
            "calibrate": _rows_to_see(_GROSS_LEAD, _FLAW_ALPHA),
            "rank": len(self.groups) * _rows_to_see(_WANTED_LEAD, self._pair_alpha),
            # A margin test takes its units to be independent, so it gets one row from each cluster.
            "replace": min(margin.MAX_UNITS // 2, clusters(self.table.lines)),
        }
        return min(len(self.table.lines), wanted[self.kind])

    def fewest_rows(self) -> int:
        to_reach = fewest(lambda rows: 0.5**rows <= self._pair_alpha, 100) or 100
        return len(self.groups) * (to_reach + 1) if self.kind == "rank" else 10 if self.kind == "calibrate" else 30

    def _smallest_group(self, rows: int) -> int:
        """The fewest independent rows on which two candidates of a group will meet."""
        pairs = list(combinations(self.table.candidates, 2))
        met = [both for lines in self.groups.values() for pair in pairs if (both := filled(lines, pair, 2))]
        return min(min(clusters(lines), len(lines) * rows // len(self.table.lines)) for lines in met)

    def detectable(self, rows: int) -> float | None:
        if self.kind == "replace":
            return float(self.margin(rows))
        if self.kind == "rank":
            return detectable_lead(self._smallest_group(rows), _DECIDED, self._pair_alpha, _POWER)
        return detectable_lead(min(rows, clusters(self.table.lines)), _DECIDED, _ALPHA, _POWER)

    def margin(self, rows: int) -> Decimal:
        """The narrowest margin, in twentieths, that equal jurors who differ on a third of rows would usually clear."""
        shortfall = ceil(_Z_POWER * (rows / 3) ** 0.5)
        margins = (Decimal(twentieths) / 20 for twentieths in range(1, 19))
        cleared = (each for each in margins if margin.below_margin(rows, shortfall, Fraction(each))[0] <= _ALPHA)
        return next(cleared, Decimal("0.95"))

    def calibration_rows(self, rows: int) -> int:
        """For each group of a ranking."""
        return min(_rows_to_see(_GROSS_LEAD, _ALPHA), max(FEWEST_ROWS, self._smallest_group(rows) // 2))
