"""Writing the results, having them verified, withdrawing what fails, and writing the reports that say so."""

from dataclasses import dataclass
from pathlib import Path

import voirdire_verify
from voirdire.analysis.analyse import Analysed, analyse
from voirdire.analysis.results import Results
from voirdire.analysis.verification import Verification
from voirdire.errors import Refused
from voirdire.record.events import Reanalysed, Withdrawn
from voirdire.record.history import History
from voirdire.record.registration import Version, latest
from voirdire.record.store import Record
from voirdire.report.appendix import failure
from voirdire.report.blocks import Block, Bullets, Paragraph, Section
from voirdire.report.browsable import browsable_votes
from voirdire.report.files import write_pages, write_results
from voirdire.report.sections import report_sections
from voirdire.serial import from_json


@dataclass(frozen=True)
class Published:
    results: Results
    verification: Verification
    sections: list[Section]


def publish(history: History, version: Version) -> Published:
    folder = history.record.path.parent

    def written() -> Analysed:
        analysed = analyse(history.refresh(), version)
        write_results(folder, analysed.results)
        return analysed

    analysed = written()
    verification = from_json(Verification, voirdire_verify.verify(folder))
    if _withdraw(history, verification):
        analysed = written()
    return _write_reports(analysed, history, verification)


def verify(folder: Path) -> Verification:
    """Verifies the results as they stand. What fails is withdrawn in the record and the reports, and not corrected."""
    verification = from_json(Verification, voirdire_verify.verify(folder))
    if not verification.verified:
        try:
            with Record(folder) as record:
                _withdraw(history := History(record), verification)
                _write_reports(analyse(history, latest(history)), history, verification)
        except Refused as damage:
            lost: list[Block] = [
                Paragraph(f"WITHDRAWN: all results. {damage}", "alarm"),
                Bullets(list(map(failure, verification.failures))),
            ]
            write_pages(folder, "Withdrawn", [Section("", lost)], None)
    return verification


def _withdraw(history: History, verification: Verification) -> bool:
    if verification.verified or history.since(Withdrawn, Reanalysed):
        return False
    history.add(Withdrawn(values=verification.failures))
    return True


def _write_reports(analysed: Analysed, history: History, verification: Verification) -> Published:
    sections = report_sections(analysed, verification)
    write_pages(history.record.path.parent, analysed.results.title, sections, browsable_votes(analysed, history))
    return Published(analysed.results, verification, sections)
