"""Reuse: which of a parent's answers are adopted, what has changed since it was registered, and who has drifted."""

import itertools
import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from fractions import Fraction

from .analysis import within
from .parent import COPIED, Origin, Parent, open_parent
from .plan import CHAT, Call, Version
from .record import DESCRIPTIVE, Files, Json, Log, require, sha256
from .replies import Answer
from .stats import binomial_tail

NOT_ASKED = {"price", "calls_per_minute", "api_key_env", "headers_env", "service_tier", "max_input_tokens", "pass_at"}
NOT_PROTOCOL = {"title", "question", "parent", "reuse", "include", "attachments", "limitations", "threats", "jury"}
NOT_PROTOCOL |= {"critics", "juries", "dispositions", "audit", "budget", "dispatch", "probe", "findings", "claims"}
NOT_PROTOCOL_IN = {
    "texts": {"file", "also", "encoding", "sheet"},
    "arms": {"pairs"},
    "segments": {"table"},
    "jurors": NOT_ASKED - {"pass_at"} | {"base_url", "max_tokens", "cap_field"},
}
Answers = Callable[[str], Answer | None]  # By a call's id.


def less(table: Json, keys: set[str]) -> Json:
    return {key: value for key, value in table.items() if key not in keys}


def spelt(value: object) -> str:
    """For comparing, since to Python `true` is 1."""
    return json.dumps(value, sort_keys=True)


def entries(version: Version) -> tuple[Json, Json]:
    return (version.reuse["adopted"], version.reuse["rechecks"]) if version.reuse else ({}, {})


def adoptable(version: Version) -> Iterable[Call]:
    def kept(juror: Json) -> bool:
        provider = juror["provider"]
        return provider in (*CHAT, "person", "simulated") or (provider == "local" and bool(juror.get("revision")))

    jurors = {name for name, juror in version.jurors.items() if kept(juror)}
    return (c for c in version.calls.values() if not c.replicate and c.standing is None and c.juror in jurors)


def request(call: Call, version: Version, then: Version) -> str:
    """The hash of what a call asks. The juror's `base_url` is that of `then`."""
    juror, prompt = version.stored["jurors"][call.juror], call.filled()
    if "base_url" in juror:
        juror = juror | {"base_url": then.stored["jurors"][call.juror].get("base_url")}
    keys = less(juror, NOT_ASKED), less(version.stored["task"], {"pass_at"})
    return sha256(spelt([call.juror, keys, prompt, juror["provider"] == "local" and call.item["source"]]).encode())


def drift(first: Version, answer: Answers) -> dict[str, Json]:
    """The figures of each juror with an adopted attempt."""
    adopted, rechecks = entries(first)
    blank = dict.fromkeys(("rechecked", "same", "moved", "noisy"), 0)
    jurors: dict[str, Json] = {
        juror: {"answers": count} | blank for juror, count in Counter(first.calls[n].juror for n in adopted).items()
    }
    for name, again in rechecks.items():
        old, a, b = map(answer, (name, *again))
        if old and a and b:
            figures, equal = jurors[first.calls[name].juror], (a.vote, b.vote).count(old.vote)
            figures["rechecked"] += 1
            figures["same"] += equal == 2
            figures["noisy"] += equal == 1
            figures["moved"] += a.vote == b.vote != old.vote
    for figures in jurors.values():
        p = Fraction(*binomial_tail(figures["moved"] + figures["noisy"], figures["moved"], Fraction(1, 3)))
        figures |= {"p": p, "drifted": p <= Fraction(1, 20)}
    return jurors


def drifted(jurors: dict[str, Json]) -> set[str]:
    return {name for name, figures in jurors.items() if figures["drifted"]}


def match(version: Version, parent: Parent) -> dict[str, Origin]:
    """The origin of each call that adopts one, in the order of the calls."""
    offers: dict[str, deque[Origin]] = defaultdict(deque)
    barred = drifted(drift(parent.first, parent.answer))
    for call in adoptable(parent.latest):
        if (origin := parent.done.get(call.id)) and call.juror not in barred:
            offers[request(call, parent.latest, parent.version(origin.manifest))].append(origin)
    return {c.id: left.popleft() for c in adoptable(version) if (left := offers.get(request(c, version, version)))}


def protocol(design: Json) -> str:
    parts = {
        table: {name: less(entry, keys) for name, entry in design[table].items()}
        for table, keys in NOT_PROTOCOL_IN.items()
        if table in design
    }
    return spelt(less(design, NOT_PROTOCOL) | parts)


def changed(version: Version, parent: Parent, origins: dict[str, Origin]) -> list[str]:
    if not origins:
        return []
    design, before = version.design, parent.registered
    names, found = [*design["findings"], *design["claims"]], set()
    for table in ("findings", "claims"):
        old = before.stored.get(table, {})
        found |= {name for name, rule in version.stored.get(table, {}).items() if spelt(rule) != spelt(old.get(name))}
    if parent.first.reuse and any(origin.adopted for origin in origins.values()):
        found.update(parent.first.reuse["changed"])
    for family in {spec["family"] for spec in design["findings"].values() if spec["family"]}:
        now, then = ({n for n, s in v.design["findings"].items() if s["family"] == family} for v in (version, before))
        if now != then or now & found:
            found |= now
    found = {name for name in names if found & within(design["claims"], name)}
    gated = any(gate["requires"] in found for gate in design["gates"].values())
    whole = gated or protocol(version.stored) != protocol(before.stored)
    return [name for name in names if whole or name in found]


def check_rechecks(version: Version) -> None:
    """The stage `recheck` is what the manifest's `reuse` says."""
    adopted, rechecks = entries(version)
    require(rechecks.keys() <= adopted.keys() <= version.calls.keys(), "it has an entry for no adopted call")
    due = {again: (name, number) for name, ids in rechecks.items() for number, again in enumerate(ids, 1)}
    calls = [call for call in version.planned if call.is_recheck]
    paired = all(len(ids) == 2 for ids in rechecks.values()) and len(due) == 2 * len(rechecks)
    require(paired and sorted(call.id for call in calls) == sorted(due), "its rechecks are not the calls of that stage")
    # In a single task an id may have several calls, and any of them will do.
    asked = [(c.id, c.cell, c.order, c.prompt) for c in version.planned if c.id in rechecks and not c.replicate]
    for call in calls:
        name, number = due[call.id]
        same = call.replicate == number and (name, call.cell, call.order, call.prompt) in asked
        require(same, f"{call.id} does not ask {name} again")
    earlier = itertools.takewhile(lambda call: not call.is_recheck, version.planned if calls else ())
    require(all(call.stage == "probe" for call in earlier), "the stage recheck comes too late")


def check_sample(version: Version, rechecks: Json, origins: dict[str, Origin]) -> None:
    answered = {name: version.calls[name].juror for name, origin in origins.items() if origin.answered}
    require(rechecks.keys() <= answered.keys(), "it rechecks a call that has no adopted answer")
    counts = Counter(answered[name] for name in rechecks)
    for juror, n in Counter(answered.values()).items():
        due = min(max(-(-n // 20), 3), 20, n) if version.jurors[juror]["provider"] in CHAT else 0
        require(counts[juror] == due, f"it rechecks {counts[juror]} answers of {juror}, and not {due}")


def check_reuse(read: Files, version: Version, log: Log, name: str) -> dict[str, Origin]:
    """Hold a manifest that is not carried against its parent. Returns the origins of what it should adopt."""
    reuse, design, what = version.reuse, version.design, f"the reuse of {name}"
    origins: dict[str, Origin] = {}
    with log.checking(what):
        if reuse and "dropped_rows" in reuse:
            log.skip(DESCRIPTIVE, "manifest", "reuse", "dropped_rows")
        check_rechecks(version)
    with log.checking(what):
        if reuse is None or reuse["carried"] is True:
            return origins
        require(reuse["carried"] is False, "it is neither carried nor the first")
        require(design["reuse"] in version.manifest["files"], "its design names no record among its files")
        with open_parent(read(version.manifest["files"][design["reuse"]])) as parent:
            require(design["parent"] == parent.signature, f"the design's parent should be {parent.signature}")
            origins = match(version, parent)
            names = changed(version, parent, origins)
        log.skip("The parent's record is checked for its hashes and for what is adopted. It is not verified again.")
        if reuse["changed"] != names:
            log.fail(f"{what}: what has changed is {names}, and not {reuse['changed']}")
        due = {call: origin.attempt for call, origin in origins.items()}
        for call in due | reuse["adopted"]:
            stated, right = (table.get(call, "nothing") for table in (reuse["adopted"], due))
            require(stated == right, f"the call {call} should adopt {right}, and not {stated}")
        check_sample(version, reuse["rechecks"], origins)
    return origins


class Adoption:
    """What the first manifest adopts, against which the events and the later manifests are held."""

    def __init__(self, first: Version, origins: dict[str, Origin]) -> None:
        self.first, self.origins = first, origins
        self.awaited = deque(origins)  # The calls whose events are still to come.

    def check_version(self, version: Version) -> None:
        first = self.first.reuse
        if version is self.first:
            require((first is None) == (version.design["reuse"] is None), "just one of it and its design has `reuse`")
            return require(first is None or not first["carried"], "the first manifest's reuse is carried")
        due = None
        if first is not None:
            kept = {key: less(first[key], first[key].keys() - version.calls.keys()) for key in ("adopted", "rechecks")}
            due = first | kept | {"carried": True}
        stated, due = (reuse and less(reuse, {"dropped_rows"}) for reuse in (version.reuse, due))
        return require(spelt(stated) == spelt(due), "its reuse is not carried from the first manifest")

    def take(self, event: Json) -> tuple[Call, Origin]:
        name = event["call"]
        require(name in self.awaited, f"the call {name} has nothing to adopt here")
        in_turn = self.awaited[0] == name
        self.awaited.remove(name)
        require(in_turn, f"the call {name} is adopted out of turn")
        call, origin = self.first.calls[name], self.origins[name]
        stated = [event[key] for key in ("attempt", "juror", "stage", "origin")]
        require(
            stated == [f"{name}.1", call.juror, call.stage, origin.attempt], "it is not the adoption that was planned"
        )
        for key in COPIED:
            require(event.get(key) == origin.copied[key], f"the {key} of {name}.1 is not the parent's")
        return call, origin

    def close(self, log: Log) -> None:
        """No more adopted events may come."""
        if self.awaited:
            log.fail(f"{len(self.awaited)} adopted events do not follow the registration, such as {self.awaited[0]}")
            self.awaited.clear()

    def figures(self, answer: Answers) -> Json | None:
        """The results' `reuse`."""
        if self.first.reuse is None:
            return None
        void = sum(not origin.answered for origin in self.origins.values())
        jurors = drift(self.first, answer)
        return {"answers": len(self.origins), "void": void, "changed": self.first.reuse["changed"], "jurors": jurors}
