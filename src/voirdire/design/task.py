"""What jurors are asked: the task, its conditions, and a juror's own prompt."""

import re
from typing import Literal, Self

from pydantic import model_validator

from voirdire.design.base import REQUIRED, Table, key


class Task(Table):
    """What every juror is asked."""

    question: str = key(REQUIRED, "The question, the same in every condition.", min_length=1)
    instructions: str = key("", "Further instructions, put after the default system prompt.")
    senses: dict[str, str] = key({}, "Senses on which both passages are scored, each with its wording.")
    scale: tuple[int, int] = key((1, 7), "The lowest and the highest score.")
    allow_none: bool = key(False, "Whether a juror may answer N, for no preference.")
    reason: bool = key(True, "Whether a one-sentence reason is asked for.")
    show_source: bool = key(True, "Whether the default prompt shows the item's source.")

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
    user: str = key(REQUIRED, "The template of the user message. It must show `{{ a }}` and `{{ b }}`.")
    pattern: str | None = key(None, "A Python `re` pattern with a group around the verdict. Default: JSON replies.")
    take: Literal["all", "first", "last"] = key("all", "Which matches count. Those that do must agree.")
    labels: dict[str, Literal["A", "B", "N"]] = key({}, "What each verdict means, if not A, B or N itself.")

    @model_validator(mode="after")
    def _pattern_has_a_group(self) -> Self:
        try:
            if self.pattern is not None and not re.compile(self.pattern).groups:
                raise ValueError("pattern needs a group, in round brackets, around the verdict")
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        return self
