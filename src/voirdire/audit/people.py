"""Problems that come of people's remembering what they have seen."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from voirdire.design.problem import WARNING, Problem
from voirdire.plan.plan import Call, Plan


def people_problems(plan: Plan) -> Iterator[Problem]:
    for name, person in plan.design.persons.items():
        by_row: defaultdict[str, dict[str, Call]] = defaultdict(dict)
        for at in sorted(plan.at("juror", [name])):
            by_row[plan.calls[at].item.row].setdefault(plan.calls[at].condition, plan.calls[at])
        met_again = [list(calls.values()) for calls in by_row.values() if len(calls) > 1]
        if not met_again:
            continue
        if not person.conditions:
            one, other = (call.condition for call in met_again[0][:2])
            message = (
                f'"{name}" meets {len(met_again)} rows under several conditions, such as "{one}" and "{other}", in '
                "no set order. What they are told under one, they still know under the other."
            )
        elif not (message := _told_too_soon(plan, name, met_again)):
            continue
        mend = f"Under jurors.{name}.conditions, give each person one condition, or list the least informed first."
        yield Problem("remembered-condition", WARNING, name, message, mend)


def _told_too_soon(plan: Plan, name: str, met_again: list[list[Call]]) -> str:
    listed = plan.design.persons[name].conditions
    for calls in met_again:
        for earlier, later in combinations(sorted(calls, key=lambda call: listed.index(call.condition)), 2):
            hides = set(earlier.prompt.placeholders) - set(later.prompt.placeholders)
            told_first, told_later = (plan.design.conditions[call.condition].preamble for call in (earlier, later))
            if hides or (told_first and not told_later):
                return f'"{name}" meets "{earlier.condition}" first, and cannot forget it under "{later.condition}".'
    return ""
