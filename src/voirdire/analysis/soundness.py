"""Checks that a design's findings select what exists, and can be computed on it."""

from collections.abc import Iterator

from voirdire.analysis.corrected import CorrectedStatistic
from voirdire.analysis.findings import Findings
from voirdire.analysis.margins import MarginTestStatistic
from voirdire.analysis.people import AgreementStatistic
from voirdire.analysis.sequential import SequentialSignTest
from voirdire.analysis.series import DoseLadderStatistic
from voirdire.analysis.significance import SignTestStatistic
from voirdire.analysis.statistic import Statistic
from voirdire.design import findings as kinds
from voirdire.design.base import Where
from voirdire.design.findings import Finding
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import Design
from voirdire.errors import BadInput, did_you_mean
from voirdire.plan.plan import FACTORS, Plan


def check_selections(plan: Plan) -> Findings:
    """The findings, once every factor and level that they name is known to exist."""
    factors = [*FACTORS, "candidate", *dict.fromkeys(name for item in plan.items for name in item.fields)]
    for place, where in selectors(plan.design):
        for name, levels in where.items():
            if name not in factors:
                raise BadInput(f'{DESIGN_FILE}: {place}: there is no factor "{name}". {did_you_mean(name, factors)}')
            for level in levels:
                if level not in (known := plan.levels(name)):
                    shadowed = name in FACTORS and any(name in item.fields for item in plan.items)
                    hint = (
                        f'The column "{name}" is hidden by the factor of that name: rename it.'
                        if shadowed
                        else did_you_mean(level, known)
                    )
                    raise BadInput(f'{DESIGN_FILE}: {place}: no {name} is "{level}". {hint}')
    findings = Findings(plan, addenda=True)
    for name, statistic in findings.statistics.items():
        if fault := _unsound(plan.design.findings[name], statistic, plan.design):
            raise BadInput(f"{DESIGN_FILE}: findings.{name}: {fault}.")
    _check_looks(findings)
    return findings


def _check_looks(findings: Findings) -> None:
    design, governed = findings.design, dict[int, str]()
    for name in (name for name, finding in design.findings.items() if finding.stops_early):
        place, positions = f"{DESIGN_FILE}: findings.{name}.looks", findings.statistics[name].positions
        if other := next((governed[at] for at in positions if at in governed), None):
            raise BadInput(
                f'{place}: "{other}" has looks on some of the same calls, and only one can decide when to stop.'
            )
        if any(design.jurors[each].provider in ("person", "imported") for each in findings.touched(name, "juror")):
            raise BadInput(f"{place}: people and imported votes do not come in waves. Leave out looks.")
        if len(findings.touched(name, "stage")) > 1 or design.findings[name].addendum:
            raise BadInput(f"{place}: its calls must all be in one regular stage.")
        test = findings.statistics[name]
        texts = (
            test.fixed.measure.anchors if isinstance(test, SequentialSignTest) and test.fixed.measure.of_texts else []
        )
        if any(call.item.has_a_rival for call in texts):
            raise BadInput(f'{place}: it could stop between a text and its rival. Test units, or set rival = "".')
        governed |= dict.fromkeys(positions, name)


def _unsound(finding: Finding, statistic: Statistic, design: Design) -> str | None:
    if not statistic.positions:
        # `import` describes consistency even where the votes have one order only.
        if design.is_imported and isinstance(finding, kinds.Rate) and finding.of == "consistent":
            return None
        return "it selects no votes. Check its arm, where and minus, and that some juror gives what it reads"
    if isinstance(statistic, SequentialSignTest):
        statistic = statistic.fixed
    narrowings = [finding.where, *finding.by, *(where for _, where in finding.changes())]
    narrowings += [each.without for each in design.sensitivity.values()]
    if _reads_whole_units(finding) and any("order" in each for each in narrowings):
        return (
            "a unit has both orders, so it cannot be narrowed by order, here or in a sensitivity analysis. "
            'Tests take level = "vote"'
        )
    if (
        isinstance(statistic, SignTestStatistic)
        and statistic.measure.of_texts
        and statistic.measure.toward == "text"
        and not statistic.finding.minus
    ):
        return 'it has nothing to compare these texts with. Add minus, or use test = "rate" with of = "pass" or "score"'
    if isinstance(statistic, AgreementStatistic | CorrectedStatistic) and (fault := statistic.fault()):
        return fault
    if isinstance(statistic, DoseLadderStatistic):
        doses = [
            max((len(call.item.edits) for call in test.measure.anchors), default=0) for test in statistic.tests.values()
        ]
        if doses != sorted(doses, reverse=True):
            return f"list the arms from the highest dose to the lowest. Their items have up to {doses} edits"
    if isinstance(finding, kinds.SignTest) and finding.cluster == "candidate":
        return "an item has two candidates, so they cannot be its cluster"
    if isinstance(statistic, SignTestStatistic | MarginTestStatistic):
        cells = [cell for side in statistic.measure.sides for cell in side.cells]
        if len(set(cells)) < len(cells):
            return "minus selects some of the same votes again. Narrow the first side with where"
    return None


def _reads_whole_units(finding: Finding) -> bool:
    match finding:
        case kinds.Rate():
            return finding.of == "consistent" or finding.level == "unit"
        case kinds.Drop() | kinds.ScaleUse():
            return False
        case kinds.Compared():
            return finding.level == "unit"
    return True


def selectors(design: Design) -> Iterator[tuple[str, Where]]:
    for name, finding in design.findings.items():
        yield f"findings.{name}.where", finding.where
        yield f"findings.{name}.by", {factor: [] for factors in finding.by for factor in factors}
        yield from ((f"findings.{name}.{key}", where) for key, where in finding.changes())
        if isinstance(finding, kinds.SignTest) and finding.cluster != "cell":
            yield f"findings.{name}.cluster", {finding.cluster: []}
    yield from ((f"sensitivity.{name}.without", each.without) for name, each in design.sensitivity.items())
    # A successor's table may lack such a column, and to drop the key would unregister the findings.
    yield "people.by", {name: [] for name in (design.people.by if design.people and not design.parent else [])}
    yield "repeats.by", {name: [] for name in (design.repeats.by if design.repeats else [])}
    simulated = {f"jurors.{name}": juror for name, juror in design.jurors.items() if juror.provider == "simulated"}
    for place, jury in (simulated | {f"juries.{name}": jury for name, jury in design.juries.items()}).items():
        yield from ((f"{place}.pulls", pull.where) for pull in jury.pulls)
        yield f"{place}.taste_by", {name: [] for name in jury.taste_by}
        yield f"{place}.ranking", {"candidate": jury.ranking}
