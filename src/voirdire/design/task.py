"""What jurors are asked: the task, its conditions, and a juror's own prompt."""

import re
from typing import Literal, Self

from pydantic import model_validator

from voirdire.design.base import REQUIRED, Count, Names, Positive, Table, added_key, key

PLACEHOLDER = re.compile(r"\{\{ *([^{}\s]+) *\}\}")


class Task(Table):
    """What every juror is asked."""

    kind: Literal["pair", "single"] = added_key("pair", "Whether a juror chooses between two passages, or judges one.")
    question: str = key(REQUIRED, "The question, the same in every condition.", min_length=1)
    instructions: str = key("", "Further instructions, put after the default system prompt.")
    senses: dict[str, str] = key({}, "Criteria on which each passage is also scored, each with its wording.")
    scale: tuple[int, int] = key(
        (1, 7), "The lowest and the highest score. A single judgment without one, or with [0, 1], is pass or fail."
    )
    pass_at: int | None = added_key(
        None, "The least score that passes. Default: the first above the middle of the scale."
    )
    allow_none: bool = key(False, "Whether a juror may answer N, for no preference.")
    reason: bool = key(True, "Whether a one-sentence reason is asked for.")
    show_source: bool = key(True, "Whether the default prompt shows the item's source.")

    @property
    def is_single(self) -> bool:
        return self.kind == "single"

    @property
    def is_pass_or_fail(self) -> bool:
        return self.is_single and self.scale == (0, 1)

    @property
    def steps(self) -> int:
        """From the lowest score to the highest."""
        return self.scale[1] - self.scale[0]

    @property
    def steps_to_pass(self) -> int:
        return self.steps // 2 + 1 if self.pass_at is None else self.pass_at - self.scale[0]

    @model_validator(mode="before")
    @classmethod
    def _single_is_pass_or_fail(cls, given: object) -> object:
        return {"scale": (0, 1)} | given if isinstance(given, dict) and given.get("kind") == "single" else given

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.is_single and self.allow_none:
            raise ValueError("allow_none is for pairs, as a single judgment has no tie")
        if self.pass_at is not None and not (self.is_single and self.scale[0] < self.pass_at <= self.scale[1]):
            raise ValueError('pass_at goes with kind = "single", and lies on the scale, above its lowest score')
        return self

    @model_validator(mode="after")
    def _scale_rises(self) -> Self:
        if not 0 < self.scale[1] - self.scale[0] <= 1000:
            raise ValueError("scale is [lowest, highest], at most 1,000 apart")
        return self


class Condition(Table):
    """What a juror is told above the item."""

    preamble: str = key("", "A template, shown above the item.")


class OwnPrompt(Table):
    """A juror's own templates, for testing a judge that is already in use."""

    system: str = key("", "The template of the system message.")
    user: str = key(
        REQUIRED,
        "The template of the user message. It must show `{{ a }}` and `{{ b }}`, or `{{ text }}` for a "
        "single judgment.",
    )
    pattern: str | None = key(None, "A Python `re` pattern with a group around the verdict. Default: JSON replies.")
    take: Literal["all", "first", "last"] = key("all", "Which matches count. Those that do must agree.")
    labels: dict[str, Literal["A", "B", "N", "pass", "fail"] | int] = key(
        {}, "What each verdict means, if that is not plain. It may also be a score."
    )
    json_key: str | None = added_key(None, "Or the key under which a JSON reply has the verdict, if not the usual one.")

    @model_validator(mode="after")
    def _pattern_has_a_group(self) -> Self:
        if self.pattern and self.json_key:
            raise ValueError("give pattern or json_key, not both")
        try:
            if self.pattern is not None and not re.compile(self.pattern).groups:
                raise ValueError("pattern needs a group, in round brackets, around the verdict")
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        return self


class People(Table):
    """People's labels, against which jurors are measured. A `*` in a column stands for each candidate's name."""

    columns: Names = key(
        [], "Columns with a rater's answer each: the better candidate or `tie`; or pass, fail or a score."
    )
    scores: Names = key([], "Or columns with a rater's number for each candidate, such as `mqm_*`, which are compared.")
    lower_is_better: bool = key(False, "Whether those numbers count errors.")
    jurors: Names = key(
        [], "Or jurors, usually `person`s, whose answers are the labels. Other findings leave them out."
    )
    sample: Positive | None = key(None, "How many rows those jurors label, drawn from the seed. Default: all.")
    overlap: Count | None = added_key(
        None, "How many of those rows every one of them labels. They share out the rest. Default: all."
    )
    random: bool = key(False, "You declare that the rows with a label in a column were drawn at random.")
    pass_or_fail: bool = added_key(False, "Whether a judge's score is set beside a label only as a pass or a fail.")
    by: Names = key([], "Fields by which agreement is also broken down.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.columns, self.scores, self.jurors))) != 1:
            raise ValueError("give exactly one of columns, scores and jurors")
        if not all("*" in column for column in self.scores):
            raise ValueError('each of scores needs a * for the candidate\'s name, as in "mqm_*"')
        if (self.sample or self.overlap is not None) and not self.jurors:
            raise ValueError("sample and overlap go with jurors")
        return self
