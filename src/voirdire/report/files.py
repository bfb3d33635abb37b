"""The files in which results and reports are written."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from voirdire.analysis.results import Results
from voirdire.exact import sha256
from voirdire.record.store import RESULTS_FILE
from voirdire.report.blocks import Depth, Section
from voirdire.report.browsable import BrowsableVotes
from voirdire.report.html import html
from voirdire.report.markdown import markdown
from voirdire.serial import to_json

HTML_FILE, MARKDOWN_FILE, NEXT_FILE = "report.html", "report.md", "NEXT.md"
SUMMARY_FILE = "summary.md"
PAGES = (SUMMARY_FILE, MARKDOWN_FILE, HTML_FILE)
EARLIER_FOLDER = "earlier"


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


def pages(title: str, sections: list[Section], votes: BrowsableVotes | None) -> dict[str, str]:
    return {
        SUMMARY_FILE: markdown(title, sections, Depth.SUMMARY),
        MARKDOWN_FILE: markdown(title, sections),
        HTML_FILE: html(title, sections, votes),
    }


def write_pages(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        write(folder / name, text)


def stored_results(folder: Path) -> object:
    """Whatever `results.json` holds, or None if it cannot be read."""
    try:
        return json.loads((folder / RESULTS_FILE).read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return None


def keep_outputs(folder: Path) -> Path | None:
    """Copies results and reports that the record can no longer give. A copy that is there already stays."""
    if not (present := [name for name in (RESULTS_FILE, HTML_FILE, MARKDOWN_FILE) if (folder / name).is_file()]):
        return None
    kept = folder / EARLIER_FOLDER / sha256((folder / present[0]).read_bytes())[:12]
    kept.mkdir(parents=True, exist_ok=True)
    for name in present:
        if not (kept / name).exists():
            partial = Path(shutil.copy2(folder / name, kept / f".{name}.partial"))
            partial.replace(kept / name)
    return kept
