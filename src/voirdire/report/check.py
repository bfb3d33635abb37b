"""The story that `check` tells before anything is spent."""

from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.report import materials
from voirdire.report.blocks import Block, Depth, Paragraph, Section, Table, probability
from voirdire.report.status import CHANGED


def check_story(checked: Json, design: Design) -> list[Section]:
    blocking = sum(each["blocks"] for each in checked["problems"])
    verdict = "Nothing blocks: it can be frozen."
    if blocking:
        verdict = f"Blocking problems that need a mend or a disposition: {blocking}."
    elif frozen := checked["frozen"]:
        verdict = CHANGED if frozen["differences"] else f"It is frozen, as {frozen['signature']}"
    return [
        Section(design.title, list(materials.summary(checked["materials"], design))),
        Section("Other chunk sizes", [Table(["Segments", "Size / least tail", "Admitted"], checked["yields"])]),
        Section("Profiles", list(materials.profiles(checked["materials"])), Depth.HTML),
        Section("Price", _price(checked, design)),
        Section("The chance of holding, for simulated juries", [_chances(checked["chances"])]),
        Section("Error rates", _rates(checked["rules"])),
        Section("Problems", [block for each in checked["problems"] for block in problem(each)]),
        Section("Verdict", [Paragraph(verdict, "lead")]),
    ]


def _price(checked: Json, design: Design) -> list[Block]:
    rows = [
        [
            name,
            str(stage["calls"]),
            str(stage["retries"]),
            *(f"${stage[f'{key}_usd']}" for key in ("worst_case", "cumulative", "central")),
        ]
        for name, stage in checked["stages"].items()
    ]
    total = (
        f"{checked['items']} items, {checked['payloads']} prompts, {checked['calls']} calls. At worst "
        f"${checked['worst_case_usd']}, against a ceiling of ${design.budget.ceiling}. The estimate of "
        f"${checked['central_usd']} leaves out reasoning tokens."
    )
    return [Table(["Stage", "Calls", "Retries", "Worst case", "Cumulative", "Estimate"], rows), Paragraph(total)]


def _chance(chance: Json | None) -> str:
    if chance is None:
        return "n/a"
    return (
        f"{chance['decimal']:.3g}"
        if chance["exact"]
        else f"{chance['decimal']:.2f}±{chance['error']:.2f}".replace("±0", "±")
    )


def _chances(chances: Json) -> Table:
    entries = {
        f"{name}{' (gate)' * (table == 'gates')}": each
        for table, part in chances.items()
        for name, each in part.items()
    }
    juries = list(next(iter(entries.values()), []))
    rows = [[name, *map(_chance, by_jury.values())] for name, by_jury in entries.items()]
    caption = (
        "Exact, or simulated with a standard error. "
        "A sound claim is likely for the first two juries (fallible is right "
        "in 90% of votes) and unlikely for the next three. A fixed taste can pass any test that clusters by item."
    )
    return Table(["", *(jury.replace("-", "-\n") for jury in juries)], rows, caption)


def _rates(rules: Json) -> list[Block]:
    def curve(levels: Json) -> str:
        return ", ".join(f"{level}: {_chance(chance)}" for level, chance in levels.items())

    sizes = [
        [
            name,
            probability(rule["size"]),
            probability(rule["worst_size"]),
            *map(curve, rule["size_with_taste"].values()),
        ]
        for name, rule in rules.items()
    ]
    powers = [
        [
            name,
            curve(rule["power"]),
            _chance(rule["power_ceiling"]),
            probability(rule["smallest_p"]) if rule["smallest_p"] else "",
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


def problem(found: Json) -> list[Block]:
    answer = "Disposition: {decision}. {reason}".format(**found["disposition"]) if found["disposition"] else ""
    return [
        Paragraph(f"{found['severity']} [{found['id']}] {found['message']}", "lead" if found["blocks"] else ""),
        Paragraph(f"  Mend: {found['mend']}" if found["mend"] else "", "aside"),
        Paragraph(f"  {answer}" if answer else "", "aside"),
    ]
