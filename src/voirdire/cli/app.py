"""What the commands share."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

import voirdire

if TYPE_CHECKING:
    from voirdire.report.blocks import Section

_GROUPS = {
    "The usual way": ["demo", "init", "check", "freeze", "run"],
    "Judgments made elsewhere, or by people": ["import", "serve", "labels"],
    "After a run": ["status", "report", "verify", "export", "amend"],
    "Making a design of your own": ["rehearse", "power", "critique", "draft", "review", "overlap", "seal", "schema"],
    "Money": ["prices", "book", "batch"],
}


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=_GroupedCommands,
    help=(
        "Let language models judge your texts, and learn whether to believe them.\n\n"
        "Start with: voirdire init DIR --from YOUR-TABLE"
    ),
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The experiment's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
HERE = Path()


def say(text: str, to_stderr: bool = False) -> None:
    from voirdire.report.blocks import harmless

    print(harmless(text), file=sys.stderr if to_stderr else sys.stdout)


def display(as_json: bool, depth: str = "TERMINAL") -> dict[str, Any]:
    """The arguments that make an `Experiment` show its progress, and print its report down to a `Depth`."""

    def tell(sections: "list[Section]") -> None:
        from voirdire.report.blocks import Depth
        from voirdire.report.terminal import show

        if not as_json:
            show(sections, Depth[depth])

    if not sys.stderr.isatty():
        return {"progress": _logged_progress, "tell": tell}
    from voirdire.report.terminal import progress_bar

    return {"progress": progress_bar, "tell": tell}


@contextmanager
def _logged_progress(stage: str, calls: int) -> Iterator[Callable[[], None]]:
    """A log has no use for a bar, so it gets one line as the stage ends."""
    from voirdire.report.blocks import harmless

    done = 0

    def advance() -> None:
        nonlocal done
        done += 1

    try:
        yield advance
    finally:
        print(f"{harmless(stage)}: {done}/{calls}", file=sys.stderr)


def experiment(folder: Path, as_json: bool, depth: str = "TERMINAL") -> "voirdire.Experiment":
    return voirdire.Experiment(folder, **display(as_json, depth))


def answer(result: Mapping[str, object], as_json: bool, in_words: Callable[[], str] | None = None) -> None:
    if as_json:
        print(json.dumps(result))
    elif in_words:
        say(in_words())


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"voirdire {version('voirdire')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    pass


def meanings(labels: list[str] | None) -> dict[str, str]:
    return {verdict: meaning for verdict, _, meaning in (each.rpartition("=") for each in labels or ())}
