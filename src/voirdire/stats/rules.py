"""Count rules on units scored +1, 0 or -1, and their exact chance under any law of the units."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from math import lcm
from typing import NamedTuple

MAX_UNITS = 200

Law = Mapping[int, Fraction]
"""The chance of each score of one unit."""
Firings = tuple[bool, ...]
"""Whether each rule of a panel fires."""


def law(plus: Fraction, minus: Fraction) -> Law:
    if min(plus, minus) < 0 or plus + minus > 1:
        raise ValueError(f"chances of {float(plus)} for and {float(minus)} against do not fit into 1")
    return {1: plus, 0: 1 - plus - minus, -1: minus}


TWO_COINS = law(Fraction(1, 4), Fraction(1, 4))
ONE_COIN = law(Fraction(1, 2), Fraction(1, 2))


class Tally(NamedTuple):
    """All that a rule reads. The last two are bit sets of jurors who have a unit that is not +1, and not -1."""

    plus: int = 0
    minus: int = 0
    not_all_plus: int = 0
    not_all_minus: int = 0


@dataclass(frozen=True)
class Rule:
    min_for: int = 0
    max_for: int | None = None
    min_against: int = 0
    max_against: int | None = None
    unanimous_jurors: int = 0
    either: bool = False

    def fires(self, tally: Tally, jurors: int) -> bool:
        return self._fires(tally.plus, tally.minus, jurors - tally.not_all_plus.bit_count()) or (
            self.either and self._fires(tally.minus, tally.plus, jurors - tally.not_all_minus.bit_count())
        )

    def _fires(self, plus: int, minus: int, unanimous: int) -> bool:
        return (
            self.min_for <= plus <= (plus if self.max_for is None else self.max_for)
            and self.min_against <= minus <= (minus if self.max_against is None else self.max_against)
            and unanimous >= self.unanimous_jurors
        )

    def saturation(self) -> tuple[int, int]:
        """The counts for and against beyond which the rule sees no difference."""
        plus = max(self.min_for, 0 if self.max_for is None else self.max_for + 1)
        minus = max(self.min_against, 0 if self.max_against is None else self.max_against + 1)
        return (max(plus, minus),) * 2 if self.either else (plus, minus)


class Panel:
    """Rules that read the same units. `owners` gives the juror of each unit, numbered from 0."""

    def __init__(self, rules: Sequence[Rule], owners: Sequence[int]) -> None:
        self.rules, self.owners = rules, owners
        self.jurors = len(set(owners))
        self._most_plus, self._most_minus = map(max, zip(*(rule.saturation() for rule in rules), strict=True))
        self._track_plus = any(rule.unanimous_jurors for rule in rules)
        self._track_minus = any(rule.unanimous_jurors and rule.either for rule in rules)

    def _add(self, tally: Tally, owner: int, score: int) -> Tally:
        return Tally(
            min(self._most_plus, tally.plus + (score == 1)),
            min(self._most_minus, tally.minus + (score == -1)),
            tally.not_all_plus | (self._track_plus and score != 1) << owner,
            tally.not_all_minus | (self._track_minus and score != -1) << owner,
        )

    def _firings(self, weights: Iterable[tuple[Tally, int]]) -> dict[Firings, Fraction]:
        summed: Counter[Firings] = Counter()
        for tally, weight in weights:
            summed[tuple(rule.fires(tally, self.jurors) for rule in self.rules)] += weight
        return {firings: Fraction(weight, summed.total()) for firings, weight in summed.items()}

    def chances(self, laws: Sequence[Law]) -> dict[Firings, Fraction]:
        """The chance of each possible combination of firings, for independent units."""
        weights = {Tally(): 1}
        for owner, unit in zip(self.owners, laws, strict=True):
            scale = lcm(*(chance.denominator for chance in unit.values()))
            steps = [(score, int(chance * scale)) for score, chance in unit.items() if chance]
            grown: defaultdict[Tally, int] = defaultdict(int)
            for tally, weight in weights.items():
                for score, factor in steps:
                    grown[self._add(tally, owner, score)] += weight * factor
            weights = grown
        return self._firings(weights.items())

    def possible(self, lows: Sequence[int], highs: Sequence[int]) -> set[Firings]:
        """The firings that some choice of each unit's score, between its low and its high, can give."""
        ranges = zip(lows, highs, strict=True)
        return set(self.chances([dict.fromkeys(range(low, high + 1), Fraction(1)) for low, high in ranges]))

    def firings(self, scores: Sequence[int]) -> Firings:
        """The firings on units whose scores are all known."""
        not_all_plus = sum({1 << owner for owner, score in zip(self.owners, scores, strict=True) if score != 1})
        not_all_minus = sum({1 << owner for owner, score in zip(self.owners, scores, strict=True) if score != -1})
        tally = Tally(scores.count(1), scores.count(-1), not_all_plus, not_all_minus)
        return tuple(rule.fires(tally, self.jurors) for rule in self.rules)

    def chances_with_taste(
        self, clusters: Sequence[object], votes: Sequence[int], correlation: Fraction
    ) -> dict[Firings, Fraction]:
        """As `chances`, for fair votes that correlate within a cluster. `votes` is 1 or 2 for each unit.

        A symmetric Beta taste for each cluster is a Polya urn: each vote makes the same vote likelier.
        """
        prior, gain = ((1 / correlation - 1) / 2).as_integer_ratio() if correlation else (1, 0)
        members: defaultdict[object, list[int]] = defaultdict(list)
        for unit, cluster in enumerate(clusters):
            members[cluster].append(unit)
        weights = {Tally(): 1}
        for units in members.values():
            urns = {(tally, 0, 0): weight for tally, weight in weights.items()}
            for unit in units:
                grown: defaultdict[tuple[Tally, int, int], int] = defaultdict(int)
                for (tally, heads, tails), weight in urns.items():
                    for score, won, factor in _draws(prior + gain * heads, prior + gain * tails, gain, votes[unit]):
                        if factor:
                            added = self._add(tally, self.owners[unit], score)
                            grown[added, heads + won, tails + votes[unit] - won] += weight * factor
                urns = grown
            weights = defaultdict(int)
            for (tally, _, _), weight in urns.items():
                weights[tally] += weight
        return self._firings(weights.items())


def _draws(heads: int, tails: int, gain: int, votes: int) -> list[tuple[int, int, int]]:
    """Each result of one unit drawn from an urn: its score, its votes for, and its weight."""
    if heads == tails == 0:
        return [(1, votes, 1), (-1, 0, 1)]
    if votes == 1:
        return [(1, 1, heads), (-1, 0, tails)]
    return [(1, 2, heads * (heads + gain)), (0, 1, 2 * heads * tails), (-1, 0, tails * (tails + gain))]


def firing(chances: Mapping[Firings, Fraction]) -> Fraction:
    """The chance that the only rule of a panel fires."""
    return chances.get((True,), Fraction(0))


def worst_size(rule: Rule, owners: Sequence[int]) -> Fraction:
    """The largest chance of firing over all independent, symmetric units.

    The chance is linear in each unit's split rate, so it peaks where every unit always splits or never does.
    """
    sizes = [owners.count(owner) for owner in sorted(set(owners))] if rule.unanimous_jurors else [len(owners)]
    choices: list[list[int]] = [[]]
    for size, jurors in Counter(sizes).items():
        picks = list(combinations_with_replacement(range(size + 1), jurors))
        choices = [[*choice, *pick] for choice in choices for pick in picks]
    # Jurors of one size are interchangeable, so each choice is laid out size by size.
    laid_out = list(Counter(sizes).elements())
    panel = Panel([rule], [owner for owner, size in enumerate(laid_out) for _ in range(size)])
    always_split = law(Fraction(0), Fraction(0))

    def laws(choice: list[int]) -> list[Law]:
        decided = zip(choice, laid_out, strict=True)
        return [ONE_COIN if unit < count else always_split for count, size in decided for unit in range(size)]

    return max(firing(panel.chances(laws(choice))) for choice in choices)
