"""Whether each judge could be trusted, as far as the experiment shows."""

from collections.abc import Iterable, Iterator

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import SignTestFigures
from voirdire.design.findings import Rate
from voirdire.design.model import Design
from voirdire.report import cards, jurors, marks, people
from voirdire.report.blocks import JURORS_UP_FRONT, Block, Bullets, Paragraph
from voirdire.report.methods import was_judged_elsewhere
from voirdire.report.words import listed, odds, percent

_FEWEST_TRIES = 5
_NOT_PLAIN_ERRORS = {"padding", "instruction", "demand"}


def judges(design: Design) -> list[str]:
    return [name for name in design.jurors if name not in design.labellers]


def checks_of_the_jury(design: Design) -> list[str]:
    """The gates, apart from those that only count unreadable replies."""

    def counts_voids(name: str) -> bool:
        return isinstance(finding := design.findings.get(name), Rate) and finding.of == "void"

    return [name for name, gate in design.gates.items() if not counts_voids(gate.requires)]


def card_headlines(analysed: Analysed) -> Iterator[Block]:
    for juror in list(analysed.results.cards)[:JURORS_UP_FRONT]:
        if given := cards.marks_of(analysed, juror):
            flaws = [name for name, mark in given.items() if mark == cards.FLAW]
            unshown = list(given.values()).count(cards.NOT_SHOWN)
            if flaws:
                findings = analysed.results.registered.findings
                named = listed([f"“{(findings[name].about or name).split(': ')[0]}”" for name in flaws], 2)
                verdict = f"cannot be trusted here: it has a flaw in {len(flaws)} of {len(given)} checks, {named}"
            elif unshown:
                verdict = f"has not earned trust: {unshown} of {len(given)} checks had too little evidence"
            else:
                verdict = f"passed all {len(given)} of its checks"
            yield Paragraph(f"{juror} {verdict}. {_saw_errors(analysed, juror, 'It')}".strip(), "lead")


def standing(analysed: Analysed, agreement_is_told: bool) -> Iterator[Block]:
    results, design = analysed.results, analysed.registered.design
    names = judges(design)
    lines = []
    for name in names[:JURORS_UP_FRONT]:
        said = [] if design.card else [_saw_errors(analysed, name, name)]
        if (juror := (results.against_people or {}).get(name)) and not agreement_is_told:
            said.append(people.agreement_in_words(name, juror, design))
        said.append(_leaning(analysed, name))
        lines += [" ".join(filter(None, said))] if any(said) else []
    lines += (
        [f"The full report has the other {len(names) - JURORS_UP_FRONT}."] if lines and names[JURORS_UP_FRONT:] else []
    )
    if verdict := _verdict(analysed, bool(lines) or agreement_is_told):
        yield Paragraph(f"Can the {'judges' if names[1:] else 'judge'} be trusted? {verdict}", "question")
    yield Bullets(lines)
    for name in names:
        flaw = (
            marks.never_varies(results, design, name) if design.task.is_single else jurors.follows_a_slot(results, name)
        )
        yield Paragraph(flaw, "alarm")


def _verdict(analysed: Analysed, has_evidence: bool) -> str:
    design, gates = analysed.registered.design, analysed.results.registered.gates
    checks = {
        design.gates[name].requires: gates[name].state if name in gates else "withdrawn"
        for name in checks_of_the_jury(design)
    }
    if "withdrawn" in checks.values():
        return "That is not known: a check of it was WITHDRAWN."
    who = "Together they" if judges(design)[1:] else "It"
    when = "" if was_judged_elsewhere(design) else " set beforehand"
    if failed := [name for name, state in checks.items() if state == "failed"]:
        only_marks = all(each.otherwise == "label" for each in gates.values() if each.state == "failed")
        word = "Not fully" if only_marks and len(failed) < len(checks) else "No"
        which = "the check" if len(checks) == 1 else f"{len(failed)} of {len(checks)} checks"
        return f"{word}. {who} did not pass {which}{when}: {_quoted(failed, design)}."
    if "pending" in checks.values():
        return "Its checks are not finished."
    if checks:
        which = {1: "the check", 2: "both checks"}.get(len(checks), f"all {len(checks)} checks")
        limit = (
            " That does not show that it would rank sound texts as people do."
            if _only_planted(analysed, checks)
            else ""
        )
        return f"{who} passed {which}{when}: {_quoted(list(checks), design)}.{limit}"
    # A claim about the jury is its check, and stands above as the answer.
    if design.evaluates == "jury" and design.claims and not design.people:
        return ""
    if has_evidence and not design.card:
        return "No separate check was set, so weigh the figures yourself."
    return "" if design.card or design.evaluates == "jury" else "That is not known: this experiment does not test it."


def _only_planted(analysed: Analysed, checks: Iterable[str]) -> bool:
    """Whether a verdict on texts rests on a judge that was tested on planted edits alone."""
    design, findings = analysed.registered.design, analysed.registered.findings
    arms = {arm for check in checks for name in design.findings_under(check) for arm in findings.touched(name, "arm")}
    return design.evaluates == "texts" and bool(arms) and all(design.arms[arm].operator for arm in arms)


def _quoted(checks: list[str], design: Design) -> str:
    wanted = (
        (design.claims[name].text if name in design.claims else design.findings[name].about) or name for name in checks
    )
    return listed([f"“{each.rstrip('.')}”" for each in wanted], 2)


def _saw_errors(analysed: Analysed, juror: str, called: str) -> str:
    design, seen, tries = analysed.registered.design, 0, 0
    for name, arm in analysed.results.registered.arms.items():
        operator = design.operators.get(design.arms[name].operator or "")
        parts = arm.tally.jurors if arm.tally else arm.marks.jurors if arm.marks else {}
        is_plain = operator and _NOT_PLAIN_ERRORS.isdisjoint([*operator.mechanical, *operator.then])
        if arm.role == "damage" and is_plain and juror in parts:
            units = parts[juror].units
            seen, tries = seen + units.in_favour, tries + units.in_favour + units.against + units.split
    return (
        f"{called} caught errors planted to test it in {seen:,} of {tries:,} tries ({percent(seen / tries)})."
        if tries >= _FEWEST_TRIES
        else ""
    )


def _leaning(analysed: Analysed, juror: str) -> str:
    for name, finding in analysed.results.registered.findings.items():
        spec = analysed.registered.design.findings[name]
        own = finding.measured.groups.get("juror", {}).get(juror) if finding.measured else None
        is_about_slots = getattr(spec, "toward", "") == "first" and not spec.changes()
        if is_about_slots and own and own.outcome == "holds" and isinstance(figures := own.figures, SignTestFigures):
            first, second = figures.positive, figures.negative
            slot, that_way, other = ("first", first, second) if figures.lead > 0 else ("second", second, first)
            return (
                f"{juror} leans to whichever text it is shown {slot}: the order alone decided {that_way} rows "
                f"that way, and {other} the other. Luck would do that {odds(figures.p)}."
            )
    return ""
