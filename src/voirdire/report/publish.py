"""Writing the results, having them verified, and writing the reports that say so."""

import json
from dataclasses import dataclass
from pathlib import Path

import voirdire_verify
from voirdire.analysis.results import Analysed, analyse
from voirdire.errors import Refused
from voirdire.exact import Json
from voirdire.record.history import History
from voirdire.record.registration import Version, latest
from voirdire.record.store import Record, event
from voirdire.report.background import failure
from voirdire.report.blocks import Block, Bullets, Paragraph, Section
from voirdire.report.html import browsable_votes, html
from voirdire.report.markdown import markdown
from voirdire.report.story import story

RESULTS_FILE, HTML_FILE, MARKDOWN_FILE = "results.json", "report.html", "report.md"


@dataclass(frozen=True)
class Published:
    results: Json
    verification: Json
    story: list[Section]


def write(path: Path, text: str) -> None:
    """All or nothing, so that a crash or a full disk leaves no half of a file."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(text, "utf-8", newline="\n")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def publish(history: History, version: Version) -> Published:
    folder = history.record.path.parent

    def written() -> Analysed:
        analysed = analyse(history.refresh(), version)
        write(folder / RESULTS_FILE, json.dumps(analysed.results, ensure_ascii=False, indent=1) + "\n")
        return analysed

    analysed = written()
    verification = voirdire_verify.verify(folder)
    if _withdraw(history, verification):
        analysed = written()
    return _write_reports(analysed, history, verification)


def verify(folder: Path) -> Json:
    """Verifies the results as they stand. What fails is withdrawn in the record and the reports, and not corrected."""
    verification = voirdire_verify.verify(folder)
    if not verification["verified"]:
        try:
            with Record(folder) as record:
                _withdraw(history := History(record), verification)
                _write_reports(analyse(history, latest(history)), history, verification)
        except Refused as damage:
            lost: list[Block] = [
                Paragraph(f"WITHDRAWN: all results. {damage}", "alarm"),
                Bullets(list(map(failure, verification["failures"]))),
            ]
            _write_pages(folder, "Withdrawn", [Section("", lost)], None)
    return verification


def _withdraw(history: History, verification: Json) -> bool:
    if verification["verified"] or history.since("withdrawn", "reanalysed"):
        return False
    history.record.append([event("withdrawn", values=verification["failures"])])
    history.refresh()
    return True


def _write_reports(analysed: Analysed, history: History, verification: Json) -> Published:
    sections = story(analysed, verification)
    _write_pages(history.record.path.parent, analysed.results["title"], sections, browsable_votes(analysed, history))
    return Published(analysed.results, verification, sections)


def _write_pages(folder: Path, title: str, sections: list[Section], votes: Json | None) -> None:
    write(folder / MARKDOWN_FILE, markdown(title, sections))
    write(folder / HTML_FILE, html(title, sections, votes))
