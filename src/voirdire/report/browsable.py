"""The votes that `report.html` holds, as its script reads them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from voirdire.analysis.analyse import Analysed
from voirdire.materials.item import Item, ItemKey
from voirdire.plan.plan import Call
from voirdire.record.history import History
from voirdire.report.blocks import dollars
from voirdire.serial import canonical, inline

MAX_VOTE_BYTES = 12_000_000
_LONGEST_REPLY = 20_000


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
    attempts: list[tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class BrowsableItem:
    item: Item = inline(without=("row", "cluster", "origin", "expected", "verdict"))
    calls: list[BrowsableCall]


@dataclass(frozen=True)
class BrowsableVotes:
    items: list[BrowsableItem]
    prompts: list[tuple[str, str]]
    findings: dict[str, list[int]]
    """The calls that each finding reads, numbered through all the items. An unregistered one's name starts with +."""
    jurors: dict[str, tuple[str, str | None]]
    shown: int
    calls: int


def embeddable(value: object) -> bytes:
    return canonical(value).replace(b"<", b"\\u003c")


def browsable_votes(analysed: Analysed, history: History) -> BrowsableVotes:
    """Whole items with their votes and replies, from each arm in turn, for as long as they fit."""
    results, versions = analysed.results, {"": analysed.registered, "+": analysed.current}
    votes: dict[tuple[str, ItemKey, str], _Cast] = {}
    for prefix, each in versions.items():
        for at, call in enumerate(each.plan.calls):
            vote = "owed" if at in each.ballots.owed else each.ballots.in_words(at)
            votes[_use(call)] = _Cast(call, vote, prefix)
    prompts = {prompt: at for at, prompt in enumerate(dict.fromkeys(each.call.prompt for each in votes.values()))}
    hidden = {name for name, arm in results.registered.arms.items() if not (arm.tally or arm.marks)}

    def listed(cast: _Cast) -> BrowsableCall:
        call, registered = cast.call, cast.call.id in analysed.registered_calls
        factors = call.stage, call.condition, call.juror, call.order
        return BrowsableCall(call.id, *factors, prompts[call.prompt], cast.vote, registered, _attempts(call, history))

    items, numbers, size = [], dict[tuple[str, ItemKey, str], int](), 0
    for cast in _by_item(each for each in votes.values() if each.call.item.arm not in hidden):
        item = BrowsableItem(item=cast[0].call.item, calls=list(map(listed, cast)))
        size += len(embeddable(item)) + 7 * len(cast) * len(results.registered.findings)
        if size > MAX_VOTE_BYTES:
            break
        items.append(item)
        numbers |= {_use(each.call): number for number, each in enumerate(cast, len(numbers))}
    findings = {}
    for prefix, concluded in (("", results.registered), ("+", results.unregistered)):
        version = versions[prefix]
        for name in concluded.findings if concluded else ():
            read = (_use(version.plan.calls[at]) for at in version.findings.statistics[name].positions)
            findings[prefix + name] = [numbers[call] for call in read if call in numbers]
    jurors = analysed.registered.design.jurors | analysed.current.design.jurors
    return BrowsableVotes(
        items=items,
        prompts=[(prompt.system, prompt.user) for prompt in prompts],
        findings=findings,
        jurors={name: (juror.provider, juror.label) for name, juror in jurors.items()},
        shown=len(numbers),
        calls=len(votes),
    )


def _use(call: Call) -> tuple[str, ItemKey, str]:
    """One single judgment may serve several items."""
    return call.id, call.item.key, call.order


class _Cast(NamedTuple):
    call: Call
    vote: str
    version: str


def _by_item(votes: Iterable[_Cast]) -> Iterator[list[_Cast]]:
    """An item from each arm in turn. Two versions may give one key to different texts."""
    by_arm: dict[str, dict[tuple[ItemKey, str], list[_Cast]]] = {}
    for cast in votes:
        item = cast.call.item
        by_arm.setdefault(item.arm, {}).setdefault((item.key, cast.version), []).append(cast)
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
