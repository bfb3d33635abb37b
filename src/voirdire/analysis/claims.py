"""Joining outcomes in Kleene's three-valued logic."""

from collections.abc import Collection, Mapping

from voirdire.analysis.outcome import Outcome
from voirdire.design.findings import Logic, Prediction
from voirdire.design.model import Design


def _all(outcomes: list[Outcome]) -> Outcome:
    if False in outcomes:
        return False
    return None if None in outcomes else True


def _any(outcomes: list[Outcome]) -> Outcome:
    if True in outcomes:
        return True
    return None if None in outcomes else False


def joined(logic: Logic, outcomes: Mapping[str, Outcome]) -> Outcome:
    needed = [outcomes[name] for name in logic.all]
    needed += [None if outcomes[name] is None else not outcomes[name] for name in logic.none]
    if logic.any:
        needed.append(_any([outcomes[name] for name in logic.any]))
    return _all(needed)


def predicted(prediction: Prediction, outcomes: Mapping[str, Outcome]) -> Outcome:
    return joined(prediction, outcomes) if all(outcomes[name] for name in prediction.given) else None


def with_claims(design: Design, outcomes: Mapping[str, Outcome], blocked: Collection[str] = ()) -> dict[str, Outcome]:
    """The findings' outcomes and the claims'. Those that are blocked are undetermined."""
    decided = {name: None if name in blocked else outcome for name, outcome in outcomes.items()}

    def decide(name: str) -> None:
        if name not in decided:
            for part in design.claims[name].names:
                decide(part)
            decided[name] = None if name in blocked else joined(design.claims[name], decided)

    for name in design.claims:
        decide(name)
    return decided
