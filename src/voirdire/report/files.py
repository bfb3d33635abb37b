"""The files in which results and reports are written."""

import json
from pathlib import Path

from voirdire.analysis.results import Results
from voirdire.report.blocks import Section
from voirdire.report.browsable import BrowsableVotes
from voirdire.report.html import html
from voirdire.report.markdown import markdown
from voirdire.serial import to_json

RESULTS_FILE, HTML_FILE, MARKDOWN_FILE, NEXT_FILE = "results.json", "report.html", "report.md", "NEXT.md"


def write(path: Path, text: str) -> None:
    """All or nothing, so that a crash or a full disk leaves no half of a file."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(text, "utf-8", newline="\n")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_results(folder: Path, results: Results) -> None:
    write(folder / RESULTS_FILE, json.dumps(to_json(results), ensure_ascii=False, indent=1) + "\n")


def write_pages(folder: Path, title: str, sections: list[Section], votes: BrowsableVotes | None) -> None:
    write(folder / MARKDOWN_FILE, markdown(title, sections))
    write(folder / HTML_FILE, html(title, sections, votes))
