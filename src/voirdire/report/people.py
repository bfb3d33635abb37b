"""Jurors beside people's labels, in words that need no statistics."""

from collections.abc import Iterator
from fractions import Fraction

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.comparison import AgainstPeople, Concordance, Share
from voirdire.analysis.results import Results
from voirdire.design.model import Design
from voirdire.report.blocks import Block, Cell, Depth, Dot, Link, Paragraph, Section, Table
from voirdire.report.corrected import remark_on_steps
from voirdire.report.words import between, interval, listed, number, percent, share

_REVERSED_SHOWN, _SYSTEMS_UP_FRONT = 12, 6
_SIDES = {"text": "text 1", "rival": "text 2", "tie": "undecided"}


def _first(design: Design) -> str:
    """With three candidates or more, no one of them is first in every pair."""
    arms = [arm for arm in design.arms.values() if not arm.operator]
    names = {name for arm in arms for name in arm.candidates[:-1] or [arm.text]}
    return names.pop() if len(names) == 1 and not any(arm.baseline for arm in arms) else "the first of a pair"


def peoples_order(results: Results, design: Design) -> str:
    """It needs no judge, so it stands whatever the judge's checks say."""
    systems = max((each.systems for each in (results.against_people or {}).values()), key=len, default=[])
    if len(systems) < 3:
        return ""
    figure = _peoples_figure(design)
    order = listed([f"{each.name} ({number(each.people)})" for each in systems], _SYSTEMS_UP_FRONT)
    return f"By people's own {figure}, the order from the best is {order}. Those gaps were not tested against luck."


def _peoples_figure(design: Design) -> str:
    if not design.labels_texts:
        return "mean score" if design.people and design.people.scores else "share of pairs won"
    return "share passed" if design.labels_are_verdicts else "mean score"


def agreement_in_words(name: str, juror: AgainstPeople, design: Design) -> str:
    whole = juror.whole
    if not whole.judged:
        return ""
    of = "texts" if design.labels_texts else "pairs where they had a preference"
    same = "gave the same score as the people" if juror.on_pass_or_fail else "agreed with the people"
    said = (
        f"{name} {same} on {whole.same:,} of {whole.judged:,} {of} "
        f"({percent(Fraction(whole.same, whole.judged))}; likely {between(*juror.interval)}). "
        f"{_beside_guessing(juror, design)}"
    )
    if juror.kappa_interval and juror.kappa_interval[1] < 0:
        said += " It goes against them more than luck would: its answers, or theirs, may be read the wrong way round."
    passed, failed = juror.sensitivity, juror.specificity
    if design.labels_texts and passed.of and failed.of:
        rates = (
            f"agreed on {percent(passed.count / passed.of)} of what they pass, and on "
            f"{percent(failed.count / failed.of)} of what they fail."
        )
        if juror.on_pass_or_fail:
            said = f"Against people's pass or fail, {name} {rates} On the exact score: {said}"
        else:
            said += f" On pass or fail, it {rates}"
    if juror.void:
        said += f" {juror.void} more are left out, as an answer of its could not be used."
    return said


def _beside_guessing(juror: AgainstPeople, design: Design) -> str:
    whole = juror.whole
    if whole.constant is None or whole.constant == 1:
        return "The people gave the same answer every time, so there is no telling what luck would give."
    constant = (
        "giving their commonest answer" if design.labels_texts else "picking the side that they prefer more often"
    )
    said = f"Luck would give {percent(whole.chance)}, and always {constant} would give {percent(whole.constant)}."
    if Fraction(whole.same, whole.judged) <= whole.constant:
        return f"{said} So it matched them no more often than a judge could without reading."
    return said + (" It is not certain that the judge beats that." if juror.interval[0] <= whole.constant else "")


def sections(analysed: Analysed) -> Iterator[Section]:
    results, design = analysed.results, analysed.registered.design
    jurors = results.against_people or {}
    yield Section("The corrected rate", list(remark_on_steps(analysed)))
    yield Section("Against people", list(_overview(jurors, results.among_raters, design)))
    for name, juror in jurors.items():
        depth = Depth.TERMINAL if len(jurors) == 1 else Depth.MARKDOWN
        yield Section(
            f"{name} and the people", [_confusion(name, juror), *_systems(name, juror, design), *_fields(juror)], depth
        )
        yield Section(f"Where {name} disagrees most", [_worst(name, juror)], Depth.MARKDOWN)


def _share(part: Share) -> str:
    return f"{share(part.count, part.of)} {interval(part.interval)}" if part.of else ""


def _overview(jurors: dict[str, AgainstPeople], raters: Concordance | None, design: Design) -> Iterator[Block]:
    def row(label: str, cells: list[str]) -> list[Cell]:
        return [label, *cells] if any(cells) else []

    each = jurors.values()
    sides = ("Passes what people pass (sensitivity)", "Fails what people fail (specificity)")
    if not design.labels_texts:
        sides = (f"Agrees when people prefer {_first(design)}", "Agrees when they prefer the other")
    rows = [
        row("Same answer", [_share(Share(j.whole.same, j.whole.judged, j.interval)) for j in each]),
        row("By luck", [percent(j.whole.chance) for j in each]),
        row("By always giving one answer", [percent(j.whole.constant) for j in each]),
        row(sides[0], [_share(j.sensitivity) for j in each]),
        row(sides[1], [_share(j.specificity) for j in each]),
        row("Cohen's kappa", [f"{number(j.whole.kappa)} {interval(j.kappa_interval)}" for j in each]),
        row(
            "Kappa, on pass or fail alone", [number(j.on_pass_or_fail.kappa) if j.on_pass_or_fail else "" for j in each]
        ),
        row(
            "Krippendorff's ordinal alpha",
            [
                "" if j.ordinal_alpha is None else f"{number(j.ordinal_alpha)} {interval(j.ordinal_alpha_interval)}"
                for j in each
            ],
        ),
        row("Left out: people tie", [str(j.ties or "") for j in each]),
        row("Left out: void", [str(j.void or "") for j in each]),
    ]
    caption = (
        "Kappa and alpha are 0 for luck and 1 for full agreement. Brackets hold 95% intervals by cluster, "
        "approximate for those two."
    )
    yield Table(["", *jurors], list(filter(None, rows)), caption)
    if raters:
        yield Paragraph(
            f"Two people gave the same answer in {share(raters.same, raters.judged)} of cases, where luck "
            f"would give {percent(raters.chance)} (kappa {number(raters.kappa)})."
        )


def _confusion(name: str, juror: AgainstPeople) -> Table:
    answers = [_SIDES.get(each, each) for each in next(iter(juror.confusion.values()), {})]
    rows = [
        [f"People: {_SIDES.get(label, label)}", *map(str, counts.values())] for label, counts in juror.confusion.items()
    ]
    caption = f"Each row is what people said, and each column what {name} said."
    return Table(["", *(f"Judge: {answer}" for answer in answers)], rows, caption, "confusion")


def first_picture(analysed: Analysed) -> Table:
    """One judge's confusion table, or several judges side by side."""
    jurors = {name: each for name, each in (analysed.results.against_people or {}).items() if each.whole.judged}
    # Among more systems, "first" and "second" are no one's.
    if len(jurors) == 1 and (analysed.registered.design.labels_texts or not next(iter(jurors.values())).systems[2:]):
        return _confusion(*next(iter(jurors.items())))
    rows: list[list[Cell]] = []
    for name, each in jurors.items():
        same = each.whole.same / each.whole.judged
        dot = Dot(same, (0, 1), float(each.whole.constant or 0), each.interval)
        rows.append([Link(name, where={"juror": name}), percent(same), percent(each.whole.constant), dot])
    caption = (
        "Agreement with people, with its likely range. The dashed line is what always giving one answer would get."
    )
    return Table(["Judge", "Agrees", "Without reading", ""], rows, caption, ends=("never agrees", "always agrees"))


def _systems(name: str, juror: AgainstPeople, design: Design) -> Iterator[Block]:
    by_judge = sorted((each.judge for each in juror.systems), reverse=True)
    rows = [
        [each.name, str(place), number(each.people), str(by_judge.index(each.judge) + 1), number(each.judge)]
        for place, each in enumerate(juror.systems, 1)
    ]
    of_people = _peoples_figure(design).capitalize()
    of_texts = "Mean score" if design.jurors[name].is_metric else of_people
    of_judge = of_texts if design.labels_texts else "Share of pairs won"
    yield Table(["System", "People's rank", of_people, "Judge's rank", of_judge], rows)
    if systems := len(rows):
        turned = "; ".join(f"{worse} above {better}" for better, worse in juror.reversed[:_REVERSED_SHOWN])
        more = ", and more" if len(juror.reversed) > _REVERSED_SHOWN else ""
        counted = (
            f"{name} has {len(juror.reversed)} of {systems * (systems - 1) // 2} pairs of systems the wrong way round"
        )
        yield Paragraph(f"By its {of_judge.lower()}, {counted}" + (f": {turned}{more}." if turned else "."))


def _fields(juror: AgainstPeople) -> Iterator[Table]:
    for field, levels in juror.by.items():
        if not any(levels):
            continue
        rows = [
            [level, share(each.same, each.judged), percent(each.chance), percent(each.constant), number(each.kappa)]
            for level, each in levels.items()
        ]
        yield Table([field, "Same answer", "By luck", "By always giving one", "Kappa"], rows, f"The same, by {field}.")


def _worst(name: str, juror: AgainstPeople) -> Table:
    rows: list[list[Cell]] = [
        [
            Link(each.item, where={"arm": each.arm, "item": each.item, "juror": name}),
            each.people,
            each.judge,
            " | ".join(each.passages),
            each.reason,
        ]
        for each in juror.worst
    ]
    return Table(["Item", "People", "Judge", "What was judged", "The judge's reason"], rows, style="stacked")
