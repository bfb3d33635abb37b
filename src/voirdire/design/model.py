"""The whole design, and the workspace around it."""

from decimal import Decimal
from typing import Literal

from voirdire.design.base import REQUIRED, Chance, Count, Money, Names, Positive, Table, added_key, key
from voirdire.design.behaviour import Behaviour
from voirdire.design.findings import Card, Claim, Finding, Gate, Prediction, Reading, Sensitivity
from voirdire.design.jurors import ChatJuror, Juror, PersonJuror
from voirdire.design.materials import Arm, LandmarkAudit, Operator, OverlapGate, Passage, Role, Segments, Text
from voirdire.design.task import Condition, People, Task

PLAIN = "plain"
PROBE = "probe"
REPEATS = "repeats"
RECHECK = "recheck"
IMPORTED_TABLE = "judgments.jsonl"
"""What `import` makes of single judgments."""


class Stage(Table):
    """Arms that are reserved and dispatched together. Stages run in the order in which they are written."""

    arms: Names = key(REQUIRED, "Its arms.", min_length=1)
    tied: bool = key(False, "It is reserved together with the stage before.")


class Addendum(Table):
    """Calls added after results exist. They run last, and all that rests on them is UNREGISTERED."""

    arm: str = key(REQUIRED, "The arm.")
    conditions: Names = key(REQUIRED, "The further conditions under which it runs.", min_length=1)
    reason: str = key(REQUIRED, "Why.")


class Probe(Table):
    """A first stage that measures real token use, and sets each chat juror's cap for the rest."""

    calls: Positive = key(2, "Calls for each juror, on its longest prompts.")
    max_tokens: Positive = key(4000, "The probe's own cap.")
    factor: Positive = key(2, "The later cap is this many times the longest output.")
    floor: Positive = key(1200, "The lowest later cap.")


class Repeats(Table):
    """Calls that are made again after the last stage."""

    calls: Positive = key(REQUIRED, "How many.")
    arms: Names = key([], "The arms that they are drawn from. Default: all.")
    by: Names = key(["juror"], "Factors whose values form strata, which are drawn from in proportion.")


class Budget(Table):
    """The money cap."""

    ceiling: Money = key(Decimal(0), "US dollars for this experiment, over all its runs.")
    reserve: Literal["stage", "rolling"] = added_key(
        "stage",
        "With `rolling` a stage starts if its estimate fits, and may not finish. The cap is as hard either way.",
    )


class Dispatch(Table):
    """How calls are sent."""

    concurrency: Positive = key(1, "Calls in flight at once.", le=1024)
    retries: Count = key(1, "How often a failed call is tried again.", le=10)
    retry_pool: Chance = key(Decimal("0.1"), "Retries reserved, as a share of a stage's calls, rounded up.")
    double_cap: bool = key(False, "Whether a retry has twice the output cap.")
    timeout: float = key(300, "Seconds for a whole attempt.", gt=0, le=86_400)
    patience: float = key(120, "Seconds for which a busy service may answer nothing before the run stops.", ge=0)
    shuffle: bool = key(False, "Whether a stage's calls go in a seeded random order, so that drift hits all alike.")


class Audit(Table):
    """The standards that `check` applies."""

    gate_floor: Chance = key(Decimal("0.8"), "A gate that a perfect jury passes less often blocks the design.")
    power: Chance = key(Decimal("0.8"), "A claim with less power draws a warning.")


class Disposition(Table):
    """The author's answer to a problem or to a critic's finding, under its id or its code."""

    decision: Literal["implemented", "limitation", "rebutted"] = key(REQUIRED, "What was done about it.")
    reason: str = key(REQUIRED, "Why.", min_length=1)


class Design(Table):
    """The top of `design.toml`."""

    format: Literal[1] = key(REQUIRED, "The version of this format.")
    title: str = key(REQUIRED, "The experiment's title.")
    question: str = key("", "The research question, if the title is not it.")
    evaluates: Literal["texts", "jury"] = key("texts", "Whether the verdict is on the texts or on the jury.")
    parent: str | None = key(None, "The signature of the experiment that this one follows or replicates.")
    reuse: str | None = added_key(
        None,
        "The parent's record, as `init --like --from` copies it. Its answers stand for the calls that are the same.",
    )
    include: Names = key([], "TOML files, such as shared tasks and operators, that are merged into this one.")
    attachments: Names = key([], "Further files to freeze, such as translators' logs.")
    limitations: Names = key([], "What the experiment cannot show.")
    threats: dict[str, str] = key({}, "Known threats to its validity, by name.")
    seed: int = key(0, "The seed of every sample, mechanical edit and simulated juror.")
    romanise: str | None = key(None, "`arabic`, or a TOML file of letters. It gives prompts `{{ romanised }}`.")
    jury: Names = key([], "Jurors from the workspace's roster.")
    task: Task = key(REQUIRED, "")
    conditions: dict[str, Condition] = key({PLAIN: Condition()}, "", min_length=1)
    jurors: dict[str, Juror] = key(REQUIRED, "", min_length=1)
    people: People | None = added_key(None, "")
    critics: dict[str, ChatJuror] = key({}, "Chat models, described like jurors, for `critique` and `draft`.")
    juries: dict[str, Behaviour] = key({}, "")
    texts: dict[str, Text] = key({}, "")
    passages: dict[str, Passage] = key({}, "")
    segments: dict[str, Segments] = key({}, "")
    operators: dict[str, Operator] = key({}, "")
    overlaps: dict[str, OverlapGate] = key({}, "")
    landmark_audits: dict[str, LandmarkAudit] = key({}, "")
    arms: dict[str, Arm] = key(REQUIRED, "", min_length=1)
    stages: dict[str, Stage] = key({}, "")
    probe: Probe | None = key(None, "")
    repeats: Repeats | None = key(None, "")
    addenda: dict[str, Addendum] = key({}, "")
    findings: dict[str, Finding] = key({}, "")
    claims: dict[str, Claim] = key({}, "")
    gates: dict[str, Gate] = key({}, "")
    readings: dict[str, Reading] = key({}, "")
    predictions: dict[str, Prediction] = key({}, "")
    sensitivity: dict[str, Sensitivity] = key({}, "")
    card: Card | None = key(None, "")
    dispositions: dict[str, Disposition] = key({}, "")
    audit: Audit = key(Audit, "")
    budget: Budget = key(Budget, "")
    dispatch: Dispatch = key(Dispatch, "")

    def role(self, name: str) -> Role:
        arm = self.arms[name]
        if arm.role or not arm.operator:
            return arm.role or "comparison"
        return "sham" if self.operators[arm.operator].neutral else "damage"

    @property
    def stops_early(self) -> bool:
        return any(finding.stops_early for finding in self.findings.values())

    @property
    def labels_are_verdicts(self) -> bool:
        """Whether people's labels of texts count as pass or fail, and as no score that a juror's could match."""
        return bool(self.people and self.labels_texts and (self.task.is_pass_or_fail or self.people.pass_or_fail))

    @property
    def imported_files(self) -> list[str]:
        """The copies that `import` keeps of its files. They were read once, and are never read again."""
        tables = [arm.pairs for arm in self.arms.values() if arm.pairs]
        if self.is_imported:
            return tables
        reads_columns = all(juror.provider == "column" for juror in self.jurors.values())
        return list(self.attachments) if reads_columns and IMPORTED_TABLE in tables else []

    @property
    def is_imported(self) -> bool:
        """Whether its items and calls come from imported votes, and cannot be built from its arms."""
        return all(juror.provider == "imported" for juror in self.jurors.values())

    @property
    def labellers(self) -> list[str]:
        """The jurors whose answers are people's labels."""
        return self.people.jurors if self.people else []

    @property
    def chat_jurors(self) -> dict[str, ChatJuror]:
        return {name: juror for name, juror in self.jurors.items() if isinstance(juror, ChatJuror)}

    @property
    def persons(self) -> dict[str, PersonJuror]:
        return {name: juror for name, juror in self.jurors.items() if isinstance(juror, PersonJuror)}

    @property
    def labels_texts(self) -> bool:
        """Whether a label is of one text. Otherwise it says which of two is the better."""
        return self.task.is_single and not (self.people and self.people.scores)

    def staged(self) -> dict[str, Stage]:
        return self.stages or {"main": Stage(arms=list(self.arms))}

    def names_under(self, name: str) -> list[str]:
        """A finding or a claim, and all that it rests on."""
        parts = self.claims[name].names if name in self.claims else []
        return list(dict.fromkeys([name, *(each for part in parts for each in self.names_under(part))]))

    def findings_under(self, name: str) -> list[str]:
        """The findings on which a finding or a claim rests."""
        return [each for each in self.names_under(name) if each in self.findings]


class Workspace(Table):
    """`voirdire.toml`, in the experiment's folder or any folder above it."""

    daily_cap: Money | None = key(None, "US dollars for all its experiments in one UTC day.")
    jurors: dict[str, Juror] = key({}, "The roster, from which a design's `jury` picks.")
    notes: Names = key([], "Standing notes, which go to every critic.")
    dispositions: dict[str, Disposition] = key({}, "Standing dispositions, by problem code.")
