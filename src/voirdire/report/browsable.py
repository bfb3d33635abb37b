"""The votes that `report.html` holds, as its script reads them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.conclusions import Conclusions
from voirdire.design.model import Design
from voirdire.materials.item import Item
from voirdire.plan.labels import expected
from voirdire.plan.plan import Call
from voirdire.record.history import History
from voirdire.report.blocks import Counted, Link, Paragraph, Phrase, Section, Table
from voirdire.report.words import dollars
from voirdire.serial import canonical, inline
from voirdire.tasks.single import RIVAL

MAX_VOTE_BYTES = 12_000_000
_LONGEST_REPLY, _COUNTS_OF_A_CALL = 20_000, 8
_Use = tuple[str, str, str, str]
"""A call's id, its item's arm and id, and its order. One single judgment may serve several items."""


class BrowsableCall(NamedTuple):
    """Written as a list, to keep the page small. `report.js` names the same fields in this order."""

    id: str
    stage: str
    condition: str
    juror: str
    order: str
    prompt: int
    vote: str
    registered: bool
    wrong: bool
    attempts: list[tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class BrowsableItem:
    item: Item = inline(without=("origin", "expected", "verdict"))
    calls: list[BrowsableCall]


@dataclass(frozen=True)
class BrowsableCount:
    """The calls of each thing that a number counts, as far as the page holds them."""

    title: str
    total: int
    groups: list[list[int]]


@dataclass(frozen=True)
class BrowsableVotes:
    items: list[bytes]
    """Each a `BrowsableItem`, as it is embedded."""
    prompts: list[tuple[str, str]]
    findings: dict[str, list[int]]
    """The calls that each finding reads, numbered through all the items. An unregistered one's name starts with +."""
    counts: dict[str, BrowsableCount]
    jurors: dict[str, tuple[str, str | None]]
    shown: int
    calls: int


def embeddable(value: object) -> bytes:
    return canonical(value).replace(b"<", b"\\u003c")


def embedded(votes: BrowsableVotes | None) -> bytes:
    if votes is None:
        return b"null"
    rest = embeddable(replace(votes, items=[])).removeprefix(b'{"items":[')
    return b"".join([b'{"items":[', b",".join(votes.items), rest])


def browsable_votes(analysed: Analysed, history: History, sections: Sequence[Section]) -> BrowsableVotes:
    """Whole items with their votes and replies, from each arm in turn, for as long as they fit."""
    results, versions = analysed.results, {"": analysed.registered, "+": analysed.current}
    votes: dict[_Use, _Cast] = {}
    for version in dict.fromkeys(versions.values()):
        for at, call in enumerate(version.plan.calls):
            vote = "owed" if at in version.ballots.owed else version.ballots.in_words(at)
            votes[_use(call)] = _Cast(call, vote, version.ballots.votes[at], version)
    prompts = {prompt: at for at, prompt in enumerate(dict.fromkeys(each.call.prompt for each in votes.values()))}
    hidden = {name for name, arm in results.registered.arms.items() if not (arm.tally or arm.marks)}

    def listed(cast: _Cast) -> BrowsableCall:
        call, registered = cast.call, cast.call.id in analysed.registered_calls
        factors = call.stage, call.condition, call.juror, call.order
        wrong = _is_wrong(cast.version.design, call, cast.value)
        return BrowsableCall(
            call.id, *factors, prompts[call.prompt], cast.vote, registered, wrong, _attempts(call, history)
        )

    items, numbers, size = [], dict[_Use, int](), 0
    for cast in _by_item(each for each in votes.values() if each.call.item.arm not in hidden):
        item = embeddable(BrowsableItem(item=cast[0].call.item, calls=list(map(listed, cast))))
        size += len(item) + 7 * len(cast) * (_COUNTS_OF_A_CALL + 3 * len(results.registered.findings))
        if size > MAX_VOTE_BYTES:
            break
        items.append(item)
        numbers |= {_use(each.call): number for number, each in enumerate(cast, len(numbers))}
    places = {prefix: [numbers.get(_use(call)) for call in each.plan.calls] for prefix, each in versions.items()}
    findings = {}
    for prefix, concluded in (("", results.registered), ("+", results.unregistered)):
        for name in concluded.findings if concluded else ():
            findings[prefix + name] = _held(versions[prefix].findings.statistics[name].positions, places[prefix])
    counts = {key: _count(each, places[each.version]) for key, each in _counted_in(sections).items()}
    jurors = analysed.registered.design.jurors | analysed.current.design.jurors
    return BrowsableVotes(
        items=items,
        prompts=[(prompt.system, prompt.user) for prompt in prompts],
        findings=findings,
        counts=counts,
        jurors={name: (juror.provider, juror.label) for name, juror in jurors.items()},
        shown=len(numbers),
        calls=len(votes),
    )


def _counted_in(sections: Sequence[Section]) -> dict[str, Counted]:
    cells: list[object] = []
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table):
            cells += (cell for row in block.rows for cell in row)
        else:
            cells += [block.text] if isinstance(block, Paragraph) else block.rows
    parts = (part for cell in cells for part in (cell.parts if isinstance(cell, Phrase) else [cell]))
    return {part.counted.key: part.counted for part in parts if isinstance(part, Link) and part.counted}


def _count(counted: Counted, places: Sequence[int | None]) -> BrowsableCount:
    found = counted.find()
    held = (_held(group, places) for group in found)
    return BrowsableCount(counted.title, len(found), list(filter(None, held)))


def _held(positions: Iterable[int], places: Sequence[int | None]) -> list[int]:
    return [place for at in positions if (place := places[at]) is not None]


def _is_wrong(design: Design, call: Call, vote: int | None) -> bool:
    """Against people's label, or for a copy with a planted error."""
    if vote is None:
        return False
    is_damaged, to_pass = bool(call.item.edits) and design.role(call.item.arm) == "damage", design.task.steps_to_pass
    if not call.is_single:
        return vote * (1 if is_damaged else expected(design, call) or 0) < 0
    if not design.jurors[call.juror].gives_a_value:
        return False
    if is_damaged:
        return call.order == RIVAL and vote >= to_pass
    label = expected(design, call) if design.labels_texts else None
    return label is not None and (label >= to_pass) != (vote >= to_pass)


def _use(call: Call) -> _Use:
    return call.id, call.item.arm, call.item.id, call.order


class _Cast(NamedTuple):
    call: Call
    vote: str
    value: int | None
    version: Conclusions


def _by_item(votes: Iterable[_Cast]) -> Iterator[list[_Cast]]:
    """An item from each arm in turn. Two versions may give one key to different texts."""
    by_arm: dict[str, dict[tuple[str, Conclusions], list[_Cast]]] = {}
    for cast in votes:
        item = cast.call.item
        by_arm.setdefault(item.arm, {}).setdefault((item.id, cast.version), []).append(cast)
    for turn in zip_longest(*(arm.values() for arm in by_arm.values())):
        yield from filter(None, turn)


def _attempts(call: Call, history: History) -> list[tuple[str, str]]:
    listed = []
    for attempt in history.tried(call.id):
        raw = history.record.blob(attempt.reply).decode(errors="replace") if attempt.reply else ""
        cut = "\n[The rest is in the export.]" if len(raw) > _LONGEST_REPLY else ""
        about = [attempt.state, attempt.reason, attempt.provider, dollars(attempt.usd), f"{attempt.seconds or 0} s"]
        about = (
            [attempt.state, attempt.reason, f"adopted from the parent's {attempt.origin}"] if attempt.origin else about
        )
        listed.append((", ".join(filter(None, about)), raw[:_LONGEST_REPLY] + cut))
    return listed
