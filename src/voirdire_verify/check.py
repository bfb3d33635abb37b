"""One verification, from the folder to its verdict."""

import decimal
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from .compare import compare
from .findings import KINDS
from .record import Fault, Json, Log, check_blobs, check_chain, connect, explain, require
from .replay import Replay
from .replies import dig, forbid, unique
from .results import expected

STATED = ("history", "key_audits", "caps", "void_reasons", "materials")


class Unusable(Fault):
    """There is nothing here that this verifier can judge."""


def read_results(folder: Path) -> Json:
    with (folder / "results.json").open(encoding="utf-8") as file:
        results = json.load(file, object_pairs_hook=unique, parse_constant=forbid)
    require(isinstance(results, dict), "it is not a JSON object")
    return dict(results)


def examine(folder: Path, listen: Callable[[Json], object] | None = None) -> tuple[Json, bool]:
    """The verification, and whether the folder was usable. `listen` is told of each attempt."""
    log, usable = Log(), True
    try:
        for name in ("record.sqlite", "results.json"):
            if not (folder / name).is_file():
                raise Unusable(f"{folder} has no {name}")
        try:  # Before the record, which only grows: so it is never behind the results.
            results = read_results(folder)
        except (Fault, ValueError, RecursionError) as error:
            results = None
            log.fail(f"results.json is damaged: {error}")
        # Money has every digit, whatever context the caller has set.
        with connect(folder) as db, decimal.localcontext(decimal.Context(prec=200)):
            check(db, results, log, listen)
    except Exception as error:
        usable = not isinstance(error, Unusable)
        log.fail(explain(error))
    found = {"checked": log.checked, "failures": log.failures, "unverified": log.unverified, "notes": log.notes}
    return {"verified": not log.failures} | found, usable


def check(db: sqlite3.Connection, results: Json | None, log: Log, listen: Callable[[Json], object] | None) -> None:
    formats = db.execute("PRAGMA user_version").fetchone()[0], dig(results, "format")
    if any(type(number) is int and number > 1 for number in formats):
        raise Unusable("this is a newer format than 1, and needs a newer verifier")
    require(formats[0] == 1, "record.sqlite is not a record of format 1")
    total, withdrawn = check_chain(db, log)
    if withdrawn:
        log.failures = [{"path": list(value["path"]), "message": str(value["message"])} for value in withdrawn]
        log.notes.append("These values were withdrawn earlier, so nothing was recomputed.")
        return
    check_blobs(db, log)
    if results is None:  # It could not be read, which is already a failure.
        return
    count = dig(results, "record", "events")
    require(type(count) is int and count > 0, "results.json is damaged: it has no count of events under `record`")
    require(count <= total, f"the results rest on {count} events, of the record's {total}")
    if count < total:
        log.notes.append(
            f"The results rest on the first {count} of {total} events. Only the chain of the rest is checked."
        )
    replay = Replay(db, log, listen)
    replay.run(count)
    require(hasattr(replay, "registered"), "no version was registered before the first vote")
    for version, place in (replay.registered, ()), (replay.latest, ("unregistered",)):
        for name, spec in version.design["findings"].items():
            if spec["test"] not in KINDS and (version is not replay.registered or not place):
                log.fail(f"the kind of finding {spec['test']!r} is unknown", *place, "findings", name)
    if replay.withdrawn:
        log.fail("these results were written while values stood withdrawn", "withdrawn")
    if isinstance(notes := results.get("notes"), dict):
        for key in STATED:
            log.skip("It is stated, and not computed from votes.", "notes", key)
            if notes.pop(key, None) is None:
                log.fail("this is missing", "notes", key)
    compare(expected(replay, count), results, log)
