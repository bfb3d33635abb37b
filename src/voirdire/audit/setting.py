"""Problems in a design's materials, jurors and money."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from voirdire.design.problem import BLOCKING, WARNING, Problem
from voirdire.exact import usd
from voirdire.materials.item import Item
from voirdire.plan.cost import Quote, Tariff, at_floor, reserved_together
from voirdire.plan.plan import Plan


def money_problems(plan: Plan, quote: Quote, daily_cap: Decimal | None) -> Iterator[Problem]:
    design, over_ceiling = plan.design, False
    ceiling, cheapest = design.budget.ceiling, at_floor(design)
    for group in reserved_together(plan):
        name, cumulative = " and ".join(group), quote.stages[group[-1]].cumulative_usd
        least, most = (
            sum((tariff.needed_to_start(plan.to_buy[stage]) for stage in group), Decimal(0))
            for tariff in (cheapest, Tariff(design))
        )
        if least > ceiling and not design.stops_early:
            message = f"{name} can never start: it needs ${usd(least)} at once, and the ceiling is ${usd(ceiling)}."
            rolling = ', or set budget.reserve = "rolling"' if design.budget.reserve == "stage" else ""
            mend = f"Raise budget.ceiling to {usd(quote.worst_case_usd)}, lower max_tokens{rolling}."
        else:
            message = f"To be sure of finishing {name} takes ${usd(cumulative)}, and the ceiling is ${usd(ceiling)}."
            mend = (
                f"Raise budget.ceiling to {usd(quote.worst_case_usd)}, lower max_tokens, or accept that it may "
                "stop short."
            )
        if cumulative > ceiling and not over_ceiling:
            over_ceiling = True
            yield Problem("over-ceiling", WARNING, group[0], message, mend, usd(cumulative))
        if daily_cap is not None and most > daily_cap and not design.stops_early:
            message = f"{name} needs ${usd(most)} at once, so it never fits the daily cap of ${usd(daily_cap)}."
            mend = "Split the stage, or raise the cap."
            yield Problem("over-daily-cap", WARNING, group[0], message, mend, usd(most))


def material_problems(plan: Plan) -> Iterator[Problem]:
    yield from _flags(plan)
    yield from _own_text(plan)
    yield from _odd_rows(plan)
    if plan.reuse and plan.reuse.changed:
        message = (
            f"The parent's answers are known already, and it had not registered {', '.join(plan.reuse.changed)} "
            "on this protocol. They will be marked UNREGISTERED."
        )
        yield Problem("after-the-parent", WARNING, "reuse", message, "Undo the change, or delete reuse and buy afresh.")
    for name, log in plan.materials.arms.items():
        role = plan.design.role(name)
        flagged = {item: profile.flags for item, profile in log.profiles.items() if profile.flags}
        if flagged and role in ("sham", "held-out"):
            item, flags = next(iter(flagged.items()))
            message = f'In {len(flagged)} items of "{name}" the passages differ at a glance. In "{item}": {flags[0]}.'
            yield Problem("telltale", WARNING, name, message, "Repair or normalise it, or state it as a limitation.")
        if role == "held-out" and not plan.design.arms[name].parity:
            message = f'No outside evidence is cited that the pairs of "{name}" are equally good.'
            yield Problem("no-parity-evidence", WARNING, name, message, "Cite it under parity, or state the limit.")


def _odd_rows(plan: Plan) -> Iterator[Problem]:
    by_arm = defaultdict(list)
    for item in plan.items:
        by_arm[item.arm].append(item)
    for name, items in by_arm.items():
        first: dict[tuple[object, ...], Item] = {}
        twins = [(first.setdefault((each.source, each.text, each.rival, each.names), each), each) for each in items]
        if copies := [(one, other) for one, other in twins if one.cluster != other.cluster and one.fixed_vote is None]:
            message = (
                f'{len(copies)} items of "{name}" repeat another and count as independent of it, '
                f'as "{copies[0][1].id}" repeats "{copies[0][0].id}".'
            )
            yield Problem("repeated-items", WARNING, name, message, "Delete them, or give them the same cluster.")
        bare = [item for item in items if not item.source.strip()]
        if 0 < len(bare) < len(items):
            message = f'{len(bare)} items of "{name}", such as "{bare[0].id}", have no source, and the rest have one.'
            yield Problem("missing-source", WARNING, name, message, "Fill it in on every row that it belongs to.")


def _flags(plan: Plan) -> Iterator[Problem]:
    for audit, translations in plan.materials.landmark_audits.items():
        for translation, result in translations.items():
            for fact, ruling in result.flags.items():
                subject = f"{audit}.{fact}.{translation}"
                if ruling is None:
                    mend = (
                        f'Read the passage, and add adjudications.{translation} = {{ damage = ..., reason = "..." }}.'
                    )
                    yield Problem(
                        "unadjudicated", BLOCKING, subject, f'"{translation}" misses the fact "{fact}".', mend
                    )
                elif ruling.damage:
                    message = f'"{translation}" has a real error at "{fact}": {ruling.reason}'
                    yield Problem("flawed-reference", WARNING, subject, message, "Use a passage that leaves it out.")


def _own_text(plan: Plan) -> Iterator[Problem]:
    def bare(model: str) -> str:
        return model.casefold().rpartition("/")[2]

    authors = {text.model: name for name, text in plan.design.texts.items() if text.model}
    authors |= {
        file.model: name for log in plan.materials.arms.values() for name, file in log.edit_files.items() if file.model
    }
    authors |= {name: name for name in plan.levels("candidate")}
    for name, juror in plan.design.jurors.items():
        for author, work in authors.items():
            if bare(author) == bare(getattr(juror, "model", "")):
                message = f'"{name}" judges "{work}", which its own model wrote.'
                yield Problem("self-judging", WARNING, name, message, "Add a sensitivity analysis without this juror.")
                break
