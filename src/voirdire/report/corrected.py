"""The rate that people's labels correct, in words that need no statistics."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import CorrectedFigures
from voirdire.analysis.findings import Findings
from voirdire.design.findings import CorrectedRate
from voirdire.report.blocks import JURORS_UP_FRONT, Block, Cell, Dot, Paragraph, Table
from voirdire.report.words import between, listed, percent, span


class _Rate(NamedTuple):
    finding: str
    juror: str
    figures: CorrectedFigures


def _corrected_findings(analysed: Analysed) -> list[str]:
    return [name for name, each in analysed.results.registered.findings.items() if each.test == "corrected"]


def _corrected_rates(analysed: Analysed) -> list[_Rate]:
    """Apart from those of rows that an early stop has chosen."""
    rates = []
    for name in _corrected_findings(analysed):
        finding = analysed.results.registered.findings[name]
        if (measured := finding.measured) and not analysed.registered.findings.follows_a_stop(name):
            parts = [(juror, each.figures) for juror, each in measured.groups.get("juror", {}).items()]
            for juror, figures in parts or [("The jury", measured.figures)]:
                rates += [_Rate(name, juror, figures)] if isinstance(figures, CorrectedFigures) else []
    return rates


def _what_of(rate: _Rate, analysed: Analysed) -> str:
    """Nothing if there is one rate, and no other system's texts that it could be taken for."""
    findings = analysed.registered.findings
    if _corrected_findings(analysed)[1:]:
        return rate.finding
    read = findings.touched(rate.finding, "candidate")
    others = {name for item in findings.plan.items if not item.edits for name in item.names} - {"", *read}
    return f"{listed(read)} only" if others else ""


def corrected_headlines(analysed: Analysed) -> Iterator[Block]:
    rates, names = _corrected_rates(analysed), _corrected_findings(analysed)
    for rate in rates[:JURORS_UP_FRONT]:
        words = _corrected_in_words(rate, analysed.registered.findings)
        yield Paragraph(f"{of}: {words}" if (of := _what_of(rate, analysed)) else words, "lead")
    for name in dict.fromkeys(rate.finding for rate in rates):
        yield Paragraph(_bar(name, analysed))
    if any(map(analysed.registered.findings.follows_a_stop, names)):
        yield Paragraph("The votes decided how many rows were judged, so no rate for all rows can be given.")
    if any(rate.figures.declared_random for rate in rates):
        yield Paragraph(
            "This rests on your word that the labelled rows were drawn at random. If they were chosen in any "
            "other way, it does not hold."
        )


def _bar(name: str, analysed: Analysed) -> str:
    spec, finding = analysed.registered.design.findings[name], analysed.results.registered.findings[name]
    assert isinstance(spec, CorrectedRate)
    limits = {"at least": spec.min, "over": spec.above, "at most": spec.max, "under": spec.below}
    bar = " and ".join(f"{words} {float(100 * limit):g}%" for words, limit in limits.items() if limit is not None)
    if spec.descriptive or not bar:
        return ""
    which = f" for {name}" if _corrected_findings(analysed)[1:] else ""
    verdict = "shown" if finding.outcome == "holds" else "NOT SHOWN"
    said, measured = f"The bar set beforehand{which} is a rate of {bar}. That is {verdict}.", finding.measured
    if measured and isinstance(measured.figures, CorrectedFigures) and len(measured.groups.get("juror", {})) > 1:
        said += f" It goes by the judges together, who give {between(measured.figures.low, measured.figures.high)}."
    return said


def _corrected_in_words(rate: _Rate, findings: Findings) -> str:
    name, figures = rate.juror, rate.figures
    if figures.estimate is None:
        return f"No label came back, so the rate of {name} cannot be corrected."
    first, *others = findings.touched(rate.finding, "text")
    preferred = "the first candidate" if others else first
    people, judge = ("pass", "passes") if findings.design.labels_texts else (f"prefer {preferred} on", "does so on")
    rows = f"all {figures.rows:,} rows"
    if left_out := findings.rows_without_a_cell(rate.finding).get(name):
        rows = f"the {figures.rows:,} rows that {name} judged, which leaves out {left_out:,}"
    arms = findings.touched(rate.finding, "arm")
    tables = [each for arm, each in findings.plan.materials.arms.items() if arm in arms]
    if (in_the_table := max((each.rows for each in tables), default=0)) > figures.rows + (left_out or 0):
        blanks = ", leaving out blank texts" if any(each.skipped.get("blank") for each in tables) else ""
        rows = f"the {figures.rows:,} rows that were used (of the table's {in_the_table:,}{blanks})"
    usable = f" of the {figures.answered:,} on which it gave a usable answer" if figures.answered < figures.rows else ""
    alone = f"{name} alone {judge} {percent(figures.own_rate)}{usable}."
    alone = alone if figures.answered else f"{name} gave no usable answer."
    if figures.labelled == figures.rows:
        return f"People {people} {percent(figures.estimate)} of {rows}. Each has a label, so that is exact. {alone}"
    missing = (
        f" {figures.missing} more are missing, and the range allows for any answer there." if figures.missing else ""
    )
    return (
        f"People would {people} about {percent(figures.estimate)} of {rows}: "
        f"{between(figures.low, figures.high)}, with 95% confidence. "
        f"{alone} The correction uses {figures.labelled} labels.{missing}"
    )


def three_ways(analysed: Analysed) -> Table:
    def row(juror: str, label: str, value: Fraction | None, *ends: Fraction) -> list[Cell]:
        dot = "" if value is None else Dot(float(value), (0, 1), 0.5, [float(end) for end in ends])
        return [juror, label, percent(value), span(ends), dot]

    rows, corrected = list[list[Cell]](), _corrected_rates(analysed)
    for rate in corrected:
        each, alone, of = rate.figures, rate.figures.labels_alone, _what_of(rate, analysed)
        rows += [
            row(f"{rate.juror}, {of}" if of else rate.juror, "The judge alone", each.own_rate),
            row("", f"The {each.labelled} labels alone", alone.estimate, alone.low, alone.high),
            row("", "Both: the corrected rate", each.estimate, each.low, each.high),
        ]
    caption = "The judge's own rate may be biased. People's labels show where it errs, and that corrects the rate."
    return Table(["Judge", "From", "Rate", "95% range", ""], rows, caption, ends=("0%", "100%"))


def remark_on_steps(analysed: Analysed) -> Iterator[Block]:
    if (step := max((each.figures.step for each in _corrected_rates(analysed)), default=1)) > 1:
        yield Paragraph(
            f"With so many rows, the exact bounds were sought in steps of {step} rows and widened by two steps.",
            "aside",
        )
