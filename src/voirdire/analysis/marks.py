"""The counts that are reported for every arm of single judgments, whatever its findings."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from voirdire.analysis.ballots import Ballots, sign
from voirdire.analysis.figures import UnitCounts
from voirdire.analysis.selection import Selection
from voirdire.serial import inline, stored_as


@dataclass(frozen=True, kw_only=True)
class PassCounts:
    passed: int = stored_as("pass")
    failed: int = stored_as("fail")
    void: int


@dataclass(frozen=True)
class Marks:
    """The counts of one selection of texts."""

    votes: PassCounts
    scores: dict[str, int]
    mean: float | None
    """Of scores on the scale or, if there are none, of metrics' own numbers."""


@dataclass(frozen=True, kw_only=True)
class ComparedMarks:
    marks: Marks = inline()
    units: UnitCounts
    candidates: dict[str, Marks]


@dataclass(frozen=True, kw_only=True)
class ArmMarks:
    """An arm's counts: in all, and for each juror and condition."""

    whole: ComparedMarks = inline()
    jurors: dict[str, ComparedMarks]
    conditions: dict[str, ComparedMarks]


def arm_marks(arm: Selection, ballots: Ballots) -> ArmMarks:
    def by(factor: str) -> dict[str, ComparedMarks]:
        parts = {level: arm.changed({factor: [level]}) for level in arm.plan.levels(factor)}
        return {level: _compared(part, ballots) for level, part in parts.items() if part.positions()}

    conditions = by("condition") if len(arm.plan.design.conditions) > 1 else {}
    return ArmMarks(whole=_compared(arm, ballots), jurors=by("juror"), conditions=conditions)


def _compared(selection: Selection, ballots: Ballots) -> ComparedMarks:
    scores, by_candidate = ballots.by_unit(), defaultdict(list)
    cast = [at for at in selection.votes(valued=False) if at not in ballots.owed]
    for at in cast:
        by_candidate[selection.plan.calls[at].candidates[0]].append(at)
    begun = [unit for unit in selection.units() if not ballots.owed.issuperset(unit.calls)]
    units = UnitCounts.of(
        [sign(scores.low[unit.number]) for unit in begun if not scores.is_void(unit.number)], len(begun)
    )
    candidates = {name: _marks(positions, ballots) for name, positions in by_candidate.items()}
    return ComparedMarks(marks=_marks(cast, ballots), units=units, candidates=candidates)


def _marks(cast: list[int], ballots: Ballots) -> Marks:
    design, calls = ballots.plan.design, ballots.plan.calls
    known = [(design.jurors[calls[at].juror], vote) for at in cast if (vote := ballots.votes[at]) is not None]
    passes = [vote >= design.task.steps_to_pass for juror, vote in known if juror.gives_a_value]
    scores = sorted(design.task.scale[0] + vote for juror, vote in known if not juror.is_metric)
    numbers = list(map(float, scores)) or [ballots.metrics[at] for at in cast if at in ballots.metrics]
    counts = PassCounts(passed=passes.count(True), failed=passes.count(False), void=len(cast) - len(known))
    return Marks(counts, dict(Counter(map(str, scores))), round(fmean(numbers), 4) if numbers else None)
