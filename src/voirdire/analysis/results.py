"""The shape of `results.json`. `docs/formats.md` defines every key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from voirdire.analysis.comparison import AgainstPeople, Concordance
from voirdire.analysis.drift import Reused
from voirdire.analysis.figures import Context, CorrectedFigures, Figures
from voirdire.analysis.marks import ArmMarks
from voirdire.analysis.sameness import AgreementWithPeople
from voirdire.analysis.spend import Spend
from voirdire.analysis.tallies import ArmTally
from voirdire.design.problem import Problem
from voirdire.materials.log import MaterialsSummary
from voirdire.record.events import Capped, Critiqued, Failure, KeyAudited, Reanalysed, Registered, Sealed
from voirdire.serial import inline, optional


@dataclass(frozen=True)
class Group:
    """A finding on one part of its votes alone."""

    outcome: str
    figures: Figures = inline()


@dataclass(frozen=True, kw_only=True)
class Measured:
    """All that is shown of a finding that is neither withheld, waiting nor withdrawn."""

    votes: int
    void: int
    figures: Figures = inline()
    p_adjusted: Fraction | None = optional()
    bounded: str | None = optional()
    context: Context | None = inline()
    groups: dict[str, dict[str, Group]]


@dataclass(frozen=True)
class UnshownFinding:
    """In place of the figures of a finding that a gate withholds, or that waits for a stage."""

    withheld: str | None
    p: None = None
    value: None = None


@dataclass(frozen=True)
class WithheldArm:
    withheld: str
    votes: None = None
    units: None = None
    jurors: None = None


@dataclass(frozen=True)
class WithdrawnEntry:
    """In place of the figures of a finding, a claim or an arm in which a value did not reproduce."""

    withdrawn: bool = True
    votes: None = None
    units: None = None
    jurors: None = None
    p: None = None
    value: None = None


@dataclass(frozen=True)
class Decision:
    """The outcome of a finding or a claim and, if that is undetermined, why."""

    outcome: str
    reason: str | None

    @property
    def outcome_word(self) -> str:
        """The reason stands for the outcome where it says more."""
        if self.reason in ("withheld", "withdrawn"):
            return self.reason.upper()
        return self.reason if self.reason in ("descriptive", "comparator") else self.outcome


@dataclass(frozen=True)
class FindingResult(Decision):
    test: str
    about: str
    labels: list[str]
    detail: Measured | UnshownFinding | WithdrawnEntry = inline()

    @property
    def measured(self) -> Measured | None:
        return self.detail if isinstance(self.detail, Measured) else None


@dataclass(frozen=True)
class ClaimResult(Decision):
    text: str
    scope: str
    labels: list[str]
    detail: WithdrawnEntry | None = inline(default=None)


@dataclass(frozen=True)
class ArmResult:
    role: str
    labels: list[str]
    detail: ArmTally | ArmMarks | WithheldArm | WithdrawnEntry = inline()

    @property
    def tally(self) -> ArmTally | None:
        return self.detail if isinstance(self.detail, ArmTally) else None

    @property
    def marks(self) -> ArmMarks | None:
        return self.detail if isinstance(self.detail, ArmMarks) else None


@dataclass(frozen=True)
class GateResult:
    state: str
    requires: str
    otherwise: str
    figures: list[str]
    text: str


@dataclass(frozen=True)
class ReadingResult:
    """The readings that hold on one topic."""

    names: list[str]
    text: str


@dataclass(frozen=True)
class PredictionResult:
    outcome: str
    text: str
    basis: str


@dataclass(frozen=True)
class FamilyResult:
    """The chance that any of a family of count rules holds by luck."""

    findings: list[str]
    bonferroni: Fraction
    independent: Fraction


@dataclass(frozen=True)
class CardResult:
    flaws: list[str]


@dataclass(frozen=True)
class JurorCorrected:
    labels: int
    figures: CorrectedFigures = inline()


@dataclass(frozen=True)
class Concluded:
    """What one version of a design concludes."""

    arms: dict[str, ArmResult]
    findings: dict[str, FindingResult]
    claims: dict[str, ClaimResult]
    gates: dict[str, GateResult]
    readings: dict[str, ReadingResult]
    predictions: dict[str, PredictionResult]

    @property
    def decisions(self) -> dict[str, FindingResult | ClaimResult]:
        return {**self.findings, **self.claims}

    @property
    def headlines(self) -> Mapping[str, FindingResult | ClaimResult]:
        """The claims or, without any, the findings."""
        return self.claims or self.findings


@dataclass(frozen=True)
class RecordHead:
    """The events from which results are derived, and the release that derived them."""

    events: int
    head: str
    format: int
    voirdire: str


@dataclass(frozen=True)
class StageCount:
    calls: int
    owed: int


@dataclass(frozen=True, kw_only=True)
class RegisteredStep:
    """A registration as the history gives it."""

    event: Registered = inline(without=("manifest", "parts"))
    signature: str


Step = Sealed | Critiqued | RegisteredStep | Reanalysed


@dataclass(frozen=True)
class Notes:
    """What is stated and not computed. It is the registered version's, so no later amendment can drop a limitation."""

    evaluates: str
    parent: str | None
    limitations: list[str]
    threats: dict[str, str]
    problems: list[Problem]
    history: list[Step]
    key_audits: list[KeyAudited]
    caps: list[Capped]
    void_reasons: dict[str | None, int]
    given_up: dict[str, int]
    revised: dict[str, int]
    materials: MaterialsSummary


@dataclass(frozen=True, kw_only=True)
class Results:
    """The whole of `results.json`."""

    format: int
    status: str
    title: str
    question: str
    signature: str
    labels: list[str]
    record: RecordHead
    spend: Spend
    stages: dict[str, StageCount]
    registered: Concluded = inline()
    families: dict[str, FamilyResult]
    sensitivity: dict[str, dict[str, str]]
    leave_one_out: dict[str, dict[str, dict[str, str]]]
    cards: dict[str, CardResult]
    people: AgreementWithPeople | None
    against_people: dict[str, AgainstPeople] | None = optional()
    among_raters: Concordance | None = optional()
    corrected: dict[str, JurorCorrected] | None = optional()
    reuse: Reused | None = optional()
    unregistered: Concluded | None
    withdrawn: list[Failure] = field(default_factory=list)
    notes: Notes
