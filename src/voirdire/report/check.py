"""What `check` says before anything is spent."""

from collections.abc import Iterator

from voirdire.audit.audit import Chances
from voirdire.audit.chances import Chance
from voirdire.audit.checked import Checked, LabelPlan
from voirdire.audit.expected import Expected
from voirdire.audit.rates import ErrorRates
from voirdire.design.model import Design
from voirdire.design.problem import Problem
from voirdire.plan.cost import Quote
from voirdire.report import materials
from voirdire.report.blocks import Block, Bullets, Depth, Paragraph, Section, Table
from voirdire.report.status import CHANGED
from voirdire.report.words import dollars, probability

_MOST_IN_SHORT = 3


def check_sections(checked: Checked, design: Design) -> list[Section]:
    audited = checked.audited
    return [
        Section(design.title, list(_in_short(checked, design))),
        Section("Problems", [block for each in audited.problems for block in _problem(each)]),
        Section("Materials", list(materials.summary(checked.materials, design))),
        Section("Other chunk sizes", [Table(["Segments", "Size / least tail", "Admitted"], checked.yields)]),
        Section("Profiles", list(materials.profiles(checked.materials.log)), Depth.HTML),
        Section("Price", [*_price(audited.quote, design), _expected(audited.expected or {})]),
        Section("Labels", _labels(checked.labels) if checked.labels else []),
        Section("The chance of holding, for simulated juries", [_chances(audited.chances)]),
        Section("Error rates", _rates(audited.rules)),
    ]


def _in_short(checked: Checked, design: Design) -> Iterator[Block]:
    quote, chances = checked.audited.quote, checked.audited.chances
    warnings = sum(not (each.blocks or each.disposition) for each in checked.audited.problems)
    yield Paragraph(_readiness(checked) + (f" Warnings, below: {warnings}." if warnings else ""), "lead")
    price = (
        f"about {dollars(quote.central_usd)}, and at worst {dollars(quote.worst_case_usd)}"
        if quote.worst_case_usd
        else "nothing"
    )
    yield Paragraph(f"It makes {quote.calls:,} calls, and costs {price}.")
    serving = {name for gate in design.gates.values() for name in design.names_under(gate.requires)}
    parts = {name for claim in design.claims.values() for name in claim.names}
    asked = {name: each for name, each in (chances.claims | chances.findings).items() if name not in serving | parts}
    good = next(iter(design.juries), "fallible")
    who = "a judge that prefers the better text in 90% of its votes" if good == "fallible" else f"your jury {good}"
    lines = []
    for name, by_jury in list(asked.items())[:_MOST_IN_SHORT]:
        if (power := by_jury.get(good)) and (size := by_jury.get("coin")):
            about = (design.claims[name].text if name in design.claims else design.findings[name].about) or name
            lines.append(
                f"{about.rstrip('.')}: shown in {power.decimal:.0%} of runs, and by coin flips in {size.decimal:.0%}."
            )
    yield Paragraph(f"What it can detect, with {who} (simulated):" if lines else "")
    yield Bullets(lines)
    if labels := checked.labels:
        yield Paragraph(
            f"With {labels.labels} labels, the corrected rate's range will be {labels.width:.0%} wide at most."
        )


def _readiness(checked: Checked) -> str:
    if blocking := sum(each.blocks for each in checked.audited.problems):
        return f"Blocking problems that need a mend or a disposition: {blocking}."
    if checked.frozen:
        return CHANGED if checked.frozen.differences else f"It is frozen, as {checked.frozen.signature}"
    return "Nothing blocks: it can be frozen."


def _price(quote: Quote, design: Design) -> list[Block]:
    rows = []
    for name, stage in quote.stages.items():
        amounts = stage.worst_case_usd, stage.cumulative_usd, stage.central_usd
        rows.append([name, str(stage.calls), str(stage.retries), *map(dollars, amounts)])
    total = (
        f"{quote.items} items, {quote.payloads} prompts, {quote.calls} calls. At worst "
        f"{dollars(quote.worst_case_usd)}, against a ceiling of ${design.budget.ceiling}. The estimate of "
        f"{dollars(quote.central_usd)} leaves out reasoning tokens."
    )
    if quote.adopted:
        total += f" The parent's answers stand for {quote.adopted} more calls, and cost nothing."
    if (least := quote.worst_case_at_floor_usd) is not None:
        total += f" The probe will put the worst case between {dollars(least)} and {dollars(quote.worst_case_usd)}."
    return [Table(["Stage", "Calls", "Retries", "Worst case", "Cumulative", "Estimate"], rows), Paragraph(total)]


def _expected(expected: dict[str, Expected]) -> Table:
    rows = [[jury, f"{each.calls:,}", dollars(each.usd)] for jury, each in expected.items()]
    return Table(
        ["Simulated jury", "Expected calls", "Expected cost"], rows, "The run can stop early, so it often costs less."
    )


def _labels(plan: LabelPlan) -> list[Block]:
    said = (
        f"With {plan.labels} labels among {plan.rows:,} rows, the corrected rate's interval is about "
        f"{plan.width:.0%} wide "
        "at most. A good judge, or a rate far from a half, makes it narrower."
    )
    widths = [f"{float(width):.0%}" for width in plan.needed]
    return [Paragraph(said), Table(["Width", *widths], [["Labels needed", *map(str, plan.needed.values())]])]


def _chance(chance: Chance | None) -> str:
    if chance is None:
        return "n/a"
    return f"{chance.decimal:.3g}" if chance.exact else f"{chance.decimal:.2f}±{chance.error:.2f}".replace("±0", "±")


def _chances(chances: Chances) -> Table:
    entries = chances.findings | chances.claims | {f"{name} (gate)": each for name, each in chances.gates.items()}
    juries = list(next(iter(entries.values()), {}))
    rows = [[name, *map(_chance, by_jury.values())] for name, by_jury in entries.items()]
    caption = (
        "Exact, or simulated with a standard error. The first two juries prefer the better passage (fallible in 90% of "
        "votes) whatever they are told, so a contrast of conditions needs a jury of your own under [juries]. A sound "
        "claim is unlikely for the next three."
    )
    return Table(["", *(jury.replace("-", "-\n") for jury in juries)], rows, caption)


def _rates(rules: dict[str, ErrorRates]) -> list[Block]:
    def curve(levels: dict[str, Chance | None]) -> str:
        return ", ".join(f"{level}: {_chance(chance)}" for level, chance in levels.items())

    sizes = [
        [
            name,
            probability(rule.size),
            probability(rule.worst_size),
            *map(curve, rule.size_with_taste.values()),
        ]
        for name, rule in rules.items()
    ]
    powers = [
        [
            name,
            curve(rule.power),
            _chance(rule.power_ceiling),
            probability(rule.smallest_p) if rule.smallest_p is not None else "",
        ]
        for name, rule in rules.items()
    ]
    return [
        Table(
            ["Rule", "Size", "At worst, if independent", "By correlation in a juror", "By correlation in an item"],
            sizes,
            "Size is the chance of holding with no real effect. Entries such as 0.5: "
            "0.3 give it at that correlation of votes.",
        ),
        Table(
            ["Rule", "Power, by P(unit for) or by jury", "Power at best", "Smallest p"],
            powers,
            "Power is the chance of holding with a real effect.",
        ),
    ]


def _problem(found: Problem) -> list[Block]:
    answer = found.disposition
    return [
        Paragraph(f"{found.severity} [{found.id}] {found.message}", "lead" if found.blocks else ""),
        Paragraph(f"  Mend: {found.mend}" if found.mend else "", "aside"),
        Paragraph(f"  Disposition: {answer.decision}. {answer.reason}" if answer else "", "aside"),
    ]
