"""How each juror behaved."""

from collections.abc import Iterator

from voirdire.analysis.results import Results
from voirdire.analysis.sameness import AgreementWithPeople
from voirdire.design.jurors import Juror
from voirdire.design.model import Design
from voirdire.report import marks
from voirdire.report.blocks import Block, Bullets, Cell, Dot, Link, Paragraph, Table
from voirdire.report.figures import sameness
from voirdire.report.words import share

_SLOT_BOUND, _ENOUGH_VOTES = 0.9, 8


def behaviour(results: Results, design: Design) -> Iterator[Block]:
    for name, spent in results.spend.jurors.items():
        if len(spent.models) > 1 and name in design.jurors:
            yield Paragraph(f"{name} was served by several models: {', '.join(spent.models)}.", "alarm")
    yield from (marks.behaviour if design.task.is_single else _in_pairs)(results, design)
    yield Bullets([f"Void, {count} times: {reason}" for reason, count in results.notes.void_reasons.items()])
    if results.people:
        yield from _people(results.people)
    yield Bullets(list(_what_people_saw(results, design)))


def follows_a_slot(results: Results, name: str) -> str:
    """A sentence, if it does."""
    slots = [
        arm.tally.jurors[name].slots
        for arm in results.registered.arms.values()
        if arm.tally and name in arm.tally.jurors
    ]
    first, second = sum(each.first for each in slots), sum(each.second for each in slots)
    if first + second < _ENOUGH_VOTES or max(first, second) < _SLOT_BOUND * (first + second):
        return ""
    return (
        f"{name} chose slot {'A, the first,' if first > second else 'B, the second,'} in "
        f"{share(max(first, second), first + second)} of its "
        "votes: it follows the slot, not the text."
    )


def _in_pairs(results: Results, design: Design) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    arms = [arm.tally for arm in results.registered.arms.values() if arm.tally]
    for name, juror in design.jurors.items():
        tallies = [arm.jurors[name] for arm in arms if name in arm.jurors]
        first, second = sum(each.slots.first for each in tallies), sum(each.slots.second for each in tallies)
        votes = first + second
        rows.append(
            [
                Link(name, where={"juror": name}),
                juror.label or getattr(juror, "model", juror.provider),
                _one_vote(juror) or share(first, votes),
                Dot(first / votes, (0, 1), 0.5) if votes else "",
                share(sum(each.flips.flipped for each in tallies), sum(each.flips.of for each in tallies)),
                str(sum(each.votes.void for each in tallies) or ""),
            ]
        )
    yield Table(
        ["Juror", "Model", "Chose the first slot", "", "Changed with the order", "Void"],
        rows,
        style="stacked",
        ends=("never", "always"),
    )


def _people(people: AgreementWithPeople) -> Iterator[Block]:
    agreeing = {"the people, with each other": people.among_people} if people.among_people.of else {}
    agreeing |= {f"{name}, with the people": each for name, each in people.with_people.items()}
    yield Table(["Agreement", "Where both chose a side"], [[who, sameness(each)] for who, each in agreeing.items()])


def _one_vote(juror: Juror) -> str:
    return "blind to order" if juror.order_blind else "saw one order" if juror.sees_one_order else ""


def _what_people_saw(results: Results, design: Design) -> Iterator[str]:
    for name, person in design.persons.items():
        if person.one_order:
            yield f"{name} saw each pair once, half of them in each order."
        elif not design.task.is_single:
            yield f"{name} saw each pair in both orders. People remember, so the two are not independent."
        if person.mark_differences:
            yield f"{name} saw the differences between the passages marked."
    for name, count in results.notes.revised.items():
        yield f"{name} went back and changed {count} of their answers. The last one counts, and the record keeps all."
