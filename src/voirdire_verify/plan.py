"""Check a manifest's design against the stored files, and its calls against its design."""

import codecs
import itertools
import re
import sqlite3
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from .record import Json, Log, blob, open_blob, read_manifest, require

CHAT = {"openai-compatible", "openrouter", "openai", "anthropic", "gemini", "deepseek"}
ORDERS = ("text-first", "rival-first")
RULES = ("findings", "claims", "gates", "readings", "predictions", "sensitivity")
# The defaults, in those tables, that are not empty, zero or false.
DEFAULTS = {"alpha": "0.05", "missing": "bound", "direction": "greater", "level": "unit", "toward": "text"}
DEFAULTS |= {"cluster": "cluster", "ties": "count", "by": "juror", "if_undetermined": "fail", "topic": "outcome"}


@dataclass(slots=True, eq=False)
class Call:
    id: str
    stage: str
    item: Json
    condition: str
    juror: str
    order: str
    replicate: int
    prompt: Json
    cell: tuple[int, str, str]  # Item, condition and juror: what the two orders of a unit share.
    owed: bool = False
    vote: int | None = None
    scores: dict[str, tuple[int, int]] | None = None  # For each sense, slot A's and slot B's.

    @property
    def turn(self) -> int:
        """What makes a vote for slot A into a vote for the text, and the reverse."""
        return 1 if self.order == "text-first" else -1

    def values(self) -> dict[str, str]:
        item = self.item
        (a, b), (text, rival) = (item["text"], item["rival"])[:: self.turn], ("A", "B")[:: self.turn]
        return {**item["fields"], "source": item["source"], "a": a, "b": b, "text_slot": text, "rival_slot": rival}


class Version:
    """A registered manifest, with its calls as objects."""

    def __init__(self, db: sqlite3.Connection, event: Json, digest: str) -> None:
        self.manifest = manifest = read_manifest(db, event["manifest"])
        require(manifest["format"] == 1, "the manifest's format is not 1")
        self.signature = f"voirdire|version:{event['version']}|frozen:{event['time'][:19]}Z|{digest[:32]}"
        self.design: Json = manifest["design"]
        self.jurors: dict[str, Json] = self.design["jurors"]
        self.imported = all(juror["provider"] == "imported" for juror in self.jurors.values())
        self.blind = {n for n, j in self.jurors.items() if j["provider"] == "local" or j.get("blind_to_order")}
        self.patterned = {n for n, j in self.jurors.items() if (j["prompt"] or {}).get("pattern")}
        self.scoring = set(self.jurors) - self.blind - self.patterned
        self.calls: dict[str, Call] = {}
        rows = manifest.pop("calls")[::-1]
        while rows:  # Each row is freed as its call is made.
            name, stage, index, condition, juror, order, replicate, prompt = rows.pop()
            require(name not in self.calls and min(index, prompt) >= 0, f"the call {name} is repeated or malformed")
            stage, condition, juror, order = map(sys.intern, (stage, condition, juror, order))
            item, cell = manifest["items"][index], (index, condition, juror)
            self.calls[name] = Call(
                name, stage, item, condition, juror, order, replicate, manifest["prompts"][prompt], cell
            )


@lru_cache(maxsize=256)
def pieces(template: str) -> list[str]:
    """Literal text, a placeholder, its name, literal text, and so on."""
    return re.split(r"(\{\{ *([^{}\s]+) *\}\})", template)


def fill(template: str, values: dict[str, str]) -> str:
    parts = pieces(template)
    filled = [parts[0]]
    for i in range(1, len(parts), 3):
        filled += values.get(parts[i + 1], parts[i]), parts[i + 2]
    return "".join(filled)


def stands(given: Any, held: Any, place: str) -> None:
    """Require that a value from a design file is the one that the manifest holds."""
    if isinstance(held, list):
        given = given if isinstance(given, list) else [given]
        require(len(given) == len(held), f"{place} has another length in the manifest")
        for index, pair in enumerate(zip(given, held, strict=True)):
            stands(*pair, f"{place}.{index}")
    elif isinstance(given, dict):
        for key, value in given.items():
            require(isinstance(held, dict) and key in held, f"{place}.{key} is not in the manifest")
            stands(value, held[key], f"{place}.{key}")
    else:
        if type(given) in (int, Decimal) and type(held) in (int, float, str):
            same = given == Decimal(str(held))
        elif place.endswith(".encoding") and given != held:
            same = codecs.lookup(given).name == held
        else:
            same = type(given) is type(held) and given == held
        require(same, f"{place} is {given!r}, but {held!r} in the manifest")


def check_design(db: sqlite3.Connection, version: Version, log: Log) -> None:
    files, design = version.manifest["files"], version.design
    for name in files.values():
        open_blob(db, name).close()
    if version.imported and "design.toml" not in files:
        return log.skip("An import has no design file, and its votes are not compared with its table.")
    rehearsal = all(juror["provider"] == "simulated" for juror in version.jurors.values())
    if rehearsal:
        log.skip("Every juror is simulated, as in a rehearsal, so jurors and dispatch are not compared with the files.")
    elif design["jury"]:
        log.skip("The roster is not stored, so the jurors taken from it are not compared with it.")
    written: dict[tuple[str, str], set[str]] = {}
    for path in ["design.toml", *design["include"]]:
        given = tomllib.loads(blob(db, files[path]).decode("utf-8-sig"), parse_float=Decimal)
        stands({k: v for k, v in given.items() if not (rehearsal and k in ("jurors", "dispatch"))}, design, path)
        for table in RULES:
            for name, rule in given.get(table, {}).items():
                written.setdefault((table, name), set()).update(rule)
    # The other way round: the analysis may hold nothing that the files do not say.
    for table in RULES:
        for name, rule in design[table].items():
            require((table, name) in written, f"{table}.{name} is in no design file")
            for key in rule.keys() - written[table, name]:
                if key in DEFAULTS:
                    stands(DEFAULTS[key], rule[key], f"the default of {table}.{name}.{key}")
                else:
                    require(not rule[key] or rule[key] == "0", f"{table}.{name}.{key} is in no design file")
    return None


def check_calls(version: Version) -> None:
    design, items, calls = version.design, version.manifest["items"], version.calls.values()
    require(len({(item["arm"], item["id"]) for item in items}) == len(items), "two items of an arm share an id")
    require(all(call.order in ORDERS and call.replicate in (0, 1) for call in calls), "a call is malformed")
    left = Counter((call.stage, call.cell, call.order) for call in calls if not call.replicate)
    require(max(left.values(), default=1) == 1, "a call is planned twice")
    if version.imported:
        return
    stages = {name: stage["arms"] for name, stage in design["stages"].items()} or {"main": list(design["arms"])}
    blocks = [(stage, arm, design["arms"][arm]["conditions"]) for stage, arms in stages.items() for arm in arms]
    blocks += [(stage, addendum["arm"], addendum["conditions"]) for stage, addendum in design["addenda"].items()]
    for stage, arm, conditions in blocks:
        indices = [index for index, item in enumerate(items) if item["arm"] == arm]
        jurors = design["arms"][arm]["jurors"] or version.jurors
        for cell in itertools.product(indices, conditions or design["conditions"], jurors):
            for order in ORDERS:
                if not left.pop((stage, cell, order), 0):
                    require(False, f"{arm}/{items[cell[0]]['id']} has no {order} call for {cell[2]} under {cell[1]}")
    require(not left, "there are calls that the design does not ask for")

    again = [call for call in calls if call.replicate]
    cells = {call.cell for call in again}
    regular = {(c.cell, c.order): c.prompt for c in calls if c.cell in cells and c.stage in stages and not c.replicate}
    for call in again:
        original = regular.get((call.cell, call.order))
        require(call.stage in ("repeats", "probe") and original == call.prompt, f"{call.id} repeats no regular call")
    repeats = sum(call.stage == "repeats" for call in again)
    require(repeats == (design["repeats"] or {"calls": 0})["calls"], "the number of repeats is not the design's")
    for juror, count in Counter(call.juror for call in again if call.stage == "probe").items():
        require(version.jurors[juror]["provider"] in CHAT and count <= design["probe"]["calls"], "too many probes")
    for system, user, condition, juror in {(c.prompt["system"], c.prompt["user"], *c.cell[1:]) for c in calls}:
        require({"a", "b"} <= {*pieces(system)[2::3], *pieces(user)[2::3]}, "a prompt does not show both passages")
        if not version.jurors[juror]["prompt"]:
            preamble = design["conditions"][condition]["preamble"].strip()
            require(preamble in system + user, f"a prompt lacks the preamble of its condition, {condition}")
