"""Checks that findings, jurors and labels fit the kind of task."""

from collections.abc import Iterator

from voirdire.design.findings import CorrectedRate, CountRule, Decided, Finding, PeopleAgree, Rate
from voirdire.design.jurors import ColumnJuror, Juror, PersonJuror
from voirdire.design.model import Design
from voirdire.design.task import Task

Faults = Iterator[tuple[tuple[str, ...], str]]

_NO_SLOTS = "a single judgment has no slots and no second order, so "


def misfits(design: Design) -> Faults:
    for name, finding in design.findings.items():
        if fault := (_in_a_single(finding) if design.task.is_single else _in_a_pair(finding)) or _of_people(
            finding, design
        ):
            yield ("findings", name), fault
    for name, juror in design.jurors.items():
        if fault := _of_juror(juror, design.task):
            yield ("jurors", name), fault
    for name, arm in design.arms.items():
        lone = [item.id for item in arm.items if not item.rival and not arm.operator]
        if lone and not design.task.is_single:
            yield ("arms", name), f'item "{lone[0]}" needs a rival, as the arm has no operator.'
        if arm.operator and (
            columns := [each for each in arm.jurors if isinstance(design.jurors.get(each), ColumnJuror)]
        ):
            yield ("arms", name, "jurors"), f'"{columns[0]}" is a column, which has no judgment of an edited text.'


def _in_a_single(finding: Finding) -> str | None:
    selectors = [finding.where, *finding.by, *(where for _, where in finding.changes())]
    if getattr(finding, "toward", None) == "first" or any("order" in each for each in selectors):
        return _NO_SLOTS + "no finding can be about them."
    if isinstance(finding, Rate) and finding.of in ("first", "consistent"):
        return _NO_SLOTS + f'"{finding.of}" has no meaning. Try of = "repeated".'
    if isinstance(finding, CountRule | Decided):
        return _NO_SLOTS + f'"{finding.test}" has no chance level. Use "sign-flip", or a "rate".'
    if isinstance(finding, Rate) and finding.of in ("text", "rival", "none") and finding.level != "unit":
        return f'"{finding.of}" compares two texts: add level = "unit". For one text, use of = "pass".'
    return None


def _in_a_pair(finding: Finding) -> str | None:
    if isinstance(finding, Rate) and finding.of in ("pass", "score"):
        return f'"{finding.of}" is for single judgments: set task.kind = "single".'
    return None


def _of_people(finding: Finding, design: Design) -> str | None:
    people = design.people
    if isinstance(finding, PeopleAgree | CorrectedRate) and not people:
        return 'it needs people\'s labels. Say where they are, as in [people] columns = "expected".'
    by_key = getattr(finding, "toward", None) == "expected" or getattr(finding, "of", None) == "correct"
    if (
        by_key
        and design.task.is_single
        and people
        and people.scores
        and getattr(finding, "level", "") == "vote"
        and not isinstance(finding, Rate)
    ):
        return 'people\'s scores say which of two is better, so it needs level = "unit".'
    if by_key and design.task.is_single and not (people and not people.jurors):
        return 'it needs the right answers. Say where they are, as in [people] columns = "expected".'
    return None


def _of_juror(juror: Juror, task: Task) -> str | None:
    meanings = set(juror.prompt.labels.values()) if juror.prompt else set()
    allowed = {"pass", "fail", *range(task.scale[0], task.scale[1] + 1)} if task.is_single else {"A", "B", "N"}
    if unknown := meanings - allowed:
        wanted = "pass, fail or a score on the scale" if task.is_single else "A, B or N"
        return f"a label means {wanted}, and not {unknown.pop()}."
    if getattr(juror, "pass_at", None) is not None and not (task.is_single and juror.is_metric):
        return "pass_at here is for a metric that judges one text at a time."
    if task.is_single and (juror.sees_one_order or getattr(juror, "mark_differences", False)):
        return "one_order and mark_differences are for pairs."
    if isinstance(juror, PersonJuror) and not juror.gives_scores:
        return "a person answers by the page's buttons. Leave pattern and json_key out of the prompt."
    if isinstance(juror, ColumnJuror) and not task.is_single and "*" not in juror.column:
        return 'in a pair it needs a number for each candidate. Put a * for the name, as in "comet_*".'
    return None
