"""`init --like`: an earlier experiment's protocol, on its own rows or on new ones."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import tomlkit

import voirdire_verify
from voirdire.design.files import MAX_RECORD_BYTES, Files
from voirdire.design.jurors import LocalJuror
from voirdire.design.load import DESIGN_FILE, load_design
from voirdire.errors import BadInput, Refused
from voirdire.exact import usd
from voirdire.experiment.adoption import adopt
from voirdire.experiment.known_labels import label_problems
from voirdire.experiment.known_rows import has_renumbered_rows
from voirdire.experiment.new_table import misfits
from voirdire.plan.cost import quote
from voirdire.plan.expand import build_plan
from voirdire.record.events import Registered, Sealed
from voirdire.record.history import History
from voirdire.record.store import RESULTS_FILE, Record
from voirdire.record.versions import Version, latest, load_version
from voirdire.report.files import stored_results
from voirdire.start.replacement import is_outside, kept_names, own_name, replacements
from voirdire.untrusted import dig

PARENT_FILE = "parent.sqlite"


@dataclass(frozen=True)
class RerunSummary:
    notes: list[str]
    calls: int
    adopted: int
    worst_case_usd: Decimal
    central_usd: Decimal


def successor(old: Path) -> dict[str, bytes]:
    """The frozen files of an experiment, with its signature as the parent."""
    with Record(old) as record:
        return _copied(record, latest(History(record)), {}, {})


def rerun(
    old: Path, folder: Path, tables: Sequence[Path], encoding: str, ceiling: Decimal | None
) -> tuple[dict[str, bytes], RerunSummary]:
    """The same with new rows, and with the record whose answers it adopts."""
    with Record(old) as record:
        history = History(record)
        version = latest(history)
        parent = _verified_record(history, version) if history.has_answers else None
        replaced = replacements(version.plan.design, tables)
        names = kept_names(replaced, version.files)
        files = _copied(record, version, names, {"reuse": PARENT_FILE} if parent else {})
    table, name = ", ".join(map(str, tables)), ", ".join(names.values())
    files |= {names[old_name]: Files(Path()).data(str(each)) for old_name, each in replaced.items()} | (
        {PARENT_FILE: parent} if parent else {}
    )
    _set_encoding(files, names.values(), encoding)
    if ceiling is not None:
        _set_ceiling(files, ceiling)
    given = Files(folder)
    given.read = dict(files)
    try:
        plan = adopt(build_plan(load_design(given), given), given).plan
    except BadInput as fault:
        why = re.sub("Name its encoding in .*", "Name its encoding, as in --encoding cp1252.", str(fault))
        raise BadInput(
            f"{table} does not fit the design of {old}, in which it is {name}.\n{why}\n"
            "For a table with other columns or groups, start afresh without --like."
        ) from None
    priced, limit = quote(plan), plan.design.budget.ceiling
    notes = [
        f"It keeps the design of {old}, on the rows of {table}.",
        f"{priced.adopted or 0} answers are adopted, and cost nothing.",
        f"It makes {priced.calls} calls, for about ${usd(priced.central_usd)} and at worst "
        f"${usd(priced.worst_case_usd)}.",
    ]
    if plan.reuse and plan.reuse.rechecks:
        notes.append(
            f"Of those, {2 * len(plan.reuse.rechecks)} ask an old question again, to see if the judge has changed."
        )
    if priced.worst_case_usd > limit:
        notes.append(f"That is over the ceiling of ${limit}, so the run may stop short. Raise it with --budget.")
    if len(replaced) > 1:
        notes += [f"{new} takes the place of {name}." for name, new in replaced.items()]
    if local := [
        name for name, juror in plan.design.jurors.items() if isinstance(juror, LocalJuror) and not juror.revision
    ]:
        notes.append(f"{', '.join(local)} is free, and judges afresh. To reuse its answers, give it a revision.")
    draws = any(arm.sample or arm.operator for arm in plan.design.arms.values())
    if draws and has_renumbered_rows(version.plan, plan):
        notes.append(
            "Old rows have new ids or places, so samples and planted errors are drawn and bought afresh. To keep more "
            "of them, put new rows last."
        )
    problems = label_problems(version, plan, bool(parent)) + misfits(version, plan)
    notes += [f"{each.message} {each.mend}" for each in problems]
    return files, RerunSummary(notes, priced.calls, priced.adopted or 0, priced.worst_case_usd, priced.central_usd)


def _documents(files: Mapping[str, bytes]) -> dict[str, tomlkit.TOMLDocument]:
    """The design and those that it includes, by the names that they now have."""
    stored = Files(Path())
    stored.read = dict(files)
    included = stored.toml(DESIGN_FILE).get("include", [])
    names = (DESIGN_FILE, *([included] if isinstance(included, str) else included))
    return {name: tomlkit.parse(stored.text(name)) for name in names}


def _set_ceiling(files: dict[str, bytes], ceiling: Decimal) -> None:
    documents = _documents(files)
    name = next((name for name, each in documents.items() if "ceiling" in each.get("budget", {})), DESIGN_FILE)
    documents[name].setdefault("budget", {})["ceiling"] = tomlkit.value(f"{ceiling:f}")
    files[name] = documents[name].as_string().encode()


def _set_encoding(files: dict[str, bytes], tables: Collection[str], encoding: str) -> None:
    """An encoding belongs to a file, so a new table never takes that of the old one."""
    is_set = False
    for name, document in _documents(files).items():
        for text in document.get("texts", {}).values():
            if text.get("file") in tables:
                is_set = True
                if text.get("encoding", "utf-8") != encoding:
                    text["encoding"] = encoding
                    files[name] = document.as_string().encode()
    if encoding != "utf-8" and not is_set:
        raise BadInput("That design reads its table as UTF-8 alone. Save the new one so, and leave out --encoding.")


def _verified_record(history: History, version: Version) -> bytes:
    """Without its files, among which is its own parent's record, so that it does not grow with each generation."""
    old = history.record.path.parent
    if history.unsettled(in_a_batch=True):
        raise Refused(f"A batch of {old} is out, and its calls would be bought again. Read or abandon it first.")
    if dig(stored_results(old), "record", "events") != history.count:
        raise BadInput(f"{old} has answers that are not in its {RESULTS_FILE}. Run `voirdire report {old}` first.")
    if not voirdire_verify.verify(old)["verified"]:
        raise Refused(f"{old} does not verify, so its answers cannot be adopted. `voirdire verify {old}` says why.")
    *earlier, _ = history.of_kind(Registered)
    holders: list[Version | Sealed] = [version, *history.of_kind(Sealed)]
    holders += [load_version(history.record, each) for each in earlier]
    stored = {digest for each in holders for digest in each.files.values()}
    excerpt = history.record.excerpt(history.count, stored - {each.reply for each in history.attempts.values()})
    if len(excerpt) > MAX_RECORD_BYTES:
        raise BadInput(
            f"The answers of {old} take over {MAX_RECORD_BYTES >> 20} MB, which is too much to reuse. To keep them, "
            "add the new rows to its own table and use `voirdire amend`. To buy afresh, leave out --from."
        )
    return excerpt


def _copied(record: Record, version: Version, renamed: Mapping[str, str], keys: Mapping[str, str]) -> dict[str, bytes]:
    design = version.plan.design
    if design.is_imported:
        raise BadInput(f"{record.path.parent} holds imported judgments, so it has no design to start from.")
    files = {name: record.blob(digest) for name, digest in version.files.items() if name != design.reuse}
    moved = {name: own_name(name) for name in files if is_outside(name)}
    moved |= {name: new_name for name, new_name in renamed.items() if name != new_name}
    stored = Files(record.path.parent)
    stored.read = dict(files)
    for name in (DESIGN_FILE, *design.include):
        document = tomlkit.parse(text := stored.text(name))
        document.pop("parent", None)
        document.pop("reuse", None)
        _rename(document, moved)
        if (edited := document.as_string()) != text or name == DESIGN_FILE:
            files[name] = edited.encode()
    # Below the opening comments, since an editor looks for its schema there.
    lineage = tomlkit.dumps({"parent": version.signature, **keys})
    files[DESIGN_FILE] = re.sub(r"\A(?:#.*\n)*", rf"\g<0>{lineage}", files[DESIGN_FILE].decode()).encode()
    return {moved.get(name, name.replace("\\", "/")): data for name, data in files.items()}


def _rename(holder: object, moved: Mapping[str, str]) -> None:
    """Puts each file's new name in place of its old one, anywhere in a TOML document."""
    if not isinstance(holder, dict | list):
        return
    for place, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if isinstance(value, str) and value in moved:
            holder[place] = moved[value]
        else:
            _rename(value, moved)
