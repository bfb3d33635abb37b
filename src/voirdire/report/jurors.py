"""How each juror behaved, and its card."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.report.blocks import Block, Bullets, Cell, Dot, Link, Paragraph, Section, Table, share
from voirdire.report.figures import in_words, verdict
from voirdire.stats.intervals import clopper_pearson

_SLOT_BOUND, _ENOUGH_VOTES = 0.9, 8


def behaviour(results: Json, design: Design) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for name, juror in design.jurors.items():
        counts: Counter[str] = Counter()
        for arm in results["arms"].values():
            if tally := (arm["jurors"] or {}).get(name):
                counts.update(tally["slots"] | tally["flips"] | {"void": tally["votes"]["void"]})
        first, votes = counts["first"], counts["first"] + counts["second"]
        if votes >= _ENOUGH_VOTES and max(first, votes - first) >= _SLOT_BOUND * votes:
            slot = "A" if 2 * first > votes else "B"
            yield Paragraph(
                f"{name} chose slot {slot} in {share(max(first, votes - first), votes)} of its votes: "
                "it follows the slot, not the text.",
                "alarm",
            )
        if (served := list(results["spend"]["jurors"].get(name, {}).get("models", ())))[1:]:
            yield Paragraph(f"{name} was served by several models: {', '.join(served)}.", "alarm")
        rows.append(
            [
                Link(name, where={"juror": name}),
                juror.label or getattr(juror, "model", juror.provider),
                "blind to order" if juror.order_blind else share(first, votes),
                Dot(first / votes, (0, 1), 0.5, clopper_pearson(first, votes)) if votes else "",
                share(counts["flipped"], counts["of"]),
                str(counts["void"] or ""),
            ]
        )
    yield Table(["Juror", "Model", "Chose slot A", "0 to 100%", "Changed with the order", "Void"], rows)
    yield Bullets([f"Void, {count} times: {reason}" for reason, count in results["notes"]["void_reasons"].items()])
    if people := results["people"]:
        among = people["among_people"]
        agreeing = [["the people, with each other", share(among["same"], among["of"])]] * bool(among["of"])
        agreeing += [
            [f"{name}, with the people", share(each["same"], each["of"])]
            for name, each in people["with_people"].items()
        ]
        yield Table(["Agreement", "Units with the same score"], agreeing)
        yield Paragraph(
            "People remember, so a person's two orders of an item are not independent, though they were kept apart."
        )


def cards(results: Json, design: Design) -> Iterator[Section]:
    on_card = [*design.card.wants, *design.card.fears, *design.card.shows] if design.card else []
    for juror, card in results["cards"].items():
        rows: list[list[Cell]] = []
        for name in on_card:
            finding = results["findings"][name]
            groups = finding.get("groups", {})
            own = groups.get("juror", {}).get(juror)
            flaw = "FLAW" if name in card["flaws"] else ""
            absent = verdict(finding) if not groups else "does not apply"
            rows.append(
                [
                    Link(finding["about"] or name, name, {"juror": juror}),
                    flaw,
                    in_words(finding["test"], own) if own else absent,
                ]
            )
            for level, figures in (
                each for key, part in groups.items() if key.startswith("juror+") for each in part.items()
            ):
                if level.startswith(f"{juror}+"):
                    rows.append([f"· {level.removeprefix(f'{juror}+')}", "", in_words(finding["test"], figures)])
        if spent := results["spend"]["jurors"].get(juror):
            rows.append(["Cost per call", "", f"${float(Fraction(spent['usd']) / spent['attempts']):.5f}"])
        mark = design.jurors[juror].label
        yield Section(f"Card: {juror}" + (f" ({mark})" if mark else ""), [Table(["", "", ""], rows, style="stacked")])
