"""The plots. Each is a table with a column of dots, so that it reads without colour and in any format."""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil

from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.counts import POWER_FOR
from voirdire.analysis.results import Analysed
from voirdire.analysis.selection import Selection
from voirdire.exact import Json
from voirdire.report.blocks import (
    Block,
    Cell,
    Depth,
    Dot,
    Link,
    Paragraph,
    Section,
    Table,
    interval,
    number,
    probability,
)

_GRID_ROWS = 40
_SIGNS = {1: ("▲", "for the text in both orders"), -1: ("▽", "for the rival in both orders"), 0: ("·", "split")}


def sections(analysed: Analysed) -> Iterator[Section]:
    results = analysed.results
    findings = {name: each for name, each in results["findings"].items() if "groups" in each}
    arms = {name: arm for name, arm in results["arms"].items() if arm["votes"]}
    ranked = any("pairs" in each for each in findings.values())
    yield Section("Effects", list(_effects(findings)), Depth.TERMINAL if ranked else Depth.MARKDOWN)
    yield Section("Detection by dose", [_doses(arms, analysed.registered)], Depth.MARKDOWN)
    yield Section("Drop in each sense", [_drops(arms, analysed.registered)], Depth.MARKDOWN)
    yield Section("Chance and power", list(_power(findings, results["families"])), Depth.MARKDOWN)
    yield Section("Every unit", list(_grids(arms, analysed.registered)), Depth.HTML)


def _effect(label: Link, figures: Json, reach: float) -> list[Cell]:
    # Student's interval knows nothing of the scale's ends.
    ends = [min(reach, max(-reach, end)) for end in figures.get("effect_interval") or ()]
    dot = Dot(float(Fraction(figures["effect"])), (-reach, reach), 0, ends)
    return [label, f"{number(figures['effect'], signed=True)} {interval(ends)}", dot]


def _contrast(name: str, figures: Json) -> list[Cell]:
    changes = (*figures["effect_in_order"].values(), figures["first_slot_change"], figures["none_change"])
    tails = (probability(figures[key]) for key in ("p_two_sided", "p_clustered"))
    return [Link(name, name), *tails, *(number(change, signed=True) for change in changes)]


def _effects(findings: Json) -> Iterator[Block]:
    parts = [(Link(name, name), each) for name, each in findings.items()]
    for name, each in findings.items():
        parts += [(Link(f"{name}: {arm}", name, {"arm": arm}), dose) for arm, dose in each.get("doses", {}).items()]
        for pair in each.get("pairs", []):
            label = (
                f"{name}: {pair['text']} less {pair['rival']}, p after Holm {float(Fraction(pair['p_adjusted'])):.2g}"
            )
            parts.append((Link(label, name, {"text": pair["text"], "rival": pair["rival"]}), pair))
    parts = [(label, figures) for label, figures in parts if figures.get("effect") is not None]
    reach = max(
        [
            1,
            *(
                2 * ceil(abs(Fraction(each["effect"])) / 2 or 1)
                for _, each in parts
                if "effect_in_order" in each or "sizes" in each
            ),
        ]
    )
    caption = "The mean score, where +1 is for the text, with an approximate 95% interval across clusters."
    yield Table(["Finding", "Effect", f"−{reach} to +{reach}"], [_effect(*part, reach) for part in parts], caption)
    contrasts = [_contrast(name, each) for name, each in findings.items() if "p_clustered" in each]
    head = [
        "Contrast",
        "Two-sided p",
        "Cluster sign-flip p",
        "Text first",
        "Rival first",
        "Change in slot A",
        "Change in N",
    ]
    yield Table(head, contrasts, "A drift towards one slot, or towards no preference, can pass for a change of mind.")


def _doses(arms: Json, concluded: Conclusions) -> Table:
    rows: list[list[Cell]] = []
    edits = {name: [len(item.edits) for item in concluded.plan.items if item.arm == name] for name in arms}
    for name in sorted(
        (name for name in arms if any(edits[name])), key=lambda name: (arms[name]["role"], -max(edits[name]))
    ):
        units = arms[name]["units"]
        if whole := units["for"] + units["against"] + units["split"]:
            dose = f"{sum(edits[name]) / len(edits[name]):.3g}"
            label = Link(name, where={"arm": name})
            rows.append(
                [label, arms[name]["role"], dose, f"{units['for']}/{whole}", Dot(units["for"] / whole, (0, 1), 0.25)]
            )
    caption = "Units for the unedited text. Two fair coins give a quarter, and a metric that guesses gives half."
    return Table(["Arm", "Role", "Edits an item", "Units for", "0 to 100%"], rows, caption)


def _drops(arms: Json, concluded: Conclusions) -> Table:
    low, high = concluded.design.task.scale
    rows: list[list[Cell]] = []
    for name, arm in arms.items():
        admissible = concluded.design.arms[name].admissible
        for sense, drop in arm["drops"].items():
            note = "comparator only" if admissible is not None and sense not in admissible else ""
            dot = Dot(float(Fraction(drop)), (low - high, high - low), 0)
            label = Link(name, where={"arm": name}) if sense == next(iter(arm["drops"])) else ""
            rows.append([label, sense, number(drop, signed=True), dot, note])
    return Table(
        ["Arm", "Sense", "Drop", f"−{high - low} to +{high - low}", ""], rows, "The text's mean score less the rival's."
    )


def _power(findings: Json, families: Json) -> Iterator[Block]:
    rules = {name: each for name, each in findings.items() if "power" in each}
    nulls = [[name, probability(each["null"]), probability(each["null_clustered"])] for name, each in rules.items()]
    yield Table(
        ["Rule", "If votes are fair coins", "If all votes on an item agree"], nulls, "The chance of holding by luck."
    )
    powers = {name: [float(Fraction(chance)) for chance in each["power"].values()] for name, each in rules.items()}
    rows: list[list[Cell]] = [
        [name, *(f"{chance:.3f}" for chance in power), Dot(power[-2], (0, 1), 0.8, (min(power), max(power)))]
        for name, power in powers.items()
    ]
    caption = "Power, by the chance that a unit is for, where 5% go against. The dot is at 0.8 and the bar spans all."
    yield Table(["Rule", *(str(float(plus)) for plus in POWER_FOR), "0 to 1"], rows, caption)
    for name, family in families.items():
        yield Paragraph(
            f"Family-wise rate of {name} ({', '.join(family['findings'])}): "
            f"at most {probability(family['bonferroni'])}."
        )


def _grids(arms: Json, concluded: Conclusions) -> Iterator[Block]:
    plan, scores = concluded.plan, concluded.ballots.column(level="unit")
    yield Paragraph(
        "▲ for the text in both orders, ▽ for the rival in both, · split, ? incomplete." * bool(arms), "aside"
    )
    for name in arms:
        units = [(at, plan.calls[at]) for at in Selection(plan, {"arm": [name]}).units()]
        columns = list(dict.fromkeys((call.condition, call.juror) for _, call in units))
        items = list(dict.fromkeys(call.item.id for _, call in units))
        grid: dict[str, list[Cell]] = {item: [item, *[""] * len(columns)] for item in items[:_GRID_ROWS]}
        for at, call in units:
            if call.item.id in grid:
                sign, title = ("?", "incomplete") if scores.void and scores.void[at] else _SIGNS[scores.low[at]]
                where = {"arm": name, "item": call.item.id, "condition": call.condition, "juror": call.juror}
                grid[call.item.id][1 + columns.index((call.condition, call.juror))] = Link(sign, None, where, title)
        conditioned = len(plan.design.conditions) > 1
        head = ["Item", *(f"{condition} {juror}" if conditioned else juror for condition, juror in columns)]
        more = f" (the first {_GRID_ROWS} of {len(items)} items; the export has all)" if len(items) > _GRID_ROWS else ""
        yield Table(head, list(grid.values()), name + more, style="grid")
