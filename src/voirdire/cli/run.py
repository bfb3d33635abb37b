"""The commands that run a frozen design, and those that read its record."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import voirdire
from voirdire.cli.app import HERE, AsJson, Folder, answer, app, display, experiment, say
from voirdire.errors import Refused


@app.command()
def run(
    folder: Folder = HERE,
    require: Annotated[list[str] | None, Option(help="Exit with 1 unless this holds on real, verified votes.")] = None,
    in_batches: Annotated[
        bool, Option("--batch", help="Use OpenAI's and Anthropic's batch services: half the price, and up to a day.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Ask the jurors, or resume; then analyse, verify and report."""
    answer(
        experiment(folder, as_json, "SUMMARY").run(require or (), batch=in_batches),
        as_json,
        lambda: f"\nThe full report is {folder / 'report.html'}",
    )


@app.command()
def serve(
    folder: Folder = HERE,
    host: Annotated[
        str, Option(help="The address to bind. Any but loopback needs HTTPS in front of it.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port. With 0 a free one is taken.")] = 8765,
    as_json: AsJson = False,
) -> None:
    """Open the page on which people answer as jurors."""

    def announce(links: dict[str, str]) -> None:
        answer({"links": links}, as_json, lambda: "\n".join(f"{name}: {link}" for name, link in links.items()))
        print(end="", flush=True)
        say("Give each person their own link. Ctrl-C stops the server, and loses nothing.", to_stderr=True)

    experiment(folder, as_json).serve(host, port, announce, lambda news: say(news, to_stderr=True))


@app.command()
def status(
    folder: Annotated[Path, Argument(metavar="DIR", help="An experiment's folder, or a workspace.")] = HERE,
    reconcile: Annotated[bool, Option("--reconcile", help="First ask OpenRouter what each key has spent.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the stages done and deferred, the spend and the headroom."""
    if (folder / "voirdire.toml").is_file() and not (folder / "design.toml").is_file():
        answer(voirdire.Workspace(folder, tell=display(as_json)["tell"]).status(), as_json)
    elif reconcile:
        answer(experiment(folder, as_json).reconcile(), as_json)
    else:
        answer(experiment(folder, as_json).status(), as_json)


@app.command()
def report(
    folder: Folder = HERE,
    reanalyse: Annotated[
        str | None, Option(metavar="REASON", help="Supersede withdrawals. The report says so.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write results.json, report.html and report.md from the record."""
    answer(
        experiment(folder, as_json).report(reanalyse), as_json, lambda: f"\nThe full report is {folder / 'report.html'}"
    )


@app.command()
def verify(
    folder: Folder = HERE,
    mutations: Annotated[bool, Option("--mutations", help="Also damage copies of the data, and catch each.")] = False,
    as_json: AsJson = False,
) -> None:
    """Recompute results.json independently. What does not reproduce is withdrawn."""
    from voirdire_verify import describe

    try:
        verification = experiment(folder, as_json).verify(mutations)
    except Refused:
        if not as_json:
            say("NOT VERIFIED")
        raise
    answer(verification, as_json, lambda: describe(dict(verification)))


@app.command()
def export(
    folder: Folder = HERE,
    to: Annotated[Path | None, Option(help="Where to write. Default: DIR/export.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write tidy tables of items, votes, scores, units and attempts."""
    written = experiment(folder, as_json).export(to)
    tables = ", ".join(f"{rows} {name}" for name, rows in written["rows"].items())
    answer(written, as_json, lambda: f"Wrote {tables} to {written['folder']}, as CSV and as JSON Lines.")


batch = Typer(help="Send a stage through a batch service, or through vllm run-batch.", no_args_is_help=True)
app.add_typer(batch, name="batch")


@batch.command()
def write(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Reserve the next stage, and write it as OpenAI Batch files."""
    written = experiment(folder, as_json).write_batch()
    lines = [f"{folder / name}: {count} requests" for name, count in written["files"].items()]
    if written["already_out"]:
        lines.append("These were written before and are still out. Submit none of them twice.")
    answer(written, as_json, lambda: "\n".join(lines) or f"Nothing is left to send. Next: voirdire run {folder}")


@batch.command()
def read(
    folder: Annotated[Path, Argument(metavar="DIR", help="The experiment's folder.")],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="The batch's output file and its error file.")],
    as_json: AsJson = False,
) -> None:
    """Read a batch's answers into the record. Reading a file twice changes nothing."""
    counts = experiment(folder, as_json).read_batch(files)
    remarks = [
        (counts["already_read"], "had been read before."),
        (counts["too_late"], "came after they were given up, and are not used."),
        (counts["missing"], "are missing. If another file has them, read it now: the next step counts them as failed."),
    ]
    lines = [
        f"{counts['settled']} lines were settled, and {counts['answered']} of them hold a vote.",
        *(f"{count} hold none: {reason}" for reason, count in islice(counts["reasons"].items(), 3)),
        *(f"{count} {remark}" for count, remark in remarks if count),
        f"Next: voirdire batch write {folder}, to send whatever is left, or voirdire run {folder}",
    ]
    answer(counts, as_json, lambda: "\n".join(lines))


@batch.command()
def abandon(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Book the batches that are still out as lost, so that their calls can be sent again."""
    lost = experiment(folder, as_json).abandon_batch()
    answer(lost, as_json, lambda: f"{lost['lost']} attempts are booked as lost, at their worst case.")
