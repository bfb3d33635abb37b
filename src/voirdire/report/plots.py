"""The plots. Each is a table with a column of dots, so that it reads without colour and in any format."""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.ballots import Ballots
from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.counts import POWER_FOR
from voirdire.analysis.figures import (
    BriefTest,
    ContrastChecks,
    CountRuleChances,
    DoseLadderFigures,
    Figures,
    LeaderFigures,
    MarginTestFigures,
    PermutationTestFigures,
    RankingFigures,
    SequentialFigures,
    SignTestFigures,
)
from voirdire.analysis.results import FamilyResult, Measured
from voirdire.analysis.selection import Selection
from voirdire.analysis.tallies import ArmTally
from voirdire.design.model import Design
from voirdire.plan.plan import Plan
from voirdire.report.blocks import Block, Cell, Depth, Dot, Link, Paragraph, Section, Table
from voirdire.report.subject import Subject
from voirdire.report.words import WEIGHED_OTHERWISE, interval, number, probability
from voirdire.stats.intervals import Interval

_GRID_ROWS = 40
_SIGNS = {1: ("▲", "for the first in both orders"), -1: ("▽", "for the second in both orders"), 0: ("·", "split")}


class _Effect(NamedTuple):
    label: Link
    value: Fraction
    interval: Interval | None
    of_a_difference: bool = False
    """Whether it can lie beyond one."""
    lead: int = 0
    """The side that its test has ahead, if that is known."""


def sections(analysed: Analysed) -> Iterator[Section]:
    results = analysed.results
    findings = {name: each.measured for name, each in results.registered.findings.items() if each.measured}
    arms = {name: arm.tally for name, arm in results.registered.arms.items() if arm.tally}
    yield Section(
        "Effects",
        [_effects(findings, analysed.registered), _contrasts(findings)],
        Depth.MARKDOWN,
    )
    yield Section("Detection by dose", [_doses(arms, analysed.registered.plan)], Depth.MARKDOWN)
    yield Section("Drop in each sense", [_drops(arms, analysed.registered.design)], Depth.MARKDOWN)
    yield Section("Chance and power", list(_power(findings, results.families)), Depth.MARKDOWN)
    yield Section("Every unit", list(_grids(list(arms), analysed.registered.ballots)), Depth.HTML)


def _own_effect(name: str, measured: Measured) -> Iterator[_Effect]:
    match measured.figures:
        case SignTestFigures(effect=Fraction() as value) as test:
            is_contrast = isinstance(measured.context, ContrastChecks)
            yield _Effect(Link(name, name), value, test.effect_interval, is_contrast, test.lead)
        case MarginTestFigures(effect=Fraction() as value) as margin:
            yield _Effect(Link(name, name), value, margin.effect_interval)
        case SequentialFigures(effect=Fraction() as value) as stopped:
            yield _Effect(Link(name, name), value, stopped.effect_interval, abs(value) > 1, stopped.lead)
        case LeaderFigures(pairs=pairs):
            for pair in (each for each in pairs if each.effect is not None):
                label = Link(
                    f"{name}: {pair.text} against {pair.rival}, on {pair.clusters} clusters",
                    name,
                    {"text": pair.text, "rival": pair.rival},
                )
                lead = 1 if pair.better == pair.text else -1 if pair.better else 0
                yield _Effect(label, pair.effect or Fraction(0), pair.effect_interval, lead=lead)
        case PermutationTestFigures(effect=Fraction() as value):
            yield _Effect(Link(name, name), value, None, of_a_difference=True)


def _effects_in_series(name: str, figures: Figures) -> Iterator[_Effect]:
    tests: list[tuple[Link, BriefTest]] = []
    if isinstance(figures, DoseLadderFigures):
        tests = [(Link(f"{name}: {arm}", name, {"arm": arm}), dose) for arm, dose in figures.doses.items()]
    elif isinstance(figures, RankingFigures):
        for pair in figures.pairs:
            label = f"{name}: {pair.text} against {pair.rival}, p after Holm {float(pair.p_adjusted):.2g}"
            tests.append((Link(label, name, {"text": pair.text, "rival": pair.rival}), pair.test))
    return (
        _Effect(label, test.effect, test.effect_interval, lead=test.lead)
        for label, test in tests
        if test.effect is not None
    )


def _effects(findings: dict[str, Measured], conclusions: Conclusions) -> Table:
    design = conclusions.design
    effects = [effect for name, each in findings.items() for effect in _own_effect(name, each)]
    effects += [effect for name, each in findings.items() for effect in _effects_in_series(name, each.figures)]
    reach = max((2 * max(1, ceil(abs(each.value) / 2)) for each in effects if each.of_a_difference), default=1)
    reach = max(reach, design.task.steps) if design.task.is_single else reach
    rows: list[list[Cell]] = []
    for effect in effects:
        # An interval of format 1 may pass the scale's ends.
        ends = [min(reach, max(-reach, end)) for end in effect.interval or ()]
        dot = Dot(float(effect.value), (-reach, reach), 0, ends)
        # A pair of a ranking has its sides in its label.
        where = effect.label.where
        up = where["text"] if "text" in where else Subject(conclusions, effect.label.finding or "", where).sides.up
        rows.append([effect.label, f"{number(effect.value, signed=True)} {interval(ends)}", dot, up])
    caption = "The mean score, with an approximate 95% interval across clusters."
    if design.task.is_single and any(juror.is_metric for juror in design.jurors.values()):
        caption += " For a metric a row scores +1 or −1, by which number is the higher, however small the gap."
    if any(each.lead * each.value < 0 for each in effects):
        caption += WEIGHED_OTHERWISE
    return Table(["Finding", "Effect", "", "Above 0 is for"], rows, caption, "stacked", (f"−{reach}", f"+{reach}"))


def _contrasts(findings: dict[str, Measured]) -> Table:
    rows: list[list[Cell]] = []
    for name, each in findings.items():
        if isinstance(checks := each.context, ContrastChecks) and isinstance(each.figures, SignTestFigures):
            changes = (*checks.effect_in_order.values(), checks.first_slot_change, checks.none_change)
            tails = probability(each.figures.p_two_sided), probability(checks.p_clustered)
            rows.append([Link(name, name), *tails, *(number(change, signed=True) for change in changes)])
    head = ["Contrast", "Two-sided p", "Cluster sign-flip p", "In one order", "In the other"]
    caption = "A drift towards one slot, or towards no preference, can pass for a change of mind."
    return Table([*head, "Move to the first slot", "Move to no preference"], rows, caption, "stacked")


def _doses(arms: dict[str, ArmTally], plan: Plan) -> Table:
    rows: list[list[Cell]] = []
    edits = {name: [len(item.edits) for item in plan.items if item.arm == name] for name in arms}
    edited = [name for name in arms if any(edits[name])]
    for name in sorted(edited, key=lambda name: (plan.design.role(name), -max(edits[name]))):
        units = arms[name].whole.units
        if whole := units.in_favour + units.against + units.split:
            dose, dot = f"{sum(edits[name]) / len(edits[name]):.3g}", Dot(units.in_favour / whole, (0, 1), 0.25)
            rows.append(
                [Link(name, where={"arm": name}), plan.design.role(name), dose, f"{units.in_favour}/{whole}", dot]
            )
    caption = "Units for the unedited text. Two fair coins give a quarter, and a metric that guesses gives half."
    return Table(["Arm", "Role", "Edits an item", "Units for", ""], rows, caption, ends=("never", "always"))


def _drops(arms: dict[str, ArmTally], design: Design) -> Table:
    reach = design.task.scale[1] - design.task.scale[0]
    rows: list[list[Cell]] = []
    for name, arm in arms.items():
        admissible = design.arms[name].admissible
        for line, (sense, drop) in enumerate(arm.whole.drops.items()):
            note = "comparator only" if admissible is not None and sense not in admissible else ""
            label = "" if line else Link(name, where={"arm": name})
            rows.append([label, sense, number(drop, signed=True), Dot(float(drop), (-reach, reach), 0), note])
    return Table(
        ["Arm", "Sense", "Drop", "", ""],
        rows,
        "The mean score of the first of each pair, or of the intact text, minus the other's.",
        ends=(f"−{reach}", f"+{reach}"),
    )


def _power(findings: dict[str, Measured], families: dict[str, FamilyResult]) -> Iterator[Block]:
    rules = {name: each.context for name, each in findings.items() if isinstance(each.context, CountRuleChances)}
    nulls = [[name, probability(each.null), probability(each.null_clustered)] for name, each in rules.items()]
    yield Table(
        ["Rule", "If votes are fair coins", "If all votes on an item agree"], nulls, "The chance of holding by luck."
    )
    powers = {name: list(map(float, each.power.values())) for name, each in rules.items()}
    rows: list[list[Cell]] = [
        [name, *(f"{chance:.3f}" for chance in power), Dot(power[-2], (0, 1), 0.8, (min(power), max(power)))]
        for name, power in powers.items()
    ]
    caption = "Power, by the chance that a unit is for, where 5% go against. The dot is at 0.8 and the bar spans all."
    yield Table(["Rule", *(str(float(plus)) for plus in POWER_FOR), ""], rows, caption, ends=("0", "1"))
    for name, family in families.items():
        members = ", ".join(family.findings)
        yield Paragraph(f"Family-wise rate of {name} ({members}): at most {probability(family.bonferroni)}.")


def _grids(arms: list[str], ballots: Ballots) -> Iterator[Block]:
    plan, scores = ballots.plan, ballots.by_unit()
    if arms:
        yield Paragraph(
            "▲ for the first of a pair, or the intact text, in both orders; ▽ for the other in both; · "
            "undecided; ? incomplete.",
            "aside",
        )
    for name in arms:
        units = Selection(plan, {"arm": [name]}).units()
        columns = list(dict.fromkeys((unit.condition, unit.juror) for unit in units))
        items = list(dict.fromkeys(unit.item.id for unit in units))
        grid: dict[str, list[Cell]] = {item: [item, *[""] * len(columns)] for item in items[:_GRID_ROWS]}
        for unit in units:
            if unit.item.id in grid:
                sign, title = ("?", "incomplete") if scores.is_void(unit.number) else _SIGNS[scores.low[unit.number]]
                where = {"arm": name, "item": unit.item.id, "condition": unit.condition, "juror": unit.juror}
                grid[unit.item.id][1 + columns.index((unit.condition, unit.juror))] = Link(sign, None, where, title)
        conditioned = len(plan.design.conditions) > 1
        head = ["Item", *(f"{condition} {juror}" if conditioned else juror for condition, juror in columns)]
        more = f" (the first {_GRID_ROWS} of {len(items)} items; the export has all)" if len(items) > _GRID_ROWS else ""
        yield Table(head, list(grid.values()), name + more, style="grid")
