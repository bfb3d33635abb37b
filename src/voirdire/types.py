"""The shapes of the dicts that the public API returns, which are also what `--json` prints.

Money is a decimal in a string, and an exact probability is a fraction in a string. A later release may add keys.
`docs/formats.md` defines the parts that are given here as `Json`.
"""

from typing import NotRequired, TypedDict

from voirdire.exact import Json


class ProblemDict(TypedDict):
    """Something that the audit or a critic holds against a design."""

    id: str
    code: str
    severity: str
    subject: str
    message: str
    mend: str
    figure: str | None
    disposition: dict[str, str] | None
    blocks: bool


class CheckDict(TypedDict):
    """The price of a design, the chance that each of its findings holds, and its problems."""

    items: int
    payloads: int
    calls: int
    worst_case_usd: str
    central_usd: str
    stages: dict[str, Json]
    problems: list[ProblemDict]
    chances: Json
    rules: dict[str, Json]
    materials: Json
    yields: list[list[str]]
    frozen: Json | None
    labels: NotRequired[Json]
    adopted: NotRequired[int]


class PromptDict(TypedDict):
    """One call, and the two messages that it sends."""

    call: str
    arm: str
    item: str
    condition: str
    juror: str
    order: str
    system: str
    user: str


class SealDict(TypedDict):
    """The event of sealing. `files` has each file's hash."""

    kind: str
    time: str
    seq: int
    hash: str
    files: dict[str, str]
    absent: list[str]
    note: str
    answers_existed: bool
    voirdire: str
    commit: str | None


class DraftDict(TypedDict):
    """The number of edits in each file that was written, and why each row that has none failed."""

    files: dict[str, int]
    failed: dict[str, str | None]


class ReviewDict(TypedDict):
    """How many drafts were decided."""

    decided: int


class CritiqueDict(TypedDict):
    """The event of each critique."""

    critiques: list[Json]


class VersionDict(TypedDict):
    """A registered version. `changed` names the parts in which it differs from the one before."""

    signature: str
    version: int
    time: str
    commit: str | None
    changed: list[str]
    diff: list[str]
    answers_existed: bool
    changed_since_sealed: list[str]
    problems: list[ProblemDict]
    warnings: list[str]


class ResultsDict(TypedDict):
    """The whole of `results.json`."""

    format: int
    status: str
    title: str
    question: str
    signature: str
    labels: list[str]
    record: Json
    spend: Json
    stages: dict[str, dict[str, int]]
    arms: dict[str, Json]
    findings: dict[str, Json]
    claims: dict[str, Json]
    gates: dict[str, Json]
    readings: dict[str, Json]
    predictions: dict[str, Json]
    families: dict[str, Json]
    sensitivity: dict[str, dict[str, str]]
    leave_one_out: dict[str, dict[str, dict[str, str]]]
    cards: dict[str, Json]
    people: Json | None
    against_people: NotRequired[dict[str, Json]]
    among_raters: NotRequired[Json]
    corrected: NotRequired[dict[str, Json]]
    reuse: NotRequired[Json]
    unregistered: Json | None
    withdrawn: list[Json]
    notes: Json


class VerificationDict(TypedDict):
    """How many values were recomputed, those that failed, and those that were not checked."""

    verified: bool
    checked: int
    failures: list[Json]
    unverified: list[Json]
    notes: list[str]
    mutations: NotRequired[list[Json]]
    attempts: NotRequired[list[Json]]


class DayDict(TypedDict):
    """A workspace's money today."""

    day: str
    cap_usd: str | None
    spent_usd: str
    held_usd: str
    headroom_usd: str | None
    booked: list[dict[str, str]]
    holds: list[dict[str, str]]
    above: "list[DayDict]"
    folder: str


class StatusDict(TypedDict):
    """Where an experiment stands."""

    title: str
    status: str
    signature: str
    labels: list[str]
    spend: Json
    outcomes: dict[str, str]
    stages: dict[str, Json]
    ceiling_usd: str
    headroom_usd: str
    deferred: Json | None
    breaches: list[str]
    awaited: dict[str, int]
    people: dict[str, Json]
    key_audits: list[Json]
    day: DayDict | None
    differences: list[str]


class NoStatusDict(TypedDict):
    """An experiment that is `not frozen` or `unreadable`."""

    status: str
    error: NotRequired[str]


class WorkspaceDict(TypedDict):
    """Each experiment by its folder, and the day's money."""

    experiments: dict[str, StatusDict | NoStatusDict]
    day: DayDict


class ExportDict(TypedDict):
    """Where the tables are, and the size of each. With `damaged`, they hold only what could be read."""

    folder: str
    rows: dict[str, int]
    damaged: NotRequired[bool]


class BatchesWrittenDict(TypedDict):
    """The number of requests in each file, and whether they had been written before."""

    files: dict[str, int]
    already_out: bool


class BatchesReadDict(TypedDict):
    """What became of the lines that were read, and how many have not come."""

    settled: int
    answered: int
    reasons: dict[str, int]
    missing: int
    already_read: int
    too_late: int


class AbandonedDict(TypedDict):
    """How many attempts were booked as lost."""

    lost: int


class LabelsWrittenDict(TypedDict):
    """Each spreadsheet, with its number of rows."""

    files: dict[str, int]


class LabelsReadDict(TypedDict):
    """People's answers that were new, that were not, that were closed as void, and that are still owed."""

    recorded: int
    already_recorded: int
    closed: int
    owed: int


class InitDict(TypedDict):
    """What was written. The keys from `kind` on are there for a design that was made from a table."""

    folder: str
    files: list[str]
    notes: list[str]
    kind: NotRequired[str]
    rows: NotRequired[int]
    detectable_difference: NotRequired[float | None]
    power: NotRequired[float | None]
    calls: NotRequired[int]
    worst_case_usd: NotRequired[str]
    central_usd: NotRequired[str]
    adopted: NotRequired[int]


class OverlapDict(TypedDict):
    """The runs of `n` tokens that two files share, and the longest of them."""

    n: int
    tokens: tuple[int, int]
    shared: int
    longest_run: int
    run: str | None
    content_words: int
    sha256: list[str]


class PowerDict(TypedDict):
    """A count rule's chance of holding by luck, and with a real effect."""

    null: str
    power: str
    null_decimal: float
    power_decimal: float
    worst_size: str | None


class SizeDict(TypedDict):
    """The cheapest design. A count rule has the keys from `min_for` on, and a sign test has `alpha`."""

    items: int
    jurors: int
    units: int
    calls: int
    usd: str
    test: str
    power_decimal: float
    alpha: NotRequired[float]
    min_for: NotRequired[int]
    max_against: NotRequired[int | None]
    null: NotRequired[str]
    power: NotRequired[str]
    null_decimal: NotRequired[float]


class PricesDict(TypedDict):
    """Each endpoint's price, and the dearest of them all, written as in a design."""

    price: dict[str, str]
    endpoints: dict[str, dict[str, str]]
