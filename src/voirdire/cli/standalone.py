"""The commands that need no design."""

import json
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import voirdire
from voirdire.cli.app import HERE, AsJson, answer, app, display, meanings
from voirdire.errors import BadInput


@app.command("import")
def import_votes(
    table: Annotated[
        Path, Argument(help="One row a judgment: item, juror, and score; or for a pair, first and preference.")
    ],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    pattern: Annotated[str | None, Option(help="Finds the verdict in the column `reply`, as its group.")] = None,
    label: Annotated[list[str] | None, Option(help="What a verdict means, as in 1=A. Repeat it for each.")] = None,
    take: Annotated[str, Option(help="Which matches count: all, which must agree, or first or last.")] = "all",
    encoding: Annotated[str, Option(help="The table's encoding.")] = "utf-8",
    column: Annotated[
        list[str] | None, Option(help="ROLE=NAME, for a column that has another name. Repeat it for more.")
    ] = None,
    scale: Annotated[str | None, Option(help="The range of the scores, such as 1-5. Default: by the table.")] = None,
    pass_at: Annotated[float | None, Option(help="The least score that passes.")] = None,
    random_labels: Annotated[
        bool, Option("--random-labels", help="You declare that the rows with a label were drawn at random.")
    ] = False,
    people: Annotated[
        Path | None, Option(metavar="FILE", help="People's labels, if they are in a file of their own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Analyse judgments that were made elsewhere."""
    results = voirdire.import_votes(
        table,
        folder,
        pattern=pattern,
        labels=meanings(label),
        take=take,
        encoding=encoding,
        columns=column or (),
        scale=scale,
        pass_at=pass_at,
        random_labels=random_labels,
        people=people,
        **display(as_json, "SUMMARY"),
    )
    answer(results, as_json, lambda: f"\nThe full report is {folder / 'report.html'}")


@app.command()
def overlap(
    a: Annotated[Path, Argument(metavar="FILE", help="One text.")],
    b: Annotated[Path, Argument(metavar="FILE", help="The other.")],
    n: Annotated[int, Option("-n", "--n", help="The length of a run that counts.")] = 12,
    encoding_a: Annotated[str, Option(help="The first file's encoding.")] = "utf-8",
    encoding_b: Annotated[str, Option(help="The second file's encoding.")] = "utf-8",
    blind: Annotated[bool, Option("--blind", help="Show lengths and hashes, and no words.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count the n-grams that two texts share, and find their longest shared run."""
    found = voirdire.overlap(a, b, n, encoding_a, encoding_b, blind)
    lines = [
        f"{path}: {size} tokens, SHA-256 {digest}"
        for path, size, digest in zip((a, b), found["tokens"], found["sha256"], strict=True)
    ]
    lines.append(
        (
            "{shared} shared {n}-grams. The longest shared run has {longest_run} tokens, "
            "{content_words} of them content words."
        ).format(**found)
    )
    answer(found, as_json, lambda: "\n".join([*lines, (found["run"] or "")[:400]]).strip())


@app.command()
def power(
    units: Annotated[int | None, Option(help="The units that a count rule reads.")] = None,
    min_for: Annotated[int, Option(min=0, help="The fewest units for.")] = 0,
    max_for: Annotated[int | None, Option(min=0, help="The most units for.")] = None,
    min_against: Annotated[int, Option(min=0, help="The fewest units against.")] = 0,
    max_against: Annotated[int | None, Option(min=0, help="The most units against.")] = None,
    either: Annotated[bool, Option("--either", help="The rule also holds in the mirror image.")] = False,
    jurors: Annotated[int, Option(min=1, help="The jurors who share the units or, with --target, who could.")] = 1,
    unanimous_jurors: Annotated[int, Option(min=0, help="The fewest jurors with every unit for.")] = 0,
    p_for: Annotated[float, Option(help="The chance that a unit is for.")] = 0.8,
    p_against: Annotated[float, Option(help="The chance that a unit is against.")] = 0.05,
    target: Annotated[float | None, Option(help="Instead, find the cheapest design with this power.")] = None,
    alpha: Annotated[float, Option(help="With --target: the size that is allowed.")] = 0.05,
    call_usd: Annotated[
        list[float] | None, Option(help="With --target: a juror's price for a call. Repeat it for each.")
    ] = None,
    max_items: Annotated[int | None, Option(min=1, help="With --target: the items that you have.")] = None,
    sign: Annotated[bool, Option("--sign", help="With --target: plan a sign test, not a count rule.")] = False,
    as_json: AsJson = False,
) -> None:
    """Give a rule's error rates, or the cheapest design that reaches a wanted power."""
    from voirdire.report.words import probability

    if (units is None) == (target is None):
        raise BadInput("Give either --units, with a rule such as --min-for 7 --max-against 0, or --target 0.8.")
    if target is not None and (
        min_for or min_against or either or unanimous_jurors or {max_for, max_against} != {None}
    ):
        raise BadInput("--target finds a one-sided rule by itself. To try a rule of your own, give it with --units.")
    if units is not None and (call_usd or max_items or sign):
        raise BadInput("--call-usd, --max-items and --sign go with --target.")
    if call_usd and jurors not in (1, len(call_usd)):
        raise BadInput("Give --call-usd once for each juror, and leave out --jurors.")
    found: Mapping[str, Any]
    if units is not None:
        found = voirdire.power(
            units,
            min_for,
            max_against,
            max_for=max_for,
            min_against=min_against,
            either=either,
            jurors=jurors,
            unanimous_jurors=unanimous_jurors,
            p_for=p_for,
            p_against=p_against,
        )
        worst = Fraction(found["worst_size"]) if found["worst_size"] else None
        lines = [f"At worst, for independent symmetric units: {probability(worst)}"]
    else:
        found = voirdire.plan_size(
            target or 0,
            alpha,
            p_for=p_for,
            p_against=p_against,
            call_usd=call_usd or [0] * jurors,
            max_items=max_items,
            sign=sign,
        )
        rule = ", ".join(
            f"{key} = {found[key]}" for key in ("test", "alpha", "min_for", "max_against") if found.get(key) is not None
        )
        lines = ["{items} items × {jurors} jurors: {calls} calls, ${usd}. ".format(**found) + f"The rule: {rule}"]
    lines += [f"By chance, for fair coins: {probability(Fraction(found['null']))}"] if "null" in found else []
    lines.append(f"Power, at {p_for} for and {p_against} against: {found['power_decimal']:.3g}")
    answer(found, as_json, lambda: "\n".join(lines))


@app.command()
def prices(
    model: Annotated[str, Argument(help="A model's name at OpenRouter.")],
    provider: Annotated[list[str] | None, Option(help="A provider that you pin. Repeat it for more.")] = None,
    base_url: Annotated[str, Option(help="The API's root.")] = "https://openrouter.ai/api/v1",
    as_json: AsJson = False,
) -> None:
    """Fetch a model's current prices from OpenRouter."""
    found = voirdire.prices(model, provider or (), base_url)
    line = "{{ input = {input}, output = {output}, request = {request} }}"
    lines = [f"# {tag}: {line.format(**price)}" for tag, price in found["endpoints"].items()]
    answer(found, as_json, lambda: "\n".join([*lines, f"price = {line.format(**found['price'])}"]))


@app.command()
def book(
    usd: Annotated[str, Argument(help="US dollars.")],
    note: Annotated[str, Option(help="What they were spent on.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="The workspace, or a folder in it.")] = HERE,
    as_json: AsJson = False,
) -> None:
    """Count money that was spent elsewhere against today's cap."""
    day = voirdire.Workspace(folder).book(usd, note)
    answer(day, as_json, lambda: f"Booked. The workspace has spent ${day['spent_usd']} on {day['day']} (UTC).")


@app.command()
def schema(as_json: AsJson = False) -> None:
    """Print the JSON Schema of design.toml, for an editor's completion."""
    print(json.dumps(voirdire.design_schema(), indent=None if as_json else 1))
