"""All that `check` finds."""

from dataclasses import dataclass
from typing import NamedTuple

from voirdire.analysis.cases import Cases
from voirdire.analysis.findings import Findings
from voirdire.audit.audit import Audited
from voirdire.design.findings import CorrectedRate
from voirdire.materials.log import MaterialsSummary
from voirdire.plan.plan import Plan
from voirdire.serial import inline, optional
from voirdire.stats.stratified import labels_for_width, width_for_labels

_WIDTHS = (0.4, 0.3, 0.2, 0.15, 0.1, 0.05)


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


@dataclass(frozen=True)
class LabelPlan:
    """How wide a corrected rate's interval can be, and the labels that each other width needs."""

    rows: int
    labels: int
    width: float
    needed: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Checked:
    audited: Audited = inline()
    materials: MaterialsSummary
    yields: list[SegmentYield]
    frozen: Frozen | None
    labels: LabelPlan | None = optional()


def label_plan(plan: Plan) -> LabelPlan | None:
    """For the first finding that corrects a rate."""
    for name, finding in plan.design.findings.items():
        if isinstance(finding, CorrectedRate):
            cases = Cases(Findings(plan, addenda=True).selection(name))
            rows, labels = len(cases.all), len(cases.labelled)
            needed = {str(width): labels_for_width(rows, width) for width in _WIDTHS}
            return LabelPlan(rows, labels, round(width_for_labels(rows, labels), 2), needed)
    return None
