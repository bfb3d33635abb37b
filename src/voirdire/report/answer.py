"""Which findings answer an experiment's question, and what they say."""

from collections.abc import Iterator

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import LeaderFigures, RankingFigures
from voirdire.report import people
from voirdire.report.blocks import JURORS_UP_FRONT, Block, Paragraph, Phrase
from voirdire.report.corrected import corrected_headlines
from voirdire.report.figures import stop_in_words
from voirdire.report.outcomes import Wording
from voirdire.report.plain import blanks, plainly
from voirdire.report.standing import card_headlines, judges
from voirdire.report.subject import Subject
from voirdire.report.words import listed

_MOST_FINDINGS = 3


def main_findings(analysed: Analysed) -> list[str]:
    """Rankings or, for each thing that is concluded, the first finding under it that is no mere check."""
    conclusions, concluded = analysed.registered, analysed.results.registered
    design, checks = conclusions.design, Wording(conclusions).welcome
    shown = {name: each.measured for name, each in concluded.findings.items() if each.measured}
    if rankings := [name for name, each in shown.items() if isinstance(each.figures, RankingFigures | LeaderFigures)]:
        return rankings[:_MOST_FINDINGS]
    readings = (design.readings[name] for topic in concluded.readings.values() for name in topic.names)
    cited = [name for reading in readings for name in reading.names]
    feared = {name for claim in design.claims.values() for name in claim.none}

    def answers(name: str) -> bool:
        spec = design.findings[name]
        told_by_people = spec.test in ("agreement", "corrected") or (
            bool(analysed.results.against_people) and getattr(spec, "toward", "") == "expected" and not spec.changes()
        )
        is_decided = name in shown and concluded.findings[name].reason in (None, "open")
        return (
            is_decided
            and name not in checks
            and not told_by_people
            and (name not in feared or conclusions.outcomes[name] is True)
        )

    first: dict[tuple[int, ...], str] = {}
    for each in cited or concluded.headlines:
        if name := next(filter(answers, design.findings_under(each)), None):
            first.setdefault(tuple(conclusions.findings.statistics[name].positions), name)
    return list(first.values())[:_MOST_FINDINGS]


def agreement_is_the_answer(analysed: Analysed, main: list[str]) -> bool:
    results = analysed.results
    return bool(results.against_people) and not (main or results.cards or results.corrected)


def tells_of_agreement(analysed: Analysed, main: list[str]) -> bool:
    """Whether the answer says already how often each judge is right."""
    towards = (getattr(analysed.registered.design.findings[name], "toward", "") for name in main)
    return agreement_is_the_answer(analysed, main) or "expected" in towards


def answer(analysed: Analysed, main: list[str]) -> Iterator[Block]:
    """What is said of each judge comes before what was registered of them all."""
    results, design, wording = analysed.results, analysed.registered.design, Wording(analysed.registered)
    concluded = results.registered
    yield from card_headlines(analysed)
    yield from corrected_headlines(analysed)
    if agreement_is_the_answer(analysed, main):
        for name, juror in list((results.against_people or {}).items())[:JURORS_UP_FRONT]:
            yield Paragraph(people.agreement_in_words(name, juror, design), "lead")
    is_led = bool(results.cards or results.corrected) or agreement_is_the_answer(analysed, main)
    is_ranking = any(concluded.findings[name].test == "ranking" for name in main)
    said = [block for name in main for block in _finding(analysed, name, wording, is_ranking or not concluded.readings)]
    registered = list(dict.fromkeys(reading.text for reading in concluded.readings.values()))
    if not registered:
        deciding = [(name, claim) for name, claim in concluded.claims.items() if name not in wording.welcome]
        registered = [
            _outcome_first(wording.of(name, claim), claim.text or name) for name, claim in deciding[:_MOST_FINDINGS]
        ]
    if is_ranking or is_led:
        yield from said
        yield Paragraph(f"What the plan says of such a result: {' '.join(registered)}" if registered else "")
    else:
        yield from (Paragraph(text, "" if at else "lead") for at, text in enumerate(registered))
        yield from said
    rankings = [name for name, each in concluded.findings.items() if each.test == "ranking" and each.measured]
    if unsaid := [name for name in rankings if name not in main]:
        yield Paragraph(f"The full report has the other rankings: {listed(unsaid)}.")
    yield Paragraph(people.peoples_order(results, design))
    yield from (Paragraph(stop_in_words(each), "aside") for each in concluded.findings.values())


def _outcome_first(outcome: str, tested: str) -> str:
    """What was tested is worded as a fact, so it must not be read before its outcome."""
    return outcome[0].upper() + outcome[1:] + (f": “{tested.rstrip('.')}”." if tested else ".")


def _finding(analysed: Analysed, name: str, wording: Wording, leads: bool) -> Iterator[Block]:
    finding, subject = analysed.results.registered.findings[name], Subject(analysed.registered, name)
    design, style = analysed.registered.design, "lead" if leads else ""
    assert finding.measured
    groups = finding.measured.groups.get("juror", {})
    if subject.toward == "expected" and not subject.is_contrast and groups:
        for juror in [each for each in judges(design) if each in groups][:JURORS_UP_FRONT]:
            said = plainly(subject.within(juror=juror), groups[juror].figures, groups[juror].outcome)
            yield Paragraph(Phrase(f"{juror}: ", said), style)
        return
    said = plainly(subject, finding.measured.figures, finding.outcome, finding)
    if finding.test == "ranking":
        opening = subject.for_its_group
    elif design.readings and (finding.test == "not-worse" or not (subject.is_contrast or finding.test == "count")):
        opening = ""
    else:
        opening = f"{_outcome_first(wording.of(name, finding), finding.about)} "
    yield Paragraph(Phrase(opening, said), style)
    yield Paragraph(blanks(subject))
    yield Paragraph("; ".join(each for each in finding.labels if not each.isupper()), "alarm")
