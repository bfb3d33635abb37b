"""How many of a table's rows a design needs, and what that many can show."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from math import sqrt

from voirdire.start.survey import Survey, cluster_sizes, clusters, filled
from voirdire.stats import margin
from voirdire.stats.bounded import GroupedShare, is_shown_above
from voirdire.stats.sizing import MAX_CLUSTERS, detectable_lead, fewest, planned_power, planned_unit, sign_test_power

POWER, _ALPHA = 0.8, 0.05
# Planning asks to see a lead of this many rows in a hundred.
_WANTED_LEAD, _GROSS_LEAD = 0.2, 0.5
# For planted errors it assumes that one row in five is a tie, and for two judges that they differ on one row in five.
_DECIDED, _DISCORDANT = 0.8, 0.2
_Z_POWER = 0.84
CARD_ROWS, FEWEST_ROWS = 32, 8
# A design with ten looks has the power of a fixed one if it may go on for this much longer.
ROWS_FOR_LOOKS = 1.2
USUAL_MARGIN = Decimal("0.1")
_MOST_ROWS_FOR_A_MARGIN = 500


@dataclass(frozen=True)
class Reach:
    """A lead, as a share of rows, and the chance of showing it."""

    lead: float
    chance: float


class Sizing:
    """For one table and one question."""

    def __init__(self, table: Survey, kind: str, order_blind: Sequence[bool], single: bool) -> None:
        """`order_blind` has an entry for each juror."""
        self.table, self.kind, self.groups, self.order_blind = table, kind, table.groups(), order_blind
        self.single = single

    @property
    def group_alpha(self) -> Decimal:
        return Decimal(int(_ALPHA / len(self.groups) * 10**4)).scaleb(-4).normalize()

    @property
    def _pair_alpha(self) -> float:
        return float(self.group_alpha) / len(self.table.candidates)

    def _lone_chance(self, rows: int, lead: float) -> float:
        """Of naming the winner, for one juror and one row a cluster."""
        law = planned_unit(lead, order_blind=all(self.order_blind))
        return sign_test_power(rows, law[1], law[-1], self._pair_alpha) ** (len(self.table.candidates) - 1)

    def wanted_rows(self) -> int:
        lines = self.table.lines
        if self.kind == "rank":
            each = fewest(lambda rows: self._lone_chance(rows, _WANTED_LEAD) >= POWER, MAX_CLUSTERS) or MAX_CLUSTERS
            return min(len(lines), len(self.groups) * each)
        if self.kind == "replace":
            return len(lines) if clusters(lines) < len(lines) else min(len(lines), _MOST_ROWS_FOR_A_MARGIN)
        if self.kind in ("rate", "regress"):
            return len(lines)
        if self.kind == "agree":
            return min(len(lines), _MOST_ROWS_FOR_A_MARGIN)
        # One text costs half the calls of a pair.
        return min(len(lines), 2 * CARD_ROWS if self.single else CARD_ROWS)

    def fewest_rows(self) -> int:
        to_reach = fewest(lambda rows: 0.5**rows <= self._pair_alpha, 100) or 100
        return len(self.groups) * (to_reach + 1) if self.kind == "rank" else 10 if self.kind == "calibrate" else 30

    def smallest_group(self, rows: int) -> tuple[int, int]:
        """The fewest clusters in which two candidates of a group will meet, and their rows."""
        pairs = list(combinations(self.table.candidates, 2))
        met = [both for lines in self.groups.values() for pair in pairs if (both := filled(lines, pair, 2))]
        drawn = ((clusters(lines), len(lines) * rows // len(self.table.lines)) for lines in met)
        return min((min(independent, used), used) for independent, used in drawn)

    def ranking_reach(self, rows: int) -> Reach | None:
        """The smallest lead over every other candidate at which the winner is usually named."""
        independent, used = self.smallest_group(rows)
        leads = [hundredths / 100 for hundredths in range(1, 100)]
        at = bisect_left(leads, True, key=lambda lead: self._lone_chance(independent, lead) >= POWER)
        if at == len(leads):
            return None
        units = list(self.order_blind) * round(used / independent)
        if len(units) == 1:
            return Reach(leads[at], self._lone_chance(independent, leads[at]))
        pair = planned_power(independent, leads[at], units, self._pair_alpha)
        return Reach(leads[at], pair ** (len(self.table.candidates) - 1))

    def detectable(self, rows: int) -> float | None:
        """The smallest lead for the intact text that a test of planted errors usually shows."""
        return detectable_lead(min(rows, clusters(self.table.lines)), _DECIDED, _ALPHA, POWER)

    def clears(self, rows: int, wanted: Decimal) -> bool:
        """Whether two equally good judges would usually be shown to lie within this margin."""
        independent, limit = min(rows, clusters(self.table.lines)), Fraction(wanted)
        shortfall = round(_Z_POWER * sqrt(_DISCORDANT * rows))
        if independent == rows:
            wins = max(0, round((_DISCORDANT * rows - shortfall) / 2))
            return margin.above_margin(rows, wins, wins + shortfall, limit)[0] <= _ALPHA
        sizes = (
            cluster_sizes(self.table.lines) if rows == len(self.table.lines) else [rows // independent] * independent
        )
        share = GroupedShare.of((((rows - shortfall) * size, 2 * rows * size) for size in sizes), 2 * rows * max(sizes))
        return is_shown_above(share, (1 - limit) / 2, Fraction(str(_ALPHA)))

    def margin(self, rows: int) -> Decimal:
        """The usual margin or, if the rows cannot support it, the narrowest twentieth that they can."""
        margins = (USUAL_MARGIN + Decimal(twentieths) / 20 for twentieths in range(17))
        return next((each for each in margins if self.clears(rows, each)), Decimal("0.95")).normalize()

    def calibration_rows(self, rows: int) -> int:
        """For each group of a ranking."""
        plus, minus = (_DECIDED + _GROSS_LEAD) / 2, (_DECIDED - _GROSS_LEAD) / 2
        enough = fewest(lambda size: sign_test_power(size, plus, minus, _ALPHA) >= POWER, MAX_CLUSTERS) or MAX_CLUSTERS
        return min(enough, max(FEWEST_ROWS, self.smallest_group(rows)[0] // 2))
