"""How each juror behaved, and its card."""

from collections.abc import Iterator
from fractions import Fraction

from voirdire.analysis.figures import Figures, RateFigures
from voirdire.analysis.results import FindingResult, Results
from voirdire.analysis.tallies import AgreementWithPeople
from voirdire.design.findings import Finding, Rate
from voirdire.design.model import Design
from voirdire.report import marks
from voirdire.report.blocks import Block, Bullets, Cell, Dot, Link, Paragraph, Section, Table, share
from voirdire.report.figures import in_words, sameness

_SLOT_BOUND, _ENOUGH_VOTES = 0.9, 8


def behaviour(results: Results, design: Design) -> Iterator[Block]:
    for name, spent in results.spend.jurors.items():
        if len(spent.models) > 1 and name in design.jurors:
            yield Paragraph(f"{name} was served by several models: {', '.join(spent.models)}.", "alarm")
    yield from (marks.behaviour if design.task.is_single else _in_pairs)(results, design)
    yield Bullets([f"Void, {count} times: {reason}" for reason, count in results.notes.void_reasons.items()])
    if results.people:
        yield from _people(results.people)


def _in_pairs(results: Results, design: Design) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    arms = [arm.tally for arm in results.registered.arms.values() if arm.tally]
    for name, juror in design.jurors.items():
        tallies = [arm.jurors[name] for arm in arms if name in arm.jurors]
        first, second = sum(each.slots.first for each in tallies), sum(each.slots.second for each in tallies)
        votes = first + second
        if votes >= _ENOUGH_VOTES and max(first, second) >= _SLOT_BOUND * votes:
            yield Paragraph(
                f"{name} chose slot {'A' if first > second else 'B'} in {share(max(first, second), votes)} of its "
                "votes: it follows the slot, not the text.",
                "alarm",
            )
        rows.append(
            [
                Link(name, where={"juror": name}),
                juror.label or getattr(juror, "model", juror.provider),
                "blind to order" if juror.order_blind else share(first, votes),
                Dot(first / votes, (0, 1), 0.5) if votes else "",
                share(sum(each.flips.flipped for each in tallies), sum(each.flips.of for each in tallies)),
                str(sum(each.votes.void for each in tallies) or ""),
            ]
        )
    yield Table(["Juror", "Model", "Chose slot A", "0 to 100%", "Changed with the order", "Void"], rows)


def _people(people: AgreementWithPeople) -> Iterator[Block]:
    agreeing = {"the people, with each other": people.among_people} if people.among_people.of else {}
    agreeing |= {f"{name}, with the people": each for name, each in people.with_people.items()}
    yield Table(["Agreement", "Where both chose a side"], [[who, sameness(each)] for who, each in agreeing.items()])
    yield Paragraph(
        "People remember, so a person's two orders of an item are not independent, though they were kept apart."
    )


def cards(results: Results, design: Design) -> Iterator[Section]:
    on_card = [*design.card.wants, *design.card.fears, *design.card.shows] if design.card else []
    for juror in results.cards:
        rows: list[list[Cell]] = []
        for name in on_card:
            mark = _card_mark(name, results.registered.findings[name], juror, design)
            rows += _card_rows(name, results.registered.findings[name], juror, mark)
        if spent := results.spend.jurors.get(juror):
            rows.append(["Cost per call", "", f"${float(Fraction(spent.usd) / spent.attempts):.5f}"])
        label = design.jurors[juror].label
        yield Section(f"Card: {juror}" + (f" ({label})" if label else ""), [Table(["", "", ""], rows, style="stacked")])


def _card_mark(name: str, finding: FindingResult, juror: str, design: Design) -> str:
    """A virtue is shown or it is not. It is called a flaw only on evidence against it."""
    own = finding.measured.groups.get("juror", {}).get(juror) if finding.measured else None
    if not (own and design.card):
        return ""
    if name in design.card.fears:
        return "FLAW" if own.outcome == "holds" else "not found"
    if name not in design.card.wants:
        return ""
    spec = design.findings[name]
    if own.outcome == "holds":
        return "shown" if spec.needs_evidence else "met"
    if own.outcome == "fails" and (not spec.needs_evidence or _is_excluded(spec, own.figures)):
        return "FLAW"
    return "NOT SHOWN"


def _is_excluded(spec: Finding, figures: Figures) -> bool:
    """Whether a rate's bounds lie outside its band."""
    if not (isinstance(spec, Rate) and isinstance(figures, RateFigures)):
        return False
    low, high = figures.bounds or figures.interval
    too_low = any(high < limit for limit in (spec.min, spec.above) if limit is not None)
    return too_low or any(low > limit for limit in (spec.max, spec.below) if limit is not None)


def _card_rows(name: str, finding: FindingResult, juror: str, mark: str) -> Iterator[list[Cell]]:
    groups = finding.measured.groups if finding.measured else {}
    if own := groups.get("juror", {}).get(juror):
        words = in_words(own.figures, own.outcome)
    else:
        words = "does not apply" if groups else finding.outcome_word
    yield [Link(finding.about or name, name, {"juror": juror}), mark, words]
    for factors, parts in groups.items():
        for level, part in parts.items():
            if factors.startswith("juror+") and level.startswith(f"{juror}+"):
                yield [f"· {level.removeprefix(f'{juror}+')}", "", in_words(part.figures, part.outcome)]
