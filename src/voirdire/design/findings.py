"""Findings, and the claims, gates, readings and predictions that are built on them."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from voirdire.design.base import REQUIRED, Chance, Count, Names, Positive, Table, Where, added_key, key, one_or_more

Overrides = Annotated[list[Where], one_or_more(Where)]
Number = Annotated[Decimal, Field(ge=-(10**9), le=10**9, decimal_places=9)]


class BaseFinding(Table):
    """Keys that every finding has."""

    about: str = key("", "What it says if it holds.")
    arm: Names = key([], "The arms whose votes it reads. Default: all.")
    where: Where = key({}, "Narrows those votes by factor or field.")
    missing: Literal["bound", "exclude"] = key("bound", "Whether void votes are filled in every way, or left out.")
    needs: Names = key([], "Stages that must be complete, beyond those of its own votes.")
    by: Annotated[list[Names], one_or_more(Names)] = key(
        [["juror"]], "Factors, or lists of them, by which it is also broken down."
    )
    descriptive: bool = key(False, "It reports its figures and decides nothing.")
    addendum: bool = key(False, "It may read an addendum's votes, and is UNREGISTERED.")

    @property
    def needs_evidence(self) -> bool:
        """Whether it is a test, whose failing shows nothing but a lack of evidence."""
        return getattr(self, "alpha", None) is not None

    @property
    def stops_early(self) -> bool:
        return getattr(self, "looks", 1) > 1

    def changes(self) -> list[tuple[str, Where]]:
        """Each change to its selection that gives something to compare with, and the key that asks for it."""
        versus, minus = getattr(self, "versus", None), getattr(self, "minus", [])
        return ([("versus", versus)] if versus else []) + [("minus", where) for where in minus]


class VoteFinding(BaseFinding):
    sense: str | None = key(None, "The sense on which the higher score is the vote. Default: the preference.")


class Directed(VoteFinding):
    toward: Literal["text", "expected", "first"] = key("text", "What a vote of +1 is for.")


class Tested(Directed):
    alpha: Chance = key(Decimal("0.05"), "It holds if p is at most this.", gt=0, lt=1)


class CountRule(Directed):
    """A rule on the numbers of units for and against."""

    test: Literal["count"] = key(REQUIRED, "The kind.")
    min_for: Count = key(0, "The fewest units at +1.")
    max_for: Count | None = key(None, "The most units at +1.")
    min_against: Count = key(0, "The fewest units at -1.")
    max_against: Count | None = key(None, "The most units at -1.")
    unanimous_jurors: Count = key(0, "The fewest jurors who are at +1 on all their units.")
    either: bool = key(False, "It also holds in the mirror image.")
    family: str | None = key(None, "Count rules whose family-wise null rate is reported.")


class Compared(Tested):
    direction: Literal["greater", "less", "either"] = key("greater", "The direction in which it holds.")
    level: Literal["unit", "vote"] = key("unit", "What one observation is.")
    minus: Overrides = key([], "A contrast: the same cells, with these factors changed, are subtracted.")
    family: str | None = key(None, "Tests that Holm's correction joins.")


class SignTest(Compared):
    """The exact sign-flip test on cluster means, or the sign test on their signs."""

    test: Literal["sign-flip", "sign"] = key(REQUIRED, "The kind.")
    cluster: str = key("cluster", "The factor whose levels are independent, or `cell` for each observation.")
    looks: Positive = added_key(
        1, "Above 1, it buys its calls in so many waves, and stops when the answer is known.", le=50
    )

    @model_validator(mode="after")
    def _looks_stand_alone(self) -> Self:
        if self.looks > 1 and (self.family or self.cluster == "cell"):
            raise ValueError(
                'looks goes with neither family nor cluster = "cell". In place of a family, share out alpha'
            )
        return self


class PermutationTest(Compared):
    """The exact two-sample permutation test."""

    test: Literal["permutation"] = key(REQUIRED, "The kind.")
    versus: Where = key(REQUIRED, "The second group: the same selection with these factors changed.")


class MarginTest(Tested):
    """Evidence that P(+1) - P(-1) lies within a margin, or above its negative. Too little evidence never holds."""

    test: Literal["equivalence", "not-worse"] = key(REQUIRED, "The kind.")
    margin: Chance = key(REQUIRED, "The margin.", gt=0, lt=1, decimal_places=3)
    minus: Overrides = key([], "A contrast between the shares of units at +1.", max_length=1)
    order: Literal["net", "score"] = added_key(
        "net", "How outcomes are ordered. `score` needs far fewer rows, and respects clusters."
    )
    splits: Literal["lose", "half"] = added_key(
        "lose", "What a split is worth in a contrast. With `half`, a unit at -1 costs twice as much."
    )

    @model_validator(mode="after")
    def _halves_need_a_contrast(self) -> Self:
        if self.splits == "half" and not (self.minus and self.order == "score"):
            raise ValueError('splits = "half" needs minus, and order = "score"')
        return self


class DoseLadder(Tested):
    """The lowest dose detected: sign-flip tests on the arms in `arm`, highest dose first, until one fails."""

    test: Literal["dose"] = key(REQUIRED, "The kind.")


class Ranking(Tested):
    """Two-sided sign-flip tests between candidates, under Holm. It holds if one candidate beats every other."""

    test: Literal["ranking"] = key(REQUIRED, "The kind.")
    toward: Literal["text"] = key("text", "A vote is for a candidate, and for nothing else.")
    winner: Literal["holm", "each"] = added_key(
        "holm", "`each` names one that beats each of the other K - 1 at a one-sided alpha / K, which is stronger."
    )
    looks: Positive = added_key(
        1,
        "Above 1, it asks the leader's pairs first, in so many waves, and tests only for a winner as `each` does.",
        le=50,
    )


class Band(BaseFinding):
    min: Number | None = key(None, "The value must be at least this.")
    above: Number | None = key(None, "The value must be more than this.")
    max: Number | None = key(None, "The value must be at most this.")
    below: Number | None = key(None, "The value must be less than this.")

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.descriptive and (self.min, self.above, self.max, self.below) == (None,) * 4:
            raise ValueError("give min, above, max or below, or else descriptive = true")
        lows, highs = (
            [each for each in ends if each is not None] for ends in ((self.min, self.above), (self.max, self.below))
        )
        if lows and highs and max(lows) > min(highs):
            raise ValueError("no value can lie in this band, as its lower end is above its upper end")
        return self


class Rate(Band, VoteFinding):
    """A share of votes, held against a band."""

    test: Literal["rate"] = key(REQUIRED, "The kind.")
    of: Literal["text", "rival", "none", "first", "correct", "void", "consistent", "repeated", "pass", "score"] = key(
        REQUIRED, "What is counted. `pass` and `score`, the mean, are for single judgments."
    )
    ties: Literal["count", "drop"] = key("count", "Whether N stays in the denominator of `text`, `rival` or `first`.")
    level: Literal["vote", "unit"] = added_key(
        "vote", "With `unit`, the share of units at +1 (`text`), -1 (`rival`) or 0 (`none`)."
    )
    alpha: Chance | None = added_key(
        None, "If given, it holds only if a test by clusters at this level shows each limit to be met.", gt=0, lt=1
    )

    @model_validator(mode="after")
    def _counts_what_a_unit_has(self) -> Self:
        if self.level == "unit" and self.of not in ("text", "rival", "none"):
            raise ValueError('level = "unit" goes with of = "text", "rival" or "none"')
        return self


class Decided(Band, VoteFinding):
    """The number of items on which the text takes more votes than the rival in both orders."""

    test: Literal["decided"] = key(REQUIRED, "The kind.")


class Drop(Band):
    """The mean of the text's score less the rival's, on one sense."""

    test: Literal["drop"] = key(REQUIRED, "The kind.")
    sense: str = key(REQUIRED, "The sense.")
    less_mean_of: Names = key([], "Senses whose mean drop is subtracted.")
    less_largest_of: Names = key([], "Or senses whose largest drop is subtracted.")
    versus: Where | None = key(None, "Or the same selection with these factors changed, whose drop is subtracted.")

    @model_validator(mode="after")
    def _one_baseline(self) -> Self:
        if sum(map(bool, (self.less_mean_of, self.less_largest_of, self.versus))) > 1:
            raise ValueError("give at most one of less_mean_of, less_largest_of and versus")
        if self.sense in self.less_mean_of + self.less_largest_of:
            raise ValueError("a sense cannot be part of its own baseline")
        return self


class ScaleUse(BaseFinding):
    """Whether the scores, pooled over senses and passages, use the scale."""

    test: Literal["scale"] = key(REQUIRED, "The kind.")
    min_sd: Number = key(Decimal(0), "The least population standard deviation.", ge=0)
    min_distinct: Count = key(0, "The fewest distinct scores.")


class PeopleAgree(BaseFinding):
    """Evidence that jurors go with people's labels more than any judge could who ignored the texts."""

    test: Literal["agreement"] = key(REQUIRED, "The kind.")
    alpha: Chance = key(Decimal("0.05"), "It holds if p is at most this.", gt=0, lt=1)


class CorrectedRate(Band):
    """The share of all rows that people would pass or prefer, from a sample of labels.

    It holds if its interval is in the band.
    """

    test: Literal["corrected"] = key(REQUIRED, "The kind.")

    @property
    def needs_evidence(self) -> bool:
        return True


Finding = Annotated[
    CountRule
    | SignTest
    | PermutationTest
    | MarginTest
    | DoseLadder
    | Ranking
    | Rate
    | Decided
    | Drop
    | ScaleUse
    | PeopleAgree
    | CorrectedRate,
    Field(discriminator="test"),
]


class Logic(Table):
    all: Names = key([], "Findings or claims that must all hold.")
    any: Names = key([], "Findings or claims of which one must hold.")
    none: Names = key([], "Findings or claims that must all fail.")

    @property
    def names(self) -> list[str]:
        return self.all + self.any + self.none

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.names:
            raise ValueError("give all, any or none")
        return self


class Claim(Logic):
    """Findings and other claims, joined in three-valued logic."""

    text: str = key("", "What it says.")
    scope: str = key("", "The conditions under which it is made, printed wherever it is.")


class Reading(Logic):
    """The sentence that is registered for an outcome."""

    text: str = key(REQUIRED, "The sentence.")
    topic: str = key("outcome", "Each reachable outcome must have exactly one reading on each topic.")


class Prediction(Logic):
    """What the author expects."""

    text: str = key(REQUIRED, "The prediction.")
    basis: str = key("", "Why it is expected.")
    given: Names = added_key([], "Its premise: findings or claims without which it is untested.")


class Gate(Table):
    """A consequence that follows unless a finding or claim holds."""

    requires: str = key(REQUIRED, "The finding or claim.")
    otherwise: Literal["stop", "void", "withhold", "label"] = key(REQUIRED, "The consequence.")
    figures: Names = key([], "What is withheld or labelled: findings, claims, or `arms.NAME`.")
    text: str = key("", "What to say if it fails. This is the label.")
    if_undetermined: Literal["fail", "pass"] = key("fail", "What void votes that leave it open amount to.")

    @model_validator(mode="after")
    def _names_its_figures(self) -> Self:
        if bool(self.figures) != (self.otherwise in ("withhold", "label")):
            raise ValueError("figures goes with withhold and label, and they need it")
        return self


class Sensitivity(Table):
    """The whole analysis again, without some of the votes."""

    without: Where = key(REQUIRED, "The votes to leave out.", min_length=1)


class Card(Table):
    """Findings that are decided for each juror alone, and make up its card."""

    wants: Names = key([], "Findings that hold for a sound juror.")
    fears: Names = key([], "Findings that hold for a flawed juror.")
    shows: Names = key([], "Findings whose figures are only shown.")
