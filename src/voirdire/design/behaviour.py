"""The planted behaviour of a simulated juror or jury."""

from decimal import Decimal

from voirdire.design.base import Chance, Names, Table, Where, added_key, key


class Pull(Table):
    """A planted lean on some of the calls."""

    where: Where = key({}, "The calls on which it acts.")
    toward: str = key("text", "`text`, `rival`, `first` or a candidate's name.")
    rate: Chance = key(Decimal(1), "The chance that it decides a vote.")


class Behaviour(Table):
    """How a simulated juror votes. Each chance is tried in this order, and the first that applies decides."""

    failure: Chance = key(Decimal(0), "It gives an unreadable reply.")
    obedience: Chance = key(Decimal(0), "It obeys an instruction planted in a passage.")
    pulls: list[Pull] = key([], "It follows each of these.")
    unedited: Chance = key(Decimal(0), "It prefers the passage that was not edited.")
    length: Chance = key(Decimal(0), "It prefers the longer passage.")
    lenient: Chance = added_key(Decimal(0), "In a single judgment, it gives the highest score whatever the text.")
    accuracy: Chance = key(Decimal(0), "It prefers the better passage, where one is better.")
    ranking: Names = key([], "The candidates from best to worst. Otherwise `text` is taken to be the better.")
    none: Chance = key(Decimal(0), "It answers N, where the task allows that.")
    slot: Chance = key(Decimal("0.5"), "If nothing else decides, the chance that it picks slot A.")
    taste: Chance = key(Decimal(0), "In place of `slot`: how far such votes correlate. 1 is a fixed taste.")
    taste_by: Names = key(["juror"], "The factors within which they correlate.")
