"""`report.html`: the whole report in one file, with a way down from each figure to the raw replies."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from urllib.parse import urlencode

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from voirdire.report import blocks
from voirdire.report.blocks import Depth, Link, Section, Table, shown
from voirdire.report.browsable import BrowsableVotes, embedded
from voirdire.report.svg import svg


def asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


@cache
def template(source: str) -> Template:
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters |= {
        "kind": lambda value: type(value).__name__,
        "address": _address,
        "tone": _tone,
        "as_file": _as_file,
    }
    return jinja.from_string(source)


def compile_report() -> None:
    """Ahead of need."""
    template(asset("report.html"))


def policy(script: str) -> str:
    """Nothing may load, and no script but this one may run."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"


def html(title: str, sections: Sequence[Section], votes: BrowsableVotes | None) -> str:
    script = asset("report.js")
    return template(asset("report.html")).render(
        title=title,
        sections=shown(sections, Depth.HTML),
        votes=votes,
        data=Markup(embedded(votes).decode()),
        style=Markup(asset("paper.css")),
        script=Markup(script),
        policy=policy(script),
    )


def _address(link: Link) -> str:
    if link.counted:
        return "#votes?" + urlencode({"count": link.counted.key})
    where = {f"is.{factor}": level for factor, level in link.where.items()}
    return "#votes?" + urlencode(({"finding": link.finding} if link.finding else {}) | where)


def _tone(text: str) -> str:
    return blocks.tone(text) or ("mark" if any(mark in text for mark in blocks.ALARMING) else "")


def _as_file(table: Table) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg(table).encode()).decode()
