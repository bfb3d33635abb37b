"""Problems in a design's materials."""

from collections import defaultdict
from collections.abc import Iterator

from voirdire.design.problem import BLOCKING, TWO_SCALES, UNLISTED_LABELS, WARNING, Problem
from voirdire.materials.cells import are_pass_or_fail, cell_of, read_number
from voirdire.materials.item import Item
from voirdire.plan.plan import Plan


def material_problems(plan: Plan) -> Iterator[Problem]:
    yield from _flags(plan)
    yield from _own_text(plan)
    yield from () if plan.design.imported_files else _odd_rows(plan)
    yield from _unlisted_labels(plan)
    yield from two_scales(plan)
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


def _unlisted_labels(plan: Plan) -> Iterator[Problem]:
    """An arm that plants errors rightly keeps to the texts that people pass."""
    arms = plan.design.arms
    unlisted = {name: log.unlisted_labels or {} for name, log in plan.materials.arms.items() if not arms[name].operator}
    for name, labels in unlisted.items():
        of_its_table = [each for other, each in unlisted.items() if arms[other].pairs == arms[name].pairs]
        if unread := [label for label in labels if all(label in each for each in of_its_table)]:
            spelt = ", ".join(f'"{label}"' for label in unread[:4])
            message = (
                f"{sum(labels[label] for label in unread)} rows are left out, as arms.{name}.where does not list "
                f"their labels, such as {spelt}."
            )
            mend = "Write them as the other labels are written, or add them there."
            yield Problem(UNLISTED_LABELS, BLOCKING if plan.design.people else WARNING, name, message, mend)


def two_scales(plan: Plan) -> Iterator[Problem]:
    """Labels out of 5 fit inside a judge's scale of 10, where they all read as poor."""
    task, people = plan.design.task, plan.design.people
    if not (people and task.is_single):
        return
    low, high = task.scale
    for column in people.columns:
        cells = {cell_of(call.item, column, call.candidates[0]) for call in plan.calls}
        best = max((number for cell in cells if (number := read_number(cell)) is not None), default=high)
        if high - best > max(1, (high - low) / 4):
            message = (
                f"People's scores go no higher than {best}, and are read on the judge's scale of {low} to {high}, "
                f"where {low + task.steps_to_pass} passes. If they are on another scale, what rests on them is wrong."
            )
            yield Problem(TWO_SCALES, WARNING, column, message, "Then write the labels as pass and fail.")
        if are_pass_or_fail(cells - {""}) and not plan.design.labels_are_verdicts:
            message = (
                f"People wrote only pass and fail, which are read as scores of {high} and {low}. So a judge's score "
                "between those never counts as the same, even on the right side."
            )
            yield Problem(
                TWO_SCALES, WARNING, column, message, "Before freezing, set pass_or_fail = true under [people]."
            )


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
