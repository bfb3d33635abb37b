"""Whether a successor analyses its parent's answers as the parent had registered."""

from collections.abc import Collection

from voirdire.design.jurors import OPERATIONAL
from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.serial import to_json

_WORDS = ("title", "question", "limitations", "threats", "dispositions")
_ORIGINS = ("parent", "reuse", "include", "attachments", "jury")
_OPERATIONS = ("critics", "juries", "audit", "budget", "dispatch", "probe")
_FREE_IN_EACH = {
    "texts": ("file", "also", "encoding", "sheet"),
    "arms": ("pairs",),
    "segments": ("table",),
    "jurors": OPERATIONAL,
}


def without(table: Json, keys: Collection[str]) -> Json:
    return {name: value for name, value in table.items() if name not in keys}


def _protocol(design: Json) -> Json:
    """All that could be tuned to known answers, apart from the findings and claims."""
    protocol = without(design, (*_WORDS, *_ORIGINS, *_OPERATIONS, "findings", "claims"))
    for table, free in _FREE_IN_EACH.items():
        protocol[table] = {name: without(each, free) for name, each in design[table].items()}
    return protocol


def changed_names(design: Design, parent: Json, inherited: Collection[str]) -> list[str]:
    """The findings and claims that are not the parent's. `inherited` were not registered by the parent either."""
    own = to_json(design)
    now, before = (each["findings"] | each["claims"] for each in (own, parent))
    changed = {name for name in now | before if now.get(name) != before.get(name) or name in inherited}
    families = {each[name].get("family") for each in (now, before) for name in changed if name in each} - {None}
    changed |= {name for name, each in now.items() if each.get("family") in families}
    changed |= {name for name in design.claims if changed.intersection(design.names_under(name))}
    if _protocol(own) != _protocol(parent) or any(gate.requires in changed for gate in design.gates.values()):
        return list(now)
    return [name for name in now if name in changed]
