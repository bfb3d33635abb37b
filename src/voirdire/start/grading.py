"""The scale and the pass mark of imported scores: given, or guessed from the table."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from math import ceil

from voirdire.design.problem import TWO_SCALES, WARNING, Problem
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.cells import grade_of, read_number, read_pass_or_fail
from voirdire.materials.sheet import Sheet
from voirdire.start.wide import Wide, plain_name

# A whole score that no person gave is on the scale if jurors give it this often. A rarer one may be an error code.
_OFTEN = 0.01


@dataclass(frozen=True)
class Grading:
    """What the user said of the scores and the labels."""

    scale: tuple[int, int] | None
    pass_at: float | None
    random_labels: bool
    prompt: Json | None
    meanings: Mapping[str, str]
    """Of what stands in a column of scores. Those of raw replies are in `prompt`."""


def _numbers(cells: list[str]) -> list[Decimal]:
    return [number for cell in cells if (number := read_number(cell)) is not None]


def _whole(numbers: list[Decimal]) -> list[int]:
    return [int(number) for number in numbers if number == int(number)]


def _are_fractions(scores: list[Decimal]) -> bool:
    return 2 * len(_whole(scores)) < len(scores)


class Scores:
    """The scores and the labels of a table, and the scale that they are taken to be on."""

    def __init__(self, sheet: Sheet, wide: Wide, grading: Grading, highest: Mapping[str, int]) -> None:
        """`highest` has the top grade of each judge for which labels show it."""
        self.sheet, self.grading, self._highest = sheet, grading, highest
        self.labels = [cell for _, cells in sheet.lines if (cell := cells.get("expected", "").strip())]
        self.by_juror: dict[str, list[Decimal]] = {juror: [] for juror in wide.jurors}
        in_words = Counter[str]()
        for _, cells in sheet.lines if not grading.prompt else ():
            juror = plain_name(cells["juror"])
            self.by_juror[juror] += _numbers([cells["score"]])
            in_words[juror] += read_pass_or_fail(cells["score"]) is not None
        numbers = _numbers(self.labels)
        self.labels_are_compared = len(wide.systems) > 1 and len(_whole(numbers)) < len(numbers)
        self.labels_are_verdicts = bool(self.labels) and all(grade_of(cell, (0, 1)) is not None for cell in self.labels)
        self._mostly_words = {juror for juror, scores in self.by_juror.items() if len(scores) <= in_words[juror]}
        self.metrics = [
            juror
            for juror, scores in self.by_juror.items()
            if juror not in self._mostly_words and self._is_metric(scores)
        ]
        self.scale = grading.scale or self._likely_scale()
        self._check_labels()
        self._refuse_two_scales()

    def _is_metric(self, scores: list[Decimal]) -> bool:
        if _are_fractions(scores):
            return True
        beyond_verdicts = sum(score not in (0, 1) for score in scores) > _OFTEN * len(scores)
        return self.labels_are_verdicts and beyond_verdicts and not self.grading.scale

    def _shows_the_scale(self, juror: str) -> bool:
        """One number among passes and fails is an error code."""
        has_only_a_code = juror in self._mostly_words and len(set(self.by_juror[juror])) == 1
        return juror not in self.metrics and not has_only_a_code

    def _likely_scale(self) -> tuple[int, int]:
        given = Counter(
            score for juror, scores in self.by_juror.items() if self._shows_the_scale(juror) for score in _whole(scores)
        )
        labelled = [] if self.labels_are_compared else _whole(_numbers(self.labels))
        meanings = self.grading.prompt["labels"].values() if self.grading.prompt else ()
        meant = _whole(_numbers(list(map(str, meanings))))
        meant += self._highest_by_labels()
        used = {
            *labelled,
            *meant,
            *(
                score
                for score, count in given.items()
                if count > _OFTEN * given.total() and not (score < 0 and count == 1)
            ),
        }
        if used <= {0, 1}:
            return 0, 1
        if not 0 < max(used) - min(used) <= 1000:
            raise BadInput(f"{self.sheet.file}: the scores do not show their scale. Give it, as in --scale 1-5.")
        return min(1, *used), max(used)

    def _highest_by_labels(self) -> list[int]:
        highest = {juror: grade for juror, grade in self._highest.items() if juror not in self.metrics}
        for juror, grade in highest.items():
            if grade > 1 and self.metrics and not any(1 < score <= grade for score in self.by_juror[juror]):
                raise BadInput(
                    f"--label gives grades up to {grade}, and {juror} has only 0 and 1. If its 1 is a pass, let each "
                    f"of its labels mean pass or fail. If it is a low grade, give --scale 0-{grade}."
                )
        return list(highest.values())

    def _check_labels(self) -> None:
        grading, (low, high) = self.grading, self.scale
        for number, cells in self.sheet.lines:
            if not (cell := cells.get("expected", "").strip()):
                continue
            if (read_number(cell) if self.labels_are_compared else grade_of(cell, self.scale)) is None:
                raise BadInput(
                    f'{self.sheet.file}, line {number}: expected is "{cell[:40]}". It is pass, fail, a whole '
                    f"number from {low} to {high}, or empty."
                )
        if self.metrics and self.labels and not self.labels_are_compared and grading.pass_at is None:
            raise BadInput(
                f"The scores of {self.metrics[0]} are not on the scale of people's labels. Give the least "
                "that passes, with --pass-at."
            )
        if (
            grading.pass_at is not None
            and not self.metrics
            and not (low < grading.pass_at <= high and grading.pass_at % 1 == 0)
        ):
            raise BadInput(
                f"--pass-at is a whole number above {low}, and at most {high}. If that is not the scale, give --scale."
            )
        if grading.random_labels and (not self.labels or self.labels_are_compared):
            raise BadInput("--random-labels needs labels under expected that are pass, fail or whole scores.")

    def _refuse_two_scales(self) -> None:
        """A guessed scale that one side never comes near is most likely two."""
        labels = _numbers(self.labels)
        if self.grading.scale or self.labels_are_compared or self.labels_are_verdicts or not labels:
            return
        for juror, scores in self.by_juror.items():
            if juror in self.metrics or not (scores := [each for each in scores if each <= self.scale[1]]):
                continue
            lower, higher = sorted([max(scores), max(labels)])
            if 2 * lower <= higher or max(labels) < self.pass_at <= max(scores):
                raise BadInput(
                    f"The scores of {juror} go up to {max(scores)} and people's labels up to {max(labels)}, so they "
                    "seem to be on two scales. If they are, write the labels as pass and fail. If they are on one, "
                    f"give it, as in --scale {self.scale[0]}-{self.scale[1]}."
                )

    def _is_on_the_scale(self, metric: str) -> bool:
        """As a mean of several grades is. A share from 0 to 1 fits inside many scales, and is on none."""
        (low, high), scores = self.scale, self.by_juror[metric]
        return low <= min(scores) and low + high < 2 * max(scores) and max(scores) <= high

    @property
    def pass_at(self) -> int:
        """For whole scores and for labels. A metric keeps the mark as it was given."""
        (low, high), stated = self.scale, self.grading.pass_at
        if (
            stated is not None
            and low < stated <= high
            and (stated % 1 == 0 or any(map(self._is_on_the_scale, self.metrics)))
        ):
            return ceil(stated)
        return low + (high - low) // 2 + 1

    def doubts(self) -> Iterator[Problem]:
        """Where passes are rare, a few labels out of 3 may well be all 0 or 1."""
        if self.scale != (0, 1) or not _numbers(self.labels) or (self.grading.pass_at or 0) <= 1:
            return
        for juror in self.metrics:
            if len(_whole(scores := self.by_juror[juror])) == len(scores) and {0, 1} <= set(scores):
                message = (
                    f"People's labels are all 0 or 1, and 1 is read as a pass. If they are low scores on the scale of "
                    f"{juror}, where {self.grading.pass_at:g} passes, what rests on them is wrong."
                )
                yield Problem(TWO_SCALES, WARNING, juror, message, "Write the labels as pass and fail.")

    def notes(self) -> list[str]:
        (low, high), notes = self.scale, []
        if self.scale != (0, 1) and not self.grading.scale:
            notes.append(f"The scale is guessed from the table, as {low} to {high}. If that is wrong, give --scale.")
        if self.scale != (0, 1) and self.metrics and self.labels:
            notes.append(
                f"A label of {self.pass_at} or more passes. To change that, write the labels as pass and fail."
            )
        elif self.scale != (0, 1):
            hint = " To change that, give --pass-at." if self.grading.pass_at is None else ""
            notes.append(f"A score of {self.pass_at} or more passes.{hint}")
        for juror, scores in self.by_juror.items():
            if juror in self.metrics:
                notes.append(
                    f"The scores of {juror} are taken to be on a scale of their own, where the higher is better."
                )
                continue
            if scores and self.grading.pass_at not in (None, self.pass_at):
                notes.append(
                    f"--pass-at is not used for {juror}, whose scores are taken to be from {low} to {high}: "
                    f"{self.pass_at} passes. If that is wrong, give --scale."
                )
            if off := [score for score in scores if not low <= score <= high or score % 1]:
                values = ", ".join(map(str, sorted(set(off))[:5]))
                notes.append(
                    f"{len(off)} scores of {juror} are off the scale ({values}). They are void: left out, and "
                    "never clipped."
                )
        if any(score % 1 for juror, scores in self.by_juror.items() if juror not in self.metrics for score in scores):
            notes.append("The scale has whole numbers only. To keep half points, double every score and label.")
        if self.labels_are_compared:
            notes.append("People's numbers say only which of two systems is better. The higher is taken to be.")
        return notes
