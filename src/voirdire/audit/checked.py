"""All that `check` finds."""

from dataclasses import dataclass
from typing import NamedTuple

from voirdire.audit.audit import Audited
from voirdire.materials.log import MaterialsSummary
from voirdire.serial import inline


@dataclass(frozen=True)
class Frozen:
    """The version in force, and how the files on the disk differ from it."""

    signature: str
    differences: list[str]


class SegmentYield(NamedTuple):
    """How many segments a set would admit at another size and least tail."""

    segments: str
    sizes: str
    admitted: str


@dataclass(frozen=True, kw_only=True)
class Checked:
    audited: Audited = inline()
    materials: MaterialsSummary
    yields: list[SegmentYield]
    frozen: Frozen | None
