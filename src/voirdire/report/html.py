"""`report.html`: the whole story in one file, with a way down from each figure to the raw replies."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import zip_longest
from urllib.parse import urlencode

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from voirdire.analysis.ballots import VOTE_NAMES
from voirdire.analysis.results import Analysed
from voirdire.exact import Json, canonical
from voirdire.plan.plan import Call
from voirdire.record.history import History
from voirdire.report import blocks
from voirdire.report.blocks import Depth, Link, Section, shown

MAX_VOTE_BYTES = 12_000_000
_LONGEST_REPLY = 20_000


def asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


@cache
def template(source: str) -> Template:
    return Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True).from_string(
        source
    )


def policy(script: str) -> str:
    """Nothing may load, and no script but this one may run."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"


def html(title: str, sections: Sequence[Section], votes: Json | None) -> str:
    script = asset("report.js")
    return template(asset("report.html")).render(
        title=title,
        sections=shown(sections, Depth.HTML),
        votes=votes,
        data=Markup(_embeddable(votes).decode()),
        style=Markup(asset("paper.css")),
        script=Markup(script),
        policy=policy(script),
        kind=lambda value: type(value).__name__,
        address=_address,
        tone=_tone,
    )


def _embeddable(value: object) -> bytes:
    return canonical(value).replace(b"<", b"\\u003c")


def _address(link: Link) -> str:
    return "#votes?" + urlencode(({"finding": link.finding} if link.finding else {}) | link.where)


def _tone(text: str) -> str:
    if text in ("holds", "fails"):
        return text
    alarming = any(mark in text for mark in blocks.ALARMING)
    return "good" if text in blocks.GOOD else "bad" if text in blocks.BAD else "mark" if alarming else ""


def browsable_votes(analysed: Analysed, history: History) -> Json:
    """Whole items with their votes and replies, from each arm in turn, for as long as they fit."""
    versions = {"": analysed.registered, "+": analysed.current}
    calls = {
        call.id: (call, "owed" if at in each.ballots.owed else VOTE_NAMES[each.ballots.votes[at]])
        for each in versions.values()
        for at, call in enumerate(each.plan.calls)
    }
    by_arm: dict[str, dict[int, list[tuple[Call, str]]]] = {}
    hidden = {name for name, arm in analysed.results["arms"].items() if arm["votes"] is None}
    for call, vote in (each for each in calls.values() if each[0].item.arm not in hidden):
        by_arm.setdefault(call.item.arm, {}).setdefault(id(call.item), []).append((call, vote))
    prompts = {prompt: number for number, prompt in enumerate(dict.fromkeys(call.prompt for call, _ in calls.values()))}
    items, numbers, size = [], dict[str, int](), 0
    for cast in (each for turn in zip_longest(*(arm.values() for arm in by_arm.values())) for each in turn if each):
        item = cast[0][0].item
        entry: Json = {
            key: getattr(item, key) for key in ("arm", "id", "source", "text", "rival", "names", "fields", "edits")
        }
        entry["calls"] = [
            [
                call.id,
                call.stage,
                call.condition,
                call.juror,
                call.order,
                prompts[call.prompt],
                vote,
                call.id in analysed.registered_calls,
                _attempts(call, history),
            ]
            for call, vote in cast
        ]
        size += len(_embeddable(entry)) + 7 * len(cast) * len(analysed.results["findings"])
        if size > MAX_VOTE_BYTES:
            break
        items.append(entry)
        numbers |= {call.id: len(numbers) + at for at, (call, _) in enumerate(cast)}
    findings = {
        prefix + name: [numbers[key] for at in statistic.positions if (key := each.plan.calls[at].id) in numbers]
        for prefix, each in versions.items()
        for name, statistic in each.findings.statistics.items()
        if not prefix or name in (analysed.results["unregistered"] or {}).get("findings", ())
    }
    return {
        "items": items,
        "prompts": [[prompt.system, prompt.user] for prompt in prompts],
        "findings": findings,
        "jurors": {n: [j.provider, j.label] for each in versions.values() for n, j in each.design.jurors.items()},
        "shown": len(numbers),
        "calls": len(calls),
    }


def _attempts(call: Call, history: History) -> list[list[str]]:
    listed = []
    for attempt in history.tried(call.id):
        raw = history.record.blob(attempt.reply).decode(errors="replace") if attempt.reply else ""
        cut = "\n[The rest is in the export.]" if len(raw) > _LONGEST_REPLY else ""
        about = ", ".join(
            filter(
                None,
                [attempt.state, attempt.reason, attempt.provider, f"${attempt.usd:f}", f"{attempt.seconds or 0} s"],
            )
        )
        listed.append([about, raw[:_LONGEST_REPLY] + cut])
    return listed
