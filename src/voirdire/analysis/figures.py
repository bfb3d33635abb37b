"""The figures of each kind of finding. `docs/formats.md` defines every one."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from voirdire.exact import is_rounded
from voirdire.serial import inline, optional, stored_as, unwritten
from voirdire.stats.intervals import Interval


@dataclass(frozen=True, kw_only=True)
class UnitCounts:
    """Units by their score."""

    in_favour: int = stored_as("for")
    against: int
    split: int
    incomplete: int

    @classmethod
    def of(cls, known: Sequence[int], units: int) -> "UnitCounts":
        plus, minus, split = known.count(1), known.count(-1), known.count(0)
        return cls(in_favour=plus, against=minus, split=split, incomplete=units - len(known))


@dataclass(frozen=True)
class CountRuleFigures:
    units: UnitCounts
    interval: Interval


@dataclass(frozen=True)
class CountRuleChances:
    """The chance that a rule holds by luck, and its power by the chance that a unit is in favour."""

    null: Fraction
    null_clustered: Fraction | None
    power: dict[str, Fraction]


@dataclass(frozen=True)
class PValue:
    """The largest and the smallest p that the void votes allow."""

    DERIVED: ClassVar = ("p_decimal",)

    p: Fraction
    p_smallest: Fraction

    @property
    def p_decimal(self) -> float:
        return float(self.p)

    @property
    def rounded_up(self) -> bool:
        return is_rounded(self.p)


@dataclass(frozen=True)
class SignTestFigures(PValue):
    p_two_sided: Fraction
    positive: int
    negative: int
    ties: int
    incomplete: int
    unpaired: int
    effect: Fraction | None
    effect_interval: Interval | None
    lead: int = unwritten()
    """The side that is ahead as the test weighs the clusters: 1, 0 or -1. The counts or `effect` may disagree."""

    def brief(self) -> "BriefTest":
        return BriefTest(self.p, self.positive, self.negative, self.ties, self.effect, self.effect_interval, self.lead)


@dataclass(frozen=True)
class ContrastChecks:
    """What could explain a contrast other than a change of mind: one order, a drift to slot A, or more ties."""

    p_clustered: Fraction
    first_slot_change: Fraction | None
    none_change: Fraction | None
    effect_in_order: dict[str, Fraction | None]


@dataclass(frozen=True)
class PermutationTestFigures(PValue):
    effect: Fraction | None
    sizes: tuple[int, int]


@dataclass(frozen=True)
class MarginTestFigures(PValue):
    positive: int
    negative: int
    ties: int
    incomplete: int
    effect: Fraction | None
    effect_interval: Interval | None
    sides: tuple[UnitCounts, UnitCounts] | None = optional()
    """In a contrast, the units of each of its two sides."""
    exact: bool | None = optional()
    """False if a p-value is a bound that was rounded up."""

    @property
    def rounded_up(self) -> bool:
        return self.exact is False or super().rounded_up


@dataclass(frozen=True)
class BriefTest:
    """One of a series of sign-flip tests."""

    p: Fraction
    positive: int
    negative: int
    ties: int
    effect: Fraction | None
    effect_interval: Interval | None
    lead: int = unwritten()


@dataclass(frozen=True)
class DoseLadderFigures:
    lowest: str | None
    doses: dict[str, BriefTest]


@dataclass(frozen=True, kw_only=True)
class RankedPair:
    text: str
    rival: str
    test: BriefTest = inline()
    p_adjusted: Fraction


@dataclass(frozen=True)
class RankingFigures:
    winner: str | None
    unseparated: list[str]
    pairs: list[RankedPair]


@dataclass(frozen=True, kw_only=True)
class SequentialFigures:
    """Where a test with several looks stopped. It has no ordinary p."""

    look: int
    looks: int
    clusters: int
    planned_clusters: int
    alpha_spent: Fraction
    saved_calls: int
    positive: int
    negative: int
    ties: int
    effect: Fraction | None
    effect_interval: Interval
    lead: int = unwritten()


@dataclass(frozen=True)
class PairAsked:
    text: str
    rival: str
    clusters: int
    effect: Fraction | None
    effect_interval: Interval
    better: str | None


@dataclass(frozen=True)
class LeaderFigures:
    """A ranking that asked its leader's pairs first. `unseparated` are those whom nobody was shown to beat."""

    winner: str | None
    unseparated: list[str]
    pairs: list[PairAsked]
    saved_calls: int


@dataclass(frozen=True)
class BandedValue:
    """A value on the known votes, and the least and the most that it is with the void ones filled in."""

    value: Fraction | None
    low: Fraction | None
    high: Fraction | None


@dataclass(frozen=True)
class ConsistencyByChance:
    chance: Fraction
    p_chance: Fraction | None


@dataclass(frozen=True)
class RateFigures(BandedValue):
    count: int
    of: int
    interval: Interval
    by_chance: ConsistencyByChance | None = inline()
    bounds: Interval | None = optional()
    """The least and the most that the finding's own test leaves possible."""
    approximate: bool | None = optional()
    """True if the interval takes votes to be independent that are not."""


@dataclass(frozen=True)
class MeanScoreFigures(BandedValue):
    of: int
    interval: Interval
    bounds: Interval | None = optional()


@dataclass(frozen=True)
class AgreementFigures(PValue):
    """`balanced` is the mean share right in the people's two classes. Ignoring the texts gives a half."""

    sizes: tuple[int, int]
    balanced: Fraction | None


@dataclass(frozen=True)
class LabelsAlone:
    estimate: Fraction | None
    low: Fraction
    high: Fraction


@dataclass(frozen=True)
class CorrectedFigures:
    rows: int
    labelled: int
    missing: int
    raw: Fraction
    estimate: Fraction | None
    low: Fraction
    high: Fraction
    labels_alone: LabelsAlone
    strata: list[tuple[int, int, int]]
    """For the rows that the judge passes and for the rest: how many, how many are labelled, and how many people pass.
    """
    step: int
    """Above 1, the interval was sought in steps of so many rows, and widened to stay valid."""
    declared_random: bool
    answered: int = unwritten()
    """The rows on which a judge gave a usable answer. `raw` counts the rest as not passed."""

    @property
    def own_rate(self) -> Fraction | None:
        return self.raw * self.rows / self.answered if self.answered else None


@dataclass(frozen=True)
class DecidedFigures(BandedValue):
    rival: int
    of: int


@dataclass(frozen=True)
class DropFigures(BandedValue):
    pass


@dataclass(frozen=True)
class ScaleUseFigures:
    variance: Fraction | None
    sd: float | None
    distinct: int


Figures = (
    CountRuleFigures
    | SignTestFigures
    | PermutationTestFigures
    | MarginTestFigures
    | DoseLadderFigures
    | RankingFigures
    | SequentialFigures
    | LeaderFigures
    | RateFigures
    | MeanScoreFigures
    | AgreementFigures
    | CorrectedFigures
    | DecidedFigures
    | DropFigures
    | ScaleUseFigures
)
"""Those of a whole finding, or of one of its groups."""
Context = CountRuleChances | ContrastChecks
"""Those that stand beside a whole finding only."""
