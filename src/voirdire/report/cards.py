"""Each juror's card: the checks that it passed, and those that it did not."""

from collections.abc import Iterator
from fractions import Fraction

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import Figures, RateFigures
from voirdire.analysis.results import FindingResult, Group
from voirdire.design.findings import Finding, Rate
from voirdire.design.model import Design
from voirdire.report.blocks import JURORS_UP_FRONT, Cell, Section, Table
from voirdire.report.figures import in_words
from voirdire.report.subject import Subject
from voirdire.report.words import percent

FLAW, NOT_SHOWN = "FLAW", "NOT SHOWN"


def _own(finding: FindingResult, juror: str) -> Group | None:
    return finding.measured.groups.get("juror", {}).get(juror) if finding.measured else None


def marks_of(analysed: Analysed, juror: str) -> dict[str, str]:
    """For each check that applies to it."""
    design, findings = analysed.registered.design, analysed.results.registered.findings
    checks = [*design.card.wants, *design.card.fears] if design.card else []
    return {name: _mark(name, own, design) for name in checks if (own := _own(findings[name], juror))}


def side_by_side(analysed: Analysed) -> Table:
    findings = analysed.results.registered.findings
    marks = {juror: marks_of(analysed, juror) for juror in list(analysed.results.cards)[:JURORS_UP_FRONT]}
    marks = {juror: each for juror, each in marks.items() if each}

    def cell(name: str, juror: str) -> str:
        if not (mark := marks[juror].get(name)):
            return "does not apply"
        own, word = _own(findings[name], juror), "passed" if mark in ("shown", "met") else mark
        if not (own and isinstance(own.figures, RateFigures) and (value := own.figures.value) is not None):
            return word
        is_short = value < (getattr(analysed.registered.design.findings[name], "above", None) or 0)
        return f"{word} ({'only ' if is_short else ''}{percent(value)})"

    rows: list[list[Cell]] = [
        [Subject(analysed.registered, name).link(findings[name].about), *(cell(name, juror) for juror in marks)]
        for name in dict.fromkeys(name for each in marks.values() for name in each)
    ]
    caption = (
        "A FLAW has evidence against the judge. NOT SHOWN means too little evidence, even if the share looks good."
    )
    return Table(["Check", *marks], rows, caption, "card")


def sections(analysed: Analysed) -> Iterator[Section]:
    results, design = analysed.results, analysed.registered.design
    on_card = [*design.card.wants, *design.card.fears, *design.card.shows] if design.card else []
    for juror in results.cards:
        rows, marks = list[list[Cell]](), marks_of(analysed, juror)
        for name in on_card:
            subject = Subject(analysed.registered, name, {"juror": juror})
            rows += _rows(subject, results.registered.findings[name], marks.get(name, ""))
        if spent := results.spend.jurors.get(juror):
            rows.append(["Cost per call", "", f"${float(Fraction(spent.usd) / spent.attempts):.5f}"])
        label = design.jurors[juror].label
        yield Section(f"Card: {juror}" + (f" ({label})" if label else ""), [Table(["", "", ""], rows, style="stacked")])


def _mark(name: str, own: Group, design: Design) -> str:
    """A virtue is shown or it is not. It is called a flaw only on evidence against it."""
    if design.card and name in design.card.fears:
        return FLAW if own.outcome == "holds" else "not found"
    spec = design.findings[name]
    if own.outcome == "holds":
        return "shown" if spec.needs_evidence else "met"
    if own.outcome == "fails" and (not spec.needs_evidence or _is_excluded(spec, own.figures)):
        return FLAW
    return NOT_SHOWN


def _is_excluded(spec: Finding, figures: Figures) -> bool:
    """Whether a rate's bounds lie outside its band."""
    if not (isinstance(spec, Rate) and isinstance(figures, RateFigures)):
        return False
    low, high = figures.bounds or figures.interval
    too_low = any(high < limit for limit in (spec.min, spec.above) if limit is not None)
    return too_low or any(low > limit for limit in (spec.max, spec.below) if limit is not None)


def _rows(subject: Subject, finding: FindingResult, mark: str) -> Iterator[list[Cell]]:
    groups, juror = finding.measured.groups if finding.measured else {}, subject.part["juror"]
    own = _own(finding, juror)
    absent = "does not apply" if groups else finding.outcome_word
    yield [subject.link(finding.about), mark, in_words(own.figures, own.outcome, subject) if own else absent]
    for factors, parts in groups.items():
        for level, part in parts.items():
            if factors.startswith("juror+") and (within := subject.group(factors, level)).part["juror"] == juror:
                yield [f"· {level.removeprefix(f'{juror}+')}", "", in_words(part.figures, part.outcome, within)]
