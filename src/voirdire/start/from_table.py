"""A complete design for a user's table, sized by the planner and fitted to a budget."""

from dataclasses import dataclass
from decimal import Decimal

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.findings import Findings
from voirdire.analysis.people import AgreementStatistic
from voirdire.analysis.sequential import TooLargeForLooks
from voirdire.analysis.soundness import check_selections
from voirdire.audit.logic import logic_problems
from voirdire.audit.outcomes import Outcomes
from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput
from voirdire.exact import round_up, usd
from voirdire.plan.cost import Tariff, quote
from voirdire.plan.plan import Plan
from voirdire.start.notes import design_notes, reach_of
from voirdire.start.pricing import CAPS
from voirdire.start.request import TableRequest
from voirdire.start.writer import Writer


@dataclass(frozen=True)
class DesignSummary:
    """What there is to say about a design that was made from a table."""

    notes: list[str]
    kind: str
    rows: int
    detectable_difference: float | None
    power: float | None
    calls: int
    worst_case_usd: Decimal
    central_usd: Decimal


def design_for(request: TableRequest) -> tuple[dict[str, bytes], DesignSummary]:
    """The files of the new experiment, and what there is to say about it."""
    try:
        return _written_by(Writer(request))
    except TooLargeForLooks:
        return _written_by(Writer(request, may_stop_early=False))


def _written_by(writer: Writer) -> tuple[dict[str, bytes], DesignSummary]:
    budget = writer.request.budget
    rows = writer.first_rows()
    fewest_rows = min(writer.sizing.fewest_rows(), rows)
    lower_caps = list(CAPS[1:] if writer.pricing.uncapped else ())
    while True:
        priced = quote(plan := writer.plan(rows))
        price = priced.worst_case_usd
        if budget is None or price <= budget:
            break
        if lower_caps:
            writer.pricing.cap_at(lower_caps.pop(0))
            continue
        if rows <= fewest_rows:
            raise BadInput(
                f"--budget: the smallest sound design costs ${usd(price)} at worst. Raise it, or seat cheaper jurors."
            )
        rows = max(fewest_rows, min(rows - 1, int(rows * budget / price)))
    if writer.tests_agreement and not _can_agree(plan):
        writer.tests_agreement = False
        priced = quote(plan := writer.plan(rows))
    check_selections(plan)
    text = writer.text(rows, round_up(price + _spare(writer, plan), Decimal("0.01")) if budget is None else budget)
    _refuse_if_hopeless(writer, plan)
    reach = reach_of(writer, plan, rows)
    cost = f"It makes {priced.calls} calls, for about ${usd(priced.central_usd)} and at worst ${usd(price)}."
    if not price:
        cost = f"It makes {priced.calls} calls, which cost nothing."
    notes = [*design_notes(writer, rows), *filter(None, [reach.words]), cost]
    summary = DesignSummary(
        notes, writer.kind, rows, reach.difference, reach.chance, priced.calls, price, priced.central_usd
    )
    return {DESIGN_FILE: text.encode(), **writer.data}, summary


def _spare(writer: Writer, plan: Plan) -> Decimal:
    """A standing check must also cover the week in which every row changes."""
    unchanged = [call for call in plan.calls if not call.is_asked]
    return Tariff(plan.design).reservation(unchanged) if writer.kind == "regress" else Decimal(0)


def _can_agree(plan: Plan) -> bool:
    findings = Findings(plan)
    tests = {name: each for name, each in findings.statistics.items() if isinstance(each, AgreementStatistic)}
    if any(each.fault() or not each.positions for each in tests.values()):
        return False
    return bool(plan.design.labellers) or all(
        each.outcome(Ballots.unknown(plan), False) is None for each in tests.values()
    )


def _refuse_if_hopeless(writer: Writer, plan: Plan) -> None:
    problems = list(logic_problems(Outcomes(Findings(plan)), []))
    if writer.kind == "regress":
        has_lost_rows = any(item.fixed_vote == -1 or not item.text.strip() for item in plan.items)
        problems = [each for each in problems if each.subject != "worse" and not has_lost_rows]
    if found := next(
        (
            each
            for each in problems
            if each.code == "unreachable" and each.disposed(plan.design.dispositions, {}).blocks
        ),
        None,
    ):
        raise BadInput(
            f"{writer.request.table}: too few independent rows can be used. {found.message} "
            "Add rows or clusters, or ask for less: fewer candidates, or a wider margin."
        )
