"""The commands that come before a run."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import voirdire
from voirdire.cli.app import HERE, AsJson, Folder, answer, app, display, experiment, meanings, say
from voirdire.errors import BadInput, Refused
from voirdire.types import VersionDict

if TYPE_CHECKING:
    from voirdire.design.materials import Edit


@app.command()
def demo(folder: Folder = Path("voirdire-demo"), as_json: AsJson = False) -> None:
    """Run a whole real experiment on a local model, with no key."""
    answer(
        voirdire.demo(folder, **display(as_json, "SUMMARY")),
        as_json,
        lambda: f"\nThe full report is {folder / 'report.html'}",
    )


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    example: Annotated[str | None, Option(help="An example: tier-d, tier-d-repaired, disclosure or demo.")] = None,
    table: Annotated[
        list[Path] | None,
        Option("--from", help="Your own file, for which a design is written. Repeat it for one a system."),
    ] = None,
    like: Annotated[
        Path | None, Option(help="A frozen experiment to replicate. With --from, its answers are reused.")
    ] = None,
    juror: Annotated[
        list[str] | None, Option(help="A name on the roster, or PROVIDER:MODEL[,KEY=VALUE...]. Repeat it for more.")
    ] = None,
    budget: Annotated[str | None, Option(help="US dollars to which the sample is fitted.")] = None,
    source: Annotated[str, Option(help="The column of the source.")] = "source",
    candidate: Annotated[
        list[str] | None, Option(help="A column of texts, or a system, to judge. Default: each.")
    ] = None,
    group: Annotated[str | None, Option(help="A column by whose values the candidates are ranked apart.")] = None,
    encoding: Annotated[str, Option(help="The table's encoding.")] = "utf-8",
    margin: Annotated[str | None, Option(help="How much worse a new judge or text may be, such as 0.1 or 10%.")] = None,
    ask: Annotated[
        str | None, Option(help="Your question: trust, best, cheaper, agree, rate or regress. Default: by the table.")
    ] = None,
    question: Annotated[str | None, Option(help="What jurors are asked.")] = None,
    prompt: Annotated[
        Path | None, Option(help="A file with your own judge prompt, with {column} for each value.")
    ] = None,
    pattern: Annotated[str | None, Option(help="Finds the verdict in a reply to that prompt, as its group.")] = None,
    single: Annotated[bool, Option("--single", help="Judge one text at a time, as pass or fail.")] = False,
    scale: Annotated[str | None, Option(help="Judge one text at a time, with a score such as 1-5.")] = None,
    pass_at: Annotated[
        int | None, Option(help="The least score that passes. Default: the first above the middle.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            help="ROLE=NAME, for id, source, text, system, cluster, group, or expected: people's labels. Repeat it."
        ),
    ] = None,
    rows: Annotated[str | None, Option(help="How many rows to use, or all. Default: what the question needs.")] = None,
    label: Annotated[
        list[str] | None, Option(help="What a verdict means, as in yes=fail or C=N. Repeat it for each.")
    ] = None,
    to_label: Annotated[int | None, Option(min=1, help="How many rows people are to label. Default: 100.")] = None,
    random_labels: Annotated[
        bool, Option("--random-labels", help="You declare that the rows with a label were drawn at random.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Start an experiment: from an example, from your table, or from an earlier experiment."""
    made = voirdire.init(
        folder,
        example=example,
        table=table,
        like=like,
        jurors=juror or (),
        budget=budget,
        source=source,
        candidates=candidate or (),
        group=group,
        encoding=encoding,
        margin=margin,
        ask=ask,
        question=question,
        prompt=prompt,
        pattern=pattern,
        single=single,
        scale=scale,
        pass_at=pass_at,
        columns=column or (),
        rows=rows,
        to_label=to_label,
        labels=meanings(label),
        random_labels=random_labels,
    )
    answer(
        made,
        as_json,
        lambda: "\n".join(
            [
                *made["notes"],
                f"Wrote {folder / 'design.toml'}. Next: voirdire freeze {folder} (or first: voirdire check {folder})",
            ]
        ),
    )


@app.command()
def check(
    folder: Folder = HERE,
    prompt: Annotated[
        str | None, Option(help="Print one call's prompt: its number, its id, or arm=X,item=Y,...")
    ] = None,
    chunks: Annotated[
        list[str] | None, Option(help="Show the segments' yield at SIZE/LEAST_TAIL, such as 10/7.")
    ] = None,
    profiles: Annotated[bool, Option("--profiles", help="Show each item's style and spelling profiles.")] = False,
    runs: Annotated[int | None, Option(min=0, max=100_000, help="Simulated runs for each jury.")] = None,
    as_json: AsJson = False,
) -> None:
    """Build the materials, price the run and audit the design. It spends nothing."""
    if prompt:
        call = experiment(folder, as_json).prompt(prompt)
        about = ", ".join(f"{key} {value}" for key, value in call.items() if key not in ("system", "user"))
        return answer(call, as_json, lambda: f"[{about}]\n\n[system]\n{call['system']}\n\n[user]\n{call['user']}")
    checked = experiment(folder, as_json, "HTML" if profiles else "TERMINAL").check(
        runs, [_chunk(each) for each in chunks or ()]
    )
    if any(problem["blocks"] for problem in checked["problems"]):
        raise Refused("The design has blocking problems.", checked)
    return answer(checked, as_json)


def _chunk(written: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d*)(?:/(\d+))?", written)):
        raise BadInput(f'--chunks: "{written}" is not SIZE or SIZE/LEAST_TAIL, such as 10/7.')
    return int(match[1]), int(match[2] or 0)


@app.command()
def rehearse(
    folder: Folder = HERE,
    jury: Annotated[
        str | None,
        Option(
            help=(
                "perfect, fallible, coin, slot-only, edit-spotting, fixed-taste, slot-drift; for single "
                "judgments also constant, lenient, length-loving; or one under [juries]."
            )
        ),
    ] = None,
    winner: Annotated[str | None, Option(help="The candidate that is planted as the best.")] = None,
    seed: Annotated[int, Option(help="Varies the simulated votes.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Run the design on simulated jurors, apart from the real record."""
    results = experiment(folder, as_json, "SUMMARY").rehearse(jury, seed, winner)
    answer(results, as_json, lambda: f"\nThe SIMULATED report is {folder / 'rehearsal' / 'report.html'}")


@app.command()
def draft(
    arm: Annotated[str, Option(help="The arm whose edit files are to be written.")],
    folder: Folder = HERE,
    model: Annotated[str | None, Option("--with", help="A critic, a juror, or a name on the roster.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have a model draft typed edits or shams, under the budget."""
    drafted = experiment(folder, as_json).draft(arm, model)
    lines = [
        f"Drafted {count} edits in {file}. Next: voirdire review {folder}" for file, count in drafted["files"].items()
    ]
    if failed := drafted["failed"]:
        lines += [f"No valid draft came for: {', '.join(failed)}", f"For the first: {next(iter(failed.values()))}"]
    if not drafted["files"]:
        raise Refused("\n".join([*lines, "Ask again, or raise max_tokens, or try another model."]), drafted)
    answer(drafted, as_json, lambda: "\n".join(lines))


@app.command()
def review(
    folder: Folder = HERE,
    accept_all: Annotated[bool, Option("--accept-all", help="Take them in bulk. The result says so.")] = False,
    as_json: AsJson = False,
) -> None:
    """Accept, change or reject each drafted edit."""
    reviewed = experiment(folder, as_json).review(None if accept_all else _ask_about)
    answer(reviewed, as_json, lambda: f"{reviewed['decided']} drafts decided.")


def _ask_about(file: str, edit: "Edit") -> "Edit":
    say(
        f"\n{file} {''.join(edit.item)} ({edit.type}): {edit.note}\n  - {edit.find}\n  + {edit.replace}", to_stderr=True
    )
    while (choice := _line("[a]ccept, [c]hange or [r]eject? ").strip().lower()) not in ("a", "c", "r"):
        pass
    changed = {"replace": _line("Replace with: ")} if choice == "c" else {}
    while changed.get("replace") == edit.find:
        changed = {"replace": _line("That changes nothing. Replace with: ")}
    return edit.model_copy(update=changed | {"review": "rejected" if choice == "r" else "accepted"})


def _line(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise typer.Exit(130)
    return line.rstrip("\r\n")


@app.command()
def critique(
    folder: Folder = HERE,
    critics: Annotated[
        list[str] | None, Option("--with", help="A juror or a name on the roster. Default: [critics].")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have critic models read the design and its audit."""
    result, lines = experiment(folder, as_json).critique(critics or ()), []
    for each in result["critiques"]:
        lines.append(f"{each['critic']}: {each['verdict']}")
        lines += [
            "  [critic:{number}] ({severity}) {problem} Mend: {mend}".format(**found) for found in each["findings"]
        ]
    answer(
        result,
        as_json,
        lambda: "\n".join([*lines, "Each finding needs a disposition before the design can be frozen."]),
    )


@app.command()
def seal(
    folder: Annotated[Path, Argument(metavar="DIR", help="The experiment's folder.")],
    files: Annotated[list[str], Argument(metavar="FILE...", help="Files, by their path from that folder.")],
    note: Annotated[str, Option(help="What is being sealed, and ahead of what.")] = "",
    as_json: AsJson = False,
) -> None:
    """Store files in the record ahead of the rest: texts before the design, or the design before its edits."""
    sealed = experiment(folder, as_json).seal(files, note)
    answer(sealed, as_json, lambda: f"voirdire|sealed:{sealed['time'][:19]}Z|{sealed['hash'][:32]}")


@app.command()
def freeze(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Register the design, and print the signature to publish."""
    _registered(experiment(folder, as_json).freeze(), folder, as_json)


@app.command()
def amend(reason: Annotated[str, Option(help="Why.")], folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Register a change to a frozen design."""
    amended = experiment(folder, as_json).amend(reason)
    say("\n".join(amended["diff"]), to_stderr=True)
    if amended["answers_existed"] and amended["changed"] == ["operations"]:
        say(
            "This marks nothing as post hoc. It applies to the calls still owed: a void vote stays void.",
            to_stderr=True,
        )
    elif amended["answers_existed"] and set(amended["changed"]) - {"operations"}:
        say("Answers exist already, so what this adds or changes is reported as UNREGISTERED.", to_stderr=True)
    _registered(amended, folder, as_json)


def _registered(version: VersionDict, folder: Path, as_json: bool) -> None:
    for problem in version["problems"]:
        if not problem["disposition"]:
            say(f"warning [{problem['id']}] {problem['message']}", to_stderr=True)
    for name in version["changed_since_sealed"]:
        say(f"warning: {name} has changed since it was sealed, and the report will say so.", to_stderr=True)
    for warning in version["warnings"]:
        say(f"warning: {warning}", to_stderr=True)
    say(
        f"Frozen. To show later that the plan came first, publish this signature. Next: voirdire run {folder}",
        to_stderr=True,
    )
    answer(version, as_json, lambda: str(version["signature"]))
