"""What a key means where a manifest lacks it. When the design or an item gains a key that is read here, add it."""

import copy
from typing import Any

from .record import Json

JOIN: Json = {"all": [], "any": [], "none": [], "text": ""}

# By place in the manifest, outer places first. `*` is each entry of a table or a list.
# fmt: off
DEFAULTS: dict[str, Json] = {
    "items.*": {"source": "", "fields": {}, "origin": {}, "edits": [], "expected": None, "verdict": None},
    "design": {
        "question": "", "evaluates": "texts", "parent": None, "include": [], "limitations": [], "threats": {},
        "jury": [], "conditions": {"plain": {}}, "texts": {}, "passages": {}, "segments": {}, "operators": {},
        "overlaps": {}, "stages": {}, "probe": None, "repeats": None, "addenda": {}, "findings": {}, "claims": {},
        "gates": {}, "readings": {}, "predictions": {}, "sensitivity": {}, "card": None, "budget": {}, "dispatch": {},
        "people": None, "seed": 0, "reuse": None,
    },
    "design.task": {
        "kind": "pair", "instructions": "", "senses": {}, "scale": [1, 7], "pass_at": None, "allow_none": False,
        "show_source": True,
    },
    "design.people": {
        "columns": [], "scores": [], "jurors": [], "lower_is_better": False, "sample": None, "overlap": None,
    },
    "design.conditions.*": {"preamble": ""},
    "design.jurors.*": {
        "prompt": None, "base_url": None, "price": None, "temperature": None, "options": {}, "scripted": False,
        "blind_to_order": False, "metric": False, "pass_at": None, "conditions": [], "one_order": False,
        "mark_differences": False, "zdr": False, "data_collection": None, "quantizations": [], "service_tier": None,
        "headers_env": {},
    },
    "design.jurors.*.price": {"request": "0", "batch": "1", "cached": None, "cache_write": None},
    "design.jurors.*.prompt": {"system": "", "pattern": None, "take": "all", "labels": {}, "json_key": None},
    "design.texts.*": {"encoding": "utf-8", "repairs": [], "also": [], "columns": {}},
    "design.segments.*": {
        "table": None, "texts": {}, "size": 12, "min_tail": 0, "max_size": None, "differ": None, "min_differing": 0,
        "label": "G", "join": " ",
    },
    "design.operators.*": {"neutral": False},
    "design.overlaps.*": {"n": 12, "max_shared": 0},
    "design.arms.*": {
        "role": None, "pairs": None, "segments": None, "items": [], "source": "source", "candidates": [],
        "operator": None, "conditions": [], "jurors": [], "admissible": None,
    },
    "design.arms.*.items.*": {"source": None, "rival": None, "cluster": None},
    "design.probe": {"calls": 2, "max_tokens": 4000, "factor": 2, "floor": 1200},
    "design.repeats": {"arms": []},
    "design.findings.*": {
        "about": "", "arm": [], "where": {}, "missing": "bound", "needs": [], "by": [["juror"]], "descriptive": False,
        "addendum": False, "sense": None, "toward": "text", "alpha": "0.05", "direction": "greater", "level": "unit",
        "minus": [], "family": None, "cluster": "cluster", "versus": {}, "min_for": 0, "max_for": None,
        "min_against": 0, "max_against": None, "unanimous_jurors": 0, "either": False, "min": None, "above": None,
        "max": None, "below": None, "ties": "count", "less_mean_of": [], "less_largest_of": [], "min_sd": "0",
        "min_distinct": 0, "order": "net", "splits": "lose", "winner": "holm", "looks": 1,
    },
    "design.claims.*": JOIN | {"scope": ""},
    "design.gates.*": {"figures": [], "text": "", "if_undetermined": "fail"},
    "design.readings.*": JOIN | {"topic": "outcome"},
    "design.predictions.*": JOIN | {"basis": "", "given": []},
    "design.sensitivity.*": {},
    "design.card": {"wants": [], "fears": []},
    "design.budget": {"ceiling": "0", "reserve": "stage"},
    "design.dispatch": {"double_cap": False},
}
# fmt: on
RATE: Json = {"level": "vote", "alpha": None}


def defaults_of(place: str, table: Json) -> Json:
    """A rate shares two keys with the tests, but not their defaults. A single judgment has its own scale."""
    if place == "design.task" and table.get("kind") == "single":
        return DEFAULTS[place] | {"scale": [0, 1]}
    is_rate = place == "design.findings.*" and table["test"] == "rate"
    return DEFAULTS[place] | RATE if is_rate else DEFAULTS[place]


def fill_defaults(manifest: Json) -> None:
    for place in DEFAULTS:
        tables: list[Any] = [manifest]
        for key in place.split("."):
            if key == "*":
                tables = [entry for table in tables for entry in (table.values() if type(table) is dict else table)]
            else:
                tables = [table[key] for table in tables if table[key] is not None]
        for table in tables:
            defaults = defaults_of(place, table)
            for key in defaults.keys() - table.keys():
                table[key] = copy.deepcopy(defaults[key])
