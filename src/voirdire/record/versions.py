"""Reading registered versions back from the record."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from voirdire.design.problem import Problem
from voirdire.exact import FORMAT
from voirdire.plan.plan import Plan
from voirdire.record.events import ANSWERED, VOTE, Registered
from voirdire.record.history import History
from voirdire.record.manifest import Manifest
from voirdire.record.store import Damaged, Record, not_frozen
from voirdire.serial import from_json


@dataclass(frozen=True)
class Version:
    """A registered version of the design."""

    event: Registered
    plan: Plan
    files: dict[str, str]
    problems: list[Problem]
    format: int = FORMAT

    @property
    def signature(self) -> str:
        return self.event.signature


def load_version(record: Record, registered: Registered) -> Version:
    try:
        manifest = from_json(Manifest, json.loads(record.blob(registered.manifest)))
        return Version(registered, manifest.plan(), manifest.files, manifest.problems, manifest.format)
    except (ValueError, LookupError):
        raise Damaged(record.path, "its manifest cannot be read") from None


def since_registered(history: History) -> list[Registered]:
    """The event of the last version from before any answer, and those of all later ones."""
    if not (versions := history.of_kind(Registered)):
        raise not_frozen(history.record.path.parent)
    last_blind = max((at for at, each in enumerate(versions) if not each.answers_existed), default=0)
    return versions[last_blind:]


def latest(history: History) -> Version:
    return load_version(history.record, since_registered(history)[-1])


def earlier_versions(history: History) -> Iterator[Version]:
    """All but the latest, from the newest back. Each is loaded when it is reached."""
    return (load_version(history.record, each) for each in reversed(history.of_kind(Registered)[:-1]))


def was_run(history: History, registered: Registered) -> bool:
    """Whether anything was asked or answered while this version was in force."""
    return any(each.version == registered.version for each in history.attempts.values())


def superseded(history: History) -> Version | None:
    """The last version from before any answer, if a later one has been registered since."""
    registered, *later = since_registered(history)
    return load_version(history.record, registered) if later else None


def jurors_on_several_servers(history: History) -> set[str]:
    """Those whose votes came from more than one address. A call's id leaves the address out, so they are pooled."""
    versions = history.of_kind(Registered)
    if not any(each.answers_existed for each in versions):
        return set()
    heard = {
        (each.juror, each.version)
        for each in history.attempts.values()
        if each.purpose == VOTE and each.state == ANSWERED
    }
    addresses: defaultdict[str, set[str]] = defaultdict(set)
    for version in versions:
        if names := [juror for juror, number in heard if number == version.version]:
            jurors = json.loads(history.record.blob(version.manifest))["design"]["jurors"]
            for name in names:
                addresses[name].add((jurors[name].get("base_url") or "").rstrip("/"))
    return {name for name, used in addresses.items() if len(used) > 1}
