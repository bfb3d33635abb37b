"""Writing the results, having them verified, withdrawing what fails, and writing the reports that say so."""

import codecs
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import voirdire_verify
from voirdire.analysis.analyse import Analysed, analyse
from voirdire.analysis.verification import Unchecked, Verification
from voirdire.errors import Refused
from voirdire.record.events import Failure, Reanalysed, Withdrawn
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.record.versions import Version, latest
from voirdire.report.appendix import failure
from voirdire.report.blocks import Block, Bullets, Depth, Paragraph, Section
from voirdire.report.browsable import browsable_votes
from voirdire.report.files import (
    PAGES,
    keep_outputs,
    pages,
    stored_results,
    write_pages,
    write_results,
)
from voirdire.report.sections import report_sections
from voirdire.serial import from_json
from voirdire.untrusted import dig


@dataclass(frozen=True)
class Published:
    analysed: Analysed
    verification: Verification
    sections: list[Section]


def keep_foreign_outputs(record: Record) -> Path | None:
    """Results of another record, or of a longer one than this, may be the last copy of their replies."""
    folder = record.path.parent
    head = dig(stored_results(folder), "record")
    if isinstance(head, dict) and not record.has_event(head.get("events"), head.get("head")):
        return keep_outputs(folder)
    return None


def publish(history: History, version: Version) -> Published:
    folder = history.record.path.parent
    keep_foreign_outputs(history.record)
    history.record.take_format()
    if any(history.refresh().revisable.values()):
        from voirdire.serve.assignments import Assignments

        Assignments(history).finish_for_results()

    def written() -> Analysed:
        analysed = analyse(history.refresh(), version)
        write_results(folder, analysed.results)
        return analysed

    analysed = written()
    analysed.current.plan.drop_indexes()
    verification = from_json(Verification, voirdire_verify.verify(folder))
    if _withdraw(history, verification):
        analysed = written()
    sections = report_sections(analysed, verification)
    write_pages(folder, _pages_of(analysed, history, sections))
    return Published(analysed, verification, sections)


def verify(folder: Path) -> Verification:
    """Verifies the results as they stand. What fails is withdrawn in the record and the reports, and not corrected."""
    verification = from_json(Verification, voirdire_verify.verify(folder))
    if verification.verified:
        return _with_pages_checked(folder, verification)
    try:
        with Record(folder) as record:
            (history := History(record)).check()
            version = latest(history)
            if keep_foreign_outputs(record):
                raise Refused("They are of another record, or of more events than this one has.")
            _withdraw(history, verification)
            write_pages(folder, _pages(history, version, verification))
    except Refused as fault:
        kept = keep_outputs(folder)
        said = f"WITHDRAWN: all results. {fault}" + (
            f" The last reports are in {kept.relative_to(folder)}." if kept else ""
        )
        lost: list[Block] = [Paragraph(said, "alarm"), Bullets(list(map(failure, verification.failures)))]
        write_pages(folder, pages("Withdrawn", [Section("", lost, Depth.SUMMARY)], None))
        return replace(verification, failures=[Failure([], said), *verification.failures])
    return verification


def _withdraw(history: History, verification: Verification) -> bool:
    if verification.verified or history.since(Withdrawn, Reanalysed):
        return False
    history.add(Withdrawn(values=verification.failures))
    return True


def _pages(history: History, version: Version, verification: Verification) -> dict[str, str]:
    analysed = analyse(history, version)
    return _pages_of(analysed, history, report_sections(analysed, verification))


def _pages_of(analysed: Analysed, history: History, sections: list[Section]) -> dict[str, str]:
    with history.record.reading():
        votes = browsable_votes(analysed, history, sections)
    return pages(analysed.results.title, sections, votes)


def _with_pages_checked(folder: Path, verification: Verification) -> Verification:
    """A page that differs withdraws nothing, as the results stand and the page can be written again."""
    present = [name for name in PAGES if (folder / name).is_file()]
    head = dig(stored_results(folder), "record")
    if dig(head, "voirdire") != metadata.version("voirdire"):
        reason = "Another version wrote it. `voirdire report` writes it again."
        return replace(
            verification, unverified=verification.unverified + [Unchecked([name], reason) for name in present]
        )
    if not present:
        return verification
    with Record(folder) as record:
        history = History(record, until=head["events"])
        expected = _pages(history, latest(history), verification)
    altered = [name for name in present if _lines((folder / name).read_bytes()) != _lines(expected[name].encode())]
    failures = [Failure([name], "this is not what the record gives") for name in altered]
    return replace(verification, verified=not failures, failures=failures)


def _lines(page: bytes) -> list[bytes]:
    return page.removeprefix(codecs.BOM_UTF8).splitlines()
