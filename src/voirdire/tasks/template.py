"""Prompts are templates in which `{{ name }}` stands for a value, and nothing else is special.

With no logic in a template, a passage is always shown as it is, and the verifier can rebuild every request.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from voirdire.design.task import PLACEHOLDER


def fill(template: str, values: Mapping[str, str]) -> str:
    """One pass, so that a value which looks like a placeholder stays text."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


@dataclass(frozen=True)
class Prompt:
    """The templates of a system message and a user message."""

    system: str
    user: str

    @cached_property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.system) + PLACEHOLDER.findall(self.user)

    def filled(self, values: Mapping[str, str]) -> "Prompt":
        return Prompt(fill(self.system, values), fill(self.user, values))


def paragraphs_of(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
