"""Check a manifest's design against the stored files, and its calls against its design."""

import codecs
import itertools
import re
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from .defaults import defaults_of, fill_defaults
from .record import FORMAT, Files, Json, Log, Source, read_manifest, require
from .words import lines

CHAT = {"openai-compatible", "openrouter", "openai", "anthropic", "gemini", "deepseek"}
ORDERS = ("text-first", "rival-first")
RULES = ("findings", "claims", "gates", "readings", "predictions", "sensitivity")
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,15})?\s*")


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
    """A manifest, with its calls as objects."""

    def __init__(self, source: Source, signature: str = "") -> None:
        self.manifest = manifest = read_manifest(source)
        self.format: int = manifest["format"]
        require(type(self.format) is int and 1 <= self.format <= FORMAT, f"the format {self.format!r} is unknown")
        fill_defaults(manifest)
        self.signature = signature
        self.design: Json = manifest["design"]
        self.jurors: dict[str, Json] = self.design["jurors"]
        self.imported = all(juror["provider"] == "imported" for juror in self.jurors.values())
        self.blind = {n for n, j in self.jurors.items() if j["provider"] == "local" or j["blind_to_order"]}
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
        self.stages = list(dict.fromkeys(call.stage for call in self.calls.values()))
        self.halting = {n: gate for n, gate in self.design["gates"].items() if gate["otherwise"] in ("stop", "void")}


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


def number(value: Any) -> Decimal | None:
    """The number that a value stands for, however it is written."""
    if isinstance(value, str):
        value = re.sub(r"(?<=\d)_(?=\d)", "", value)
        return Decimal(value.strip()) if NUMBER.fullmatch(value) else None
    return Decimal(str(value) if type(value) is float else value) if isinstance(value, int | float | Decimal) else None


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
        if type(held) is bool:
            same = held == (TRUTHS.get(given.lower()) if isinstance(given, str) else given)
        elif (written := number(given)) is not None:
            same = float(written) == held if type(held) is float else written == number(held)
        elif place.endswith(".encoding") and given != held:
            same = codecs.lookup(given).name == held
        else:
            same = type(given) is type(held) and given == held
        require(same, f"{place} is {given!r}, but {held!r} in the manifest")


def check_design(read: Files, version: Version, log: Log) -> None:
    files, design = version.manifest["files"], version.design
    if version.imported and "design.toml" not in files:
        return log.skip("An import has no design file, and its votes are not compared with its table.")
    rehearsal = all(juror["provider"] == "simulated" for juror in version.jurors.values())
    if rehearsal:
        log.skip("Every juror is simulated, as in a rehearsal, so jurors and dispatch are not compared with the files.")
    elif design["jury"]:
        log.skip("The roster is not stored, so the jurors taken from it are not compared with it.")
    written: dict[tuple[str, str], set[str]] = {}
    for path in ["design.toml", *design["include"]]:
        given = tomllib.loads("".join(lines(read(files[path]), "utf-8")), parse_float=Decimal)
        stands({k: v for k, v in given.items() if not (rehearsal and k in ("jurors", "dispatch"))}, design, path)
        for table in RULES:
            for name, rule in given.get(table, {}).items():
                written.setdefault((table, name), set()).update(rule)
    # The other way round: the analysis may hold nothing that the files do not say.
    for table in RULES:
        for name, rule in design[table].items():
            require((table, name) in written, f"{table}.{name} is in no design file")
            defaults = defaults_of(f"design.{table}.*", rule)
            for key in rule.keys() - written[table, name]:
                default = defaults.get(key)
                if default not in (None, "", [], {}):
                    stands(default, rule[key], f"the default of {table}.{name}.{key}")
                else:  # A key that is unknown here may be off, too.
                    off = key not in defaults and not rule[key]
                    require(off or rule[key] in (None, "", [], {}), f"{table}.{name}.{key} is in no design file")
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
        # A name that is listed twice still has one call.
        for cell in itertools.product(indices, *map(dict.fromkeys, (conditions or design["conditions"], jurors))):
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


def check_prompts(version: Version) -> None:
    task, calls = version.design["task"], () if version.imported else version.calls.values()
    uses = {(c.prompt["system"], c.prompt["user"], c.condition, c.juror, bool(c.item["source"].strip())) for c in calls}
    for system, user, condition, juror, has_source in sorted(uses):
        preamble, own = version.design["conditions"][condition]["preamble"], version.jurors[juror]["prompt"]
        if own:
            values = {"question": task["question"], "preamble": preamble}
            same = made_from(own["system"], values, system) and made_from(own["user"], values, user)
            require(same, f"a prompt of {juror} is not its own template, filled with the question and the preamble")
        else:
            texts = {"question": task["question"], "instructions": task["instructions"]}
            texts |= {f"wording of {sense}": wording for sense, wording in task["senses"].items()}
            for name, text in texts.items():
                require(text.strip() in system or text.strip() in user, f"a prompt lacks the task's {name}")
            due = (task["show_source"] and has_source) or "source" in placeholders(preamble, *texts.values())
            require(
                ("source" in placeholders(system, user)) == due, f"a prompt {'hides' if due else 'shows'} the source"
            )
        require({"a", "b"} <= placeholders(system, user), "a prompt does not show both passages")
        require(preamble.strip() in system + user, f"a prompt lacks the preamble of its condition, {condition}")


def placeholders(*templates: str) -> set[str]:
    return {name for template in templates for name in pieces(template)[2::3]}


def made_from(template: str, values: dict[str, str], prompt: str) -> bool:
    """Whether a prompt is the template, filled with these values and with any text for `format`."""
    parts = pieces(template)
    pattern = re.escape(parts[0])
    for whole, name, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        pattern += (".*" if name == "format" else re.escape(values.get(name, whole))) + re.escape(after)
    return bool(re.fullmatch(pattern, prompt, re.DOTALL))
