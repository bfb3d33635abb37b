"""What `init` tells the user of the design that it wrote."""

from typing import NamedTuple

from voirdire.analysis.findings import Findings
from voirdire.audit.chances import Trial
from voirdire.audit.checked import label_plan
from voirdire.audit.outcomes import Outcomes
from voirdire.jurors.behaviour import JURIES
from voirdire.plan.plan import Plan
from voirdire.start.columns import as_slots
from voirdire.start.jury import installed_note
from voirdire.start.reading import reading_notes
from voirdire.start.request import KINDS
from voirdire.start.sizing import ROWS_FOR_LOOKS, USUAL_MARGIN
from voirdire.start.survey import clusters
from voirdire.start.writer import Writer, points

_RUNS = 200


class Reached(NamedTuple):
    """What a design can show: in a sentence, as a difference, and as a chance."""

    words: str
    difference: float | None
    chance: float | None


def reach_of(writer: Writer, plan: Plan, rows: int) -> Reached:
    sizing = writer.sizing
    if writer.kind in ("replace", "regress"):
        new = writer.names[-1] if writer.kind == "replace" else writer.old_and_new[1]
        margin, (sizing, rows) = writer.margin(rows), writer.margin_sizing(rows)
        words = f"It can show at best that {new} is at most {points(margin)} worse. A point is one row in a hundred."
        if not sizing.clears(rows, margin):
            words += (
                " Even one that is just as good will often miss that: these rows support "
                f"{points(sizing.margin(rows))}."
            )
        elif not writer.request.margin:
            words += " Choose the margin that you can afford with --margin."
        if not sizing.clears(rows, min(margin, USUAL_MARGIN)):
            words += f" A narrower one needs more {'clusters' if writer.clustered else 'rows'}."
        return Reached(words, float(margin), None)
    if writer.kind in ("agree", "rate"):
        labels = label_plan(plan)
        width = labels and labels.width
        words = f"The corrected rate's 95% range will be about {width:.0%} wide at most." if width else ""
        return Reached(words, None, None)
    if writer.kind == "calibrate":
        trusted = Trial(Outcomes(Findings(plan)), JURIES["fallible"], _RUNS).chance("trusted")
        assert trusted
        words = (
            f"A jury with no bias that is right in 90% of its votes would be trusted in about {trusted.decimal:.0%} "
            "of runs (simulated)."
        )
        return Reached(words, sizing.detectable(rows), trusted.decimal)
    if (reach := sizing.ranking_reach(round(rows / ROWS_FOR_LOOKS) if writer.stops_early(rows) else rows)) is None:
        return Reached("With so few rows it will miss all but a clean sweep.", None, None)
    words = (
        f"If the jury passes calibration, and one candidate leads every other by {reach.lead:.0%} of rows, "
        f"it is named the winner in about {reach.chance:.0%} of runs."
    )
    return Reached(words, reach.lead, reach.chance)


def design_notes(writer: Writer, rows: int) -> list[str]:
    table = writer.table
    old_and_new = writer.old_and_new if writer.kind == "regress" else table.names
    asks = {
        "calibrate": f"It asks whether the jury can be trusted on the column {table.names[0]}",
        "rank": f"It asks which of {', '.join(table.names)} is best"
        + (f", for each {table.group}" if table.group else ""),
        "replace": f"It asks whether {writer.names[-1]} is nearly as good a judge as {writer.names[0]}",
        "regress": f"It asks whether {old_and_new[-1]} is no worse than {old_and_new[0]}",
        "agree": f"It asks how far the jury agrees with people about {', '.join(table.names)}",
        "rate": (
            f"It asks what share of {table.names[0]} people would "
            f"{'pass' if writer.request.single else f'prefer to {table.names[-1]}'}"
        ),
    }
    lack = {"replace": "a text, or a label that is no tie", "agree": "a text, or a label"}.get(
        writer.kind, "the texts to judge"
    )
    people, chosen = writer.people, next(ask for ask, kind in KINDS.items() if kind == writer.kind)
    lacking = writer.all_rows - len(table.lines)
    remarks = [
        (
            not writer.request.kind,
            f"That is --ask {chosen}. The others are {', '.join(ask for ask in KINDS if ask != chosen)}.",
        ),
        (
            "scores" in people and "lower_is_better" not in people,
            "There the HIGHER number is the better. If they count errors, set people.lower_is_better.",
        ),
        (
            "jurors" in people,
            f"People are to label {min(rows, people.get('sample', rows))} rows, drawn at random, through "
            "`voirdire serve` or `voirdire labels write`.",
        ),
        (
            people and not writer.tests_agreement,
            "The labels are too few, too alike or in too few clusters to test agreement, so it is only described.",
        ),
        (
            writer.stops_early(rows),
            "It stops when the answer is known, and tests only for a winner. To buy every pair on every row, "
            "delete looks in the design.",
        ),
        (
            "jurors" in people and not writer.request.question,
            f"They see {f'{table.source} and ' if table.source else 'only '}the texts, and are asked if they "
            f"are {'correct and complete' if writer.request.single else 'better'}. Give your own wording with "
            "--question, so that they and the judge answer the same.",
        ),
        (lacking, f"{lacking} rows lack {lack}."),
        (
            writer.clustered,
            f"They are in {min(rows, clusters(table.lines))} clusters, and those are what a test counts.",
        ),
        (table.unfit_group, f"All rows are judged TOGETHER: {table.unfit_group} has blanks or too many values."),
        (
            rows < len(table.lines) and not writer.request.rows,
            f"The other rows are left out, {_why_fewer(writer, rows)}. To use more, give --rows with a number, or all.",
        ),
        (
            writer.kind == "rank"
            and not writer.request.single
            and table.names[0] != "text"
            and as_slots(table.candidates),
            "Each of the two columns is taken to be one system. If texts were shuffled between them, do not rank them.",
        ),
        (not writer.request.jurors, installed_note()),
    ]
    opening = f"{asks[writer.kind]}, on {rows} of {writer.all_rows} rows."
    said = [remark for applies, remark in remarks if applies]
    return [opening, *reading_notes(writer), *said, *writer.own_prompt.notes, *writer.pricing.notes()]


def _why_fewer(writer: Writer, rows: int) -> str:
    if rows < writer.first_rows():
        return "to fit --budget"
    return "to keep the run short" if writer.is_free and writer.kind != "calibrate" else "as the question needs no more"
