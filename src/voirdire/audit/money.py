"""Problems in how a design's stages fit its ceiling and the daily cap."""

from collections.abc import Iterator
from decimal import Decimal

from voirdire.design.problem import WARNING, Problem
from voirdire.exact import usd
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
