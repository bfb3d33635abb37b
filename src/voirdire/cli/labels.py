"""The commands for people's answers, apart from `serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from voirdire.cli.app import HERE, AsJson, Folder, answer, app, experiment

labels = Typer(help="Have people answer in a spreadsheet, or stop waiting for them.", no_args_is_help=True)
app.add_typer(labels, name="labels")


@labels.command()
def write(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Write a spreadsheet for each person. It shows nothing of what any other juror said."""
    written = experiment(folder, as_json).write_labels()
    lines = [f"{folder / name}: {count} rows" for name, count in written["files"].items()]
    advice = (
        f"Have the column `answer` filled in. Then: voirdire labels read {folder} FILE"
        if lines
        else "Nobody has anything to answer now."
    )
    answer(written, as_json, lambda: "\n".join([*lines, advice]))


@labels.command()
def read(
    folder: Annotated[Path, Argument(metavar="DIR", help="The experiment's folder.")],
    files: Annotated[list[Path] | None, Argument(metavar="FILE...", help="The spreadsheets, as CSV or xlsx.")] = None,
    close: Annotated[
        bool, Option("--close", help="No more will come: all that people still owe becomes void.")
    ] = False,
    encoding: Annotated[str, Option(help="The files' encoding.")] = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Record people's answers. Reading a file twice changes nothing."""
    counts = experiment(folder, as_json).read_labels(files or (), close, encoding)
    remarks = [
        (counts["already_recorded"], "had been recorded before."),
        (counts["closed"], "were closed without an answer."),
        (counts["owed"], "are still owed. If they will never come, see `voirdire labels close`."),
    ]
    lines = [
        f"{counts['recorded']} answers were recorded.",
        *(f"{count} {remark}" for count, remark in remarks if count),
    ]
    answer(counts, as_json, lambda: "\n".join([*lines, f"Next: voirdire run {folder}"]))


@labels.command()
def close(
    folder: Annotated[Path, Argument(metavar="DIR", help="The experiment's folder.")],
    people: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Who has stopped. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make void, for good and on the record, what people still owe."""
    counts = experiment(folder, as_json).close_labels(people or ())
    lines = [f"{counts['closed']} items were closed without an answer."]
    if counts["owed"]:
        lines.append(f"{counts['owed']} more are behind a gate. If it passes, close them then.")
    answer(counts, as_json, lambda: "\n".join([*lines, f"Next: voirdire run {folder}"]))
