"""The one picture of the first screen, for each kind of question."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import (
    CountRuleFigures,
    LeaderFigures,
    MarginTestFigures,
    RankingFigures,
    SequentialFigures,
    SignTestFigures,
    UnitCounts,
)
from voirdire.analysis.results import Measured
from voirdire.design.findings import MarginTest
from voirdire.report import cards, people
from voirdire.report.arms import ArmCounts
from voirdire.report.blocks import Bar, Cell, Dot, Link, Table
from voirdire.report.corrected import three_ways
from voirdire.report.leaderboard import against_the_leader, leaderboard
from voirdire.report.outcomes import Wording
from voirdire.report.sides import Sides, changed_levels, sides_of
from voirdire.report.subject import Subject
from voirdire.report.words import WEIGHED_OTHERWISE, number, percent

_MOST_ROWS = 8


def picture(analysed: Analysed, main: Sequence[str]) -> Table | None:
    """`main` has the findings that answer the question."""
    return next((each for each in _pictures(analysed, main) if each.rows), None)


def _pictures(analysed: Analysed, main: Sequence[str]) -> Iterator[Table]:
    """In order of preference."""
    results, design = analysed.results, analysed.registered.design
    shown = {name: each.measured for name, each in results.registered.findings.items() if each.measured}
    yield cards.side_by_side(analysed)
    yield three_ways(analysed)
    for name in main[:1]:
        subject, figures = Subject(analysed.registered, name), shown[name].figures
        if isinstance(figures, RankingFigures) and len(figures.pairs) > 1:
            yield _of_its_group(subject, leaderboard(subject, figures))
        elif isinstance(figures, LeaderFigures):
            yield _of_its_group(subject, against_the_leader(subject, figures))
        elif isinstance(figures, MarginTestFigures) and figures.sides:
            yield _two_judges(subject, figures.sides)
        elif any(call.item.edits for call in subject.calls):
            yield by_dose(analysed)
        elif subject.is_contrast:
            yield _contrasts(analysed, shown)
        elif subject.toward == "text":
            yield _of_its_group(subject, _by_juror(subject, shown[name]))
    yield people.first_picture(analysed)
    yield by_dose(analysed)
    yield _pass_rates(analysed) if design.task.is_single else _arms(analysed)


def _of_its_group(subject: Subject, table: Table) -> Table:
    return replace(table, caption=subject.for_its_group + table.caption)


def _three(figures: object) -> tuple[int, int, int] | None:
    """For the first side, undecided, and for the second."""
    match figures:
        case SignTestFigures() | MarginTestFigures() | SequentialFigures():
            return figures.positive, figures.ties, figures.negative
        case RankingFigures(pairs=[pair]):
            return pair.test.positive, pair.test.ties, pair.test.negative
        case CountRuleFigures(units=units):
            return units.in_favour, units.split, units.against
    return None


def _bars(rows: list[list[Cell]], sides: Sides, caption: str) -> Table:
    return Table(["", sides.up, "undecided", sides.down, ""], rows, caption, ends=sides)


def _by_juror(subject: Subject, measured: Measured) -> Table:
    if isinstance(measured.figures, RankingFigures) and measured.figures.pairs:
        subject = subject.within(text=measured.figures.pairs[0].text, rival=measured.figures.pairs[0].rival)
    groups = measured.groups.get("juror", {})
    parts = [("Together" if len(groups) > 1 else next(iter(groups), ""), subject, measured.figures)]
    parts += [(name, subject.within(juror=name), each.figures) for name, each in groups.items() if len(groups) > 1]
    rows: list[list[Cell]] = []
    for label, part, figures in parts[:_MOST_ROWS]:
        if counts := _three(figures):
            rows.append(
                [label, *(part.count(n, side) for n, side in zip(counts, (1, 0, -1), strict=True)), Bar(*counts)]
            )
    why = (
        "the two had the same mark"
        if subject.conclusions.design.task.is_single
        else "a tie, or a verdict that changed when the two texts swapped places"
    )
    return _bars(rows, subject.sides, f"Undecided means {why}.")


def _two_judges(subject: Subject, sides: tuple[UnitCounts, UnitCounts]) -> Table:
    spec = subject.spec
    assert isinstance(spec, MarginTest)
    rows: list[list[Cell]] = []
    for name, units in zip(changed_levels({"arm": spec.arm} | spec.where, spec.minus[0]), sides, strict=True):
        counts = units.in_favour, units.split, units.against
        rows.append([name, *map(str, counts), Bar(*counts)])
    return _bars(
        rows, Sides("right", "wrong") if subject.toward == "expected" else subject.sides, "Rows, for each of the two."
    )


def _contrasts(analysed: Analysed, shown: dict[str, Measured]) -> Table:
    """Those of one condition stand together, so that each is beside its placebo."""
    design, seen, rows = analysed.registered.design, set[tuple[int, ...]](), list[tuple[list[str], list[Cell]]]()
    wording = Wording(analysed.registered)
    subjects = [Subject(analysed.registered, name) for name in shown if not design.findings[name].descriptive]
    effects = [
        (each, figures)
        for each in subjects
        if each.is_contrast and isinstance(figures := shown[each.name].figures, SignTestFigures)
    ]
    reach = max([1, *(ceil(abs(float(figures.effect or 0))) for _, figures in effects)])
    for subject, figures in effects:
        if figures.effect is not None and (read := tuple(subject.statistic.positions)) not in seen:
            seen.add(read)
            is_placebo = all(design.role(call.item.arm) == "placebo" for call in subject.calls)
            label = subject.link(("Placebo: " if is_placebo else "") + (subject.spec.about or subject.name))
            outcome = wording.of(subject.name, analysed.results.registered.findings[subject.name])
            dot = Dot(float(figures.effect), (-reach, reach), 0, figures.effect_interval)
            cells: list[Cell] = [label, outcome, number(figures.effect, signed=True), dot]
            rows.append((subject.spec.where.get("condition", []), cells))
    order = [condition for condition, _ in rows]
    rows.sort(key=lambda row: order.index(row[0]))
    sides = sides_of((call.item for subject, _ in effects for call in subject.calls), design)
    caption = (
        "How far the verdict moved. The line is the likely range, and one that crosses the middle could be no "
        "move at all."
    )
    if any(figures.lead * (figures.effect or 0) < 0 for _, figures in effects):
        caption += WEIGHED_OTHERWISE
    ends = f"towards {sides.down}", f"towards {sides.up}"
    return Table(["What was tested", "Outcome", "Move", ""], [row for _, row in rows[:_MOST_ROWS]], caption, ends=ends)


def by_dose(analysed: Analysed) -> Table:
    plan, design, rows = (
        analysed.registered.plan,
        analysed.registered.design,
        list[tuple[tuple[str, float], list[Cell]]](),
    )
    for name, arm in analysed.results.registered.arms.items():
        edits = [len(item.edits) for item in plan.items if item.arm == name]
        if any(edits) and (whole := arm.tally.whole if arm.tally else arm.marks.whole if arm.marks else None):
            role, dose = design.role(name), sum(edits) / len(edits)
            kind = "harmless edit" if role == "sham" else "planted error"
            label = Link(f"{dose:.3g} {kind}{'' if dose == 1 else 's'} ({name})", where={"arm": name})
            counts = ArmCounts(analysed.registered, {"arm": name})
            units = whole.units.in_favour, whole.units.split, whole.units.against
            cells = [counts.units(n, side) for n, side in zip(units, (1, 0, -1), strict=True)]
            rows += [((role, -dose), [label, *cells, Bar(*units)])] if any(units) else []
    caption = (
        "Each text beside an edited copy. A sound judge chooses the intact one against errors, and not against "
        "harmless edits."
    )
    ordered = [row for _, row in sorted(rows, key=lambda row: row[0])]
    return _bars(ordered[:_MOST_ROWS], Sides("intact text", "edited copy"), caption)


def _pass_rates(analysed: Analysed) -> Table:
    design, rows = analysed.registered.design, list[list[Cell]]()
    for arm in analysed.results.registered.arms.values():
        for juror, part in arm.marks.jurors.items() if arm.marks else ():
            for candidate, marks in part.candidates.items():
                passed, failed = marks.votes.passed, marks.votes.failed
                row: list[Cell] = [
                    juror,
                    "" if candidate == "text" else candidate,
                    f"{passed:,} of {passed + failed:,}",
                ]
                if passed + failed and juror not in design.labellers and all(row[:2] != each[:2] for each in rows):
                    rows.append([*row, percent(passed / (passed + failed)), Bar(passed, 0, failed)])
    unlabelled = "" if design.people else " Without people's labels, nothing shows whether it was right."
    caption = f"What each judge passed.{unlabelled}"
    return Table(["Judge", "Texts of", "Passed", "", ""], rows[: 2 * _MOST_ROWS], caption, ends=("passed", "failed"))


def _arms(analysed: Analysed) -> Table:
    conclusions, rows = analysed.registered, list[list[Cell]]()
    for name, arm in analysed.results.registered.arms.items():
        for juror, tally in arm.tally.jurors.items() if arm.tally else ():
            counts, units = ArmCounts(conclusions, {"arm": name, "juror": juror}), tally.units
            numbers = units.in_favour, units.split, units.against
            cells = (counts.units(n, side) for n, side in zip(numbers, (1, 0, -1), strict=True))
            rows += [[f"{juror} on {name}", *cells, Bar(*numbers)]] if any(numbers) else []
    return _bars(
        rows[:_MOST_ROWS],
        sides_of(conclusions.plan.items, conclusions.design),
        "Comparisons, by what was chosen in both orders.",
    )
