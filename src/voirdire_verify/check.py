"""One verification, from the folder to its verdict."""

import decimal
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from .compare import compare
from .manifest import check_kinds
from .record import DESCRIPTIVE, FORMAT, Fault, Json, Log, check_blobs, check_chain, connect, explain, require
from .replay import Replay
from .replies import dig, forbid, unique
from .results import expected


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
    written, form = db.execute("PRAGMA user_version").fetchone()[0], dig(results, "record", "format")
    numbers = (written, FORMAT), (form, FORMAT), (dig(results, "format"), 1)
    if any(type(number) is int and number > newest for number, newest in numbers):
        raise Unusable(f"this is a newer format than {FORMAT}, and needs a newer verifier")
    require(written >= 1, "record.sqlite is not a record of any format")
    total, withdrawn, witnesses = check_chain(db, log)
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
    replay = Replay(db, log, witnesses, listen)
    replay.run(count)
    require(hasattr(replay, "registered"), "no version was registered before the first vote")
    form = results["record"].get("format", 1)
    require(type(form) is int, "results.json is damaged: the format under `record` is no whole number")
    if not replay.newest <= form <= written:
        log.fail(f"it is {form}, with a manifest of {replay.newest} in a record of {written}", "record", "format")
    check_kinds(replay.registered, log)
    if replay.latest is not replay.registered:
        check_kinds(replay.latest, log, "unregistered")
    if replay.withdrawn:
        log.fail("these results were written while values stood withdrawn", "withdrawn")
    compare(expected(replay, results, form), results, log)
    for key in ("provider", "model", "finish", "generation", "seconds"):
        log.skip(DESCRIPTIVE, "settled", key)
