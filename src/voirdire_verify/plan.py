"""A manifest as objects, and the check of its design against the stored files."""

import codecs
import copy
import itertools
import re
import sys
import tomllib
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from .cells import Scale, cell_of, item_label, text_label
from .defaults import defaults_of, fill_defaults
from .record import FORMAT, Files, Json, Log, Source, read_manifest, require
from .words import lines

CHAT = {"openai-compatible", "openrouter", "openai", "anthropic", "gemini", "deepseek"}
ORDERS = ("text-first", "rival-first")
SIDES = ("text", "rival")  # The orders of single judgments.
RULES = ("findings", "claims", "gates", "readings", "predictions", "sensitivity")
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,15})?\s*")
Scores = dict[str, tuple[int, ...]]  # For each sense, slot A's score and slot B's, or a single judgment's vote.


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
    standing: int | None  # The vote that stands without any attempt.
    expected: int | None  # The item's, or the label in people's columns that stands for it.
    twin: "Call | None" = None  # In a single judgment of an item's text, that of its rival.
    owed: bool = False
    vote: int | None = None
    scores: Scores | None = None
    own: float | None = None  # A metric's own number.

    @property
    def turn(self) -> int:
        """What makes a vote for slot A into a vote for the text, and the reverse."""
        return 1 if self.order == "text-first" else -1

    @property
    def is_recheck(self) -> bool:
        """A design from before reuse may have a regular stage of that name."""
        return self.stage == "recheck" and self.replicate > 0

    @property
    def candidate(self) -> str:
        """Of a single judgment."""
        return str(self.item["names"][self.order == "rival"])

    @property
    def subject(self) -> tuple[str, ...]:
        """What a single judgment is of: row, source, passage and condition."""
        return self.item["row"], self.item["source"], self.item[self.order], self.condition

    def filled(self) -> dict[str, str]:
        values = self.values()
        return {"system": fill(self.prompt["system"], values), "user": fill(self.prompt["user"], values)}

    def values(self) -> dict[str, str]:
        item = self.item
        if self.order in SIDES:
            return {**item["fields"], "source": item["source"], "text": item[self.order]}
        (a, b), (text, rival) = (item["text"], item["rival"])[:: self.turn], ("A", "B")[:: self.turn]
        return {**item["fields"], "source": item["source"], "a": a, "b": b, "text_slot": text, "rival_slot": rival}


class Played(NamedTuple):
    """A sequential finding, as far as the votes take it."""

    figures: Json
    outcome: bool | None
    due: set[Call]


class Version:
    """A manifest, with its calls as objects."""

    def __init__(self, source: Source, signature: str = "") -> None:
        self.manifest = manifest = read_manifest(source)
        self.format: int = manifest["format"]
        require(type(self.format) is int and 1 <= self.format <= FORMAT, f"the format {self.format!r} is unknown")
        self.stored: Json = copy.deepcopy(manifest["design"])  # Without defaults, as reuse compares it.
        self.reuse: Json | None = manifest.get("reuse")
        fill_defaults(manifest)
        self.signature = signature
        self.design: Json = manifest["design"]
        self.jurors: dict[str, Json] = self.design["jurors"]
        self.imported = all(juror["provider"] == "imported" for juror in self.jurors.values())
        self.single = self.design["task"]["kind"] == "single"
        require(self.single or self.design["task"]["kind"] == "pair", "the kind of task is unknown")
        self.scale = Scale.of(self.design["task"])
        self.orders = SIDES if self.single else ORDERS
        self.passages = ["text"] if self.single else ["a", "b"]  # The placeholders that show them.
        self.sort_jurors()
        people = self.design["people"]
        self.labellers = set(people["jurors"] if people else ())
        self.labels_texts = bool(self.single and people and not people["scores"])
        self.calls: dict[str, Call] = {}  # The first with each id. Only single judgments may share one.
        self.planned: list[Call] = []
        rows = manifest.pop("calls")[::-1]
        while rows:  # Each row is freed as its call is made.
            self.add_call(*rows.pop())
        self.keep(self.planned)
        if self.single:
            rivals = {(call.cell, call.stage): call for call in self.every if call.order == "rival"}
            for call in self.every:
                call.twin = rivals.get((call.cell, call.stage)) if call.order == "text" else None
        if people and not self.labellers:
            self.take_labels(people)
        self.sequential = {name: spec for name, spec in self.design["findings"].items() if spec["looks"] > 1}
        self.played: dict[str, Played] = {}
        self.halting = {n: gate for n, gate in self.design["gates"].items() if gate["otherwise"] in ("stop", "void")}

    def keep(self, calls: list[Call]) -> None:
        """Make these the calls that remain. That is all of them until a sequential finding is played."""
        self.every = calls
        self.remaining = self.calls if calls is self.planned else {call.id: call for call in reversed(calls)}
        self.stages = list(dict.fromkeys(call.stage for call in calls))
        self.left_out = set() if calls is self.planned else set(self.planned).difference(calls)

    def sort_jurors(self) -> None:
        jurors = self.jurors.items()
        local = {n for n, j in jurors if j["provider"] == "local"}
        self.columns: dict[str, str] = {n: j["column"] for n, j in jurors if j["provider"] == "column"}
        self.blind = {*local, *self.columns, *(n for n, j in jurors if j["blind_to_order"])}
        self.one_order = {n for n, j in jurors if j["one_order"] and not self.single}
        self.patterned = {n for n, j in jurors if (j["prompt"] or {}).get("pattern")}
        self.keys: dict[str, str] = {n: key for n, j in jurors if (key := (j["prompt"] or {}).get("json_key"))}
        self.scoring = set(self.jurors).difference(self.blind, self.patterned, self.keys)
        self.metrics = local | {n for n in self.columns if self.jurors[n]["metric"]} if self.single else set()
        self.valueless = {n for n in self.metrics if self.jurors[n]["pass_at"] is None}

    def add_call(
        self, name: str, stage: str, index: int, condition: str, juror: str, order: str, replicate: int, prompt: int
    ) -> None:
        sound = (self.single or name not in self.calls) and min(index, prompt) >= 0
        require(sound, f"the call {name} is repeated or malformed")
        stage, condition, juror, order = map(sys.intern, (stage, condition, juror, order))
        item, templates = self.manifest["items"][index], self.manifest["prompts"][prompt]
        cell = index, condition, juror
        standing = (None if item[order].strip() else 0) if self.single else item["verdict"]
        call = Call(name, stage, item, condition, juror, order, replicate, templates, cell, standing, item["expected"])
        self.planned.append(call)
        self.calls.setdefault(name, call)

    def take_labels(self, people: Json) -> None:
        for (_, order), calls in itertools.groupby(self.every, lambda c: (c.cell[0], self.labels_texts and c.order)):
            item = (alike := list(calls))[0].item
            arm = self.design["arms"][item["arm"]]
            label = text_label(item, order, people, self.scale) if order else item_label(item, people, arm)
            for call in alike:
                call.expected = label

    @property
    def regular(self) -> list[Call]:
        return [call for call in self.every if not call.replicate and call.stage not in self.design["addenda"]]

    def is_lone(self, item: Json) -> bool:
        return self.single and not item["names"][1]

    def cells(self, call: Call) -> list[str]:
        """A column juror's cells for slots A and B, or for its one passage."""
        names = [call.candidate] if self.single else call.item["names"][:: call.turn]
        return [cell_of(call.item, self.columns[call.juror], name) for name in names]

    def shown(self, call: Call) -> tuple[str, ...]:
        """What an answer depends on."""
        cells = self.cells(call) if call.juror in self.columns else ()
        return call.juror, call.item[call.order] if self.single else call.order, *cells, *call.filled().values()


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
    rehearsal = all(juror["provider"] in ("simulated", "column") for juror in version.jurors.values())
    if rehearsal:
        log.skip("This may be a rehearsal, so simulated jurors and dispatch are not compared with the files.")
    elif design["jury"]:
        log.skip("The roster is not stored, so the jurors taken from it are not compared with it.")
    written: dict[tuple[str, str], set[str]] = {}
    for path in ["design.toml", *design["include"]]:
        given = tomllib.loads("".join(lines(read(files[path]), "utf-8")), parse_float=Decimal)
        if rehearsal:
            given.pop("dispatch", None)
            jurors = given.get("jurors", {}).items()
            given["jurors"] = {n: j for n, j in jurors if n in version.columns or j.get("provider") == "column"}
        stands(given, design, path)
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
