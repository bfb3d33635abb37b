"""Problems by which a design would throw away answers or rows without a word."""

from collections.abc import Iterator

from voirdire.analysis.findings import Findings
from voirdire.analysis.sequential import SequentialStatistic
from voirdire.analysis.soundness import selectors
from voirdire.design.findings import CorrectedRate, DoseLadder
from voirdire.design.model import Design
from voirdire.design.problem import BLOCKING, WARNING, Problem
from voirdire.materials.item import Item
from voirdire.plan.plan import FACTORS, Plan


def waste_problems(findings: Findings) -> Iterator[Problem]:
    yield from _unusable_labels(findings.design)
    yield from _forced_ties(findings)
    yield from _shared_clusters(findings)
    yield from _shadowed_columns(findings.plan)
    yield from _spoilt_by_looks(findings)
    yield from _unjudged_rows(findings)


def _unjudged_rows(findings: Findings) -> Iterator[Problem]:
    for name in findings.statistics:
        if isinstance(findings.design.findings[name], CorrectedRate):
            for juror, rows in findings.rows_without_a_cell(name).items():
                message = (
                    f'"{juror}" has an empty cell on {rows} rows, so "{name}" would be the rate of the others alone.'
                )
                mend = "Fill those cells in. Any value will do, as the labels correct it."
                yield Problem("unjudged-rows", BLOCKING, name, message, mend)


def _spoilt_by_looks(findings: Findings) -> Iterator[Problem]:
    for name, statistic in findings.statistics.items():
        finding = findings.design.findings[name]
        if findings.follows_a_stop(name) and not finding.descriptive:
            message = f'"{name}" reads calls that another finding stops buying early, so it will only describe them.'
            yield Problem(
                "follows-a-stop", WARNING, name, message, "Give it an arm of its own, or set descriptive = true."
            )
        if isinstance(statistic, SequentialStatistic) and not statistic.bounds_voids and finding.missing == "bound":
            message = f'With looks and several votes in a cluster, one void vote would leave "{name}" undetermined.'
            yield Problem("void-ends-looks", WARNING, name, message, 'Set missing = "exclude".')


def _unusable_labels(design: Design) -> Iterator[Problem]:
    for name, juror in design.jurors.items():
        ties = [label for label, choice in juror.prompt.labels.items() if choice == "N"] if juror.prompt else []
        if ties and not design.task.allow_none and not juror.order_blind:
            message = (
                f'For "{name}" the label "{ties[0]}" means N, which the task does not allow. Each such reply '
                "would be void."
            )
            yield Problem("tie-not-allowed", BLOCKING, name, message, "Set task.allow_none = true.")


def _forced_ties(findings: Findings) -> Iterator[Problem]:
    design, calls = findings.design, findings.plan.calls
    if design.task.allow_none:
        return
    forced = {
        at
        for at, call in enumerate(calls)
        if call.item.expected == 0 and call.is_asked and not design.jurors[call.juror].order_blind
    }
    if not forced:
        return
    scoring = [name for name in findings.statistics if getattr(design.findings[name], "of", None) == "correct"]
    decides = any(
        not design.findings[name].descriptive and forced.intersection(findings.statistics[name].positions)
        for name in scoring
    )
    items = len({calls[at].item.key for at in forced})
    message = (
        f"{items} items expect a tie, and jurors must choose A or B, so even a perfect jury is marked wrong on them."
    )
    mend = "Set task.allow_none = true, or leave those rows out with the arm's where."
    yield Problem("forced-tie", BLOCKING if decides else WARNING, "task", message, mend)


def _shared_clusters(findings: Findings) -> Iterator[Problem]:
    """Without a cluster column a row's id is its cluster, and two tables may use the same ids for other rows."""
    plan = findings.plan
    tables = {name: log for name, log in plan.materials.tables.items() if "cluster" not in log.columns}
    if len({log.file for log in tables.values()}) < 2:
        return
    for name, finding in findings.design.findings.items():
        if name not in findings.statistics or not finding.needs_evidence or isinstance(finding, DoseLadder):
            continue
        first: dict[str, Item] = {}
        for at in findings.selection(name).positions():
            item = plan.calls[at].item
            if item.origin.table in tables and _are_strangers(other := first.setdefault(item.cluster, item), item):
                files = [tables[each.origin.table or ""] for each in (other, item)]
                message = (
                    f'"{name}" takes row {item.cluster} of {files[0].file} and row {item.cluster} of '
                    f"{files[1].file} for "
                    "one cluster, and so with the rest, although their texts differ. That wastes rows."
                )
                severity = WARNING if all("id" in each.columns for each in files) else BLOCKING
                yield Problem(
                    "shared-clusters", severity, name, message, "Give the rows ids that differ between the tables."
                )
                break


def _are_strangers(one: Item, other: Item) -> bool:
    same_source = one.source == other.source and one.source.strip()
    return (
        one.origin != other.origin and not same_source and not {one.text, one.rival} & {other.text, other.rival} - {""}
    )


def _shadowed_columns(plan: Plan) -> Iterator[Problem]:
    fields = {name for item in plan.items for name in item.fields}
    named = {
        factor
        for place, where in selectors(plan.design)
        for factor in where
        if not (place.endswith("by") and factor == "juror")
    }
    for name in sorted(fields & {*FACTORS, "candidate"}):
        if name in named or name not in ("text", "rival"):
            message = (
                f'The column "{name}" has the name of a factor, so findings that say {name} get the factor and '
                "never the column."
            )
            yield Problem(
                "shadowed-column", BLOCKING if name in named else WARNING, name, message, "Rename the column."
            )
