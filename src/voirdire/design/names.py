"""Checks that every name in a design points at something, and that the things fit together."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter

from voirdire.design.findings import Compared, CountRule, DoseLadder, Drop, Logic, ScaleUse
from voirdire.design.jurors import RememberingJuror
from voirdire.design.misfits import Faults, misfits
from voirdire.design.model import PROBE, RECHECK, REPEATS, Design
from voirdire.errors import did_you_mean


def dangling_names(design: Design) -> Faults:
    yield from _materials(design)
    yield from _blind(design)
    yield from _arms(design)
    yield from _stages(design)
    yield from _findings(design)
    yield from _conclusions(design)
    yield from misfits(design)


def _known(names: Iterable[str | None], known: Collection[str], kind: str, *place: str) -> Faults:
    for name in names:
        if name is not None and name not in known:
            yield place, f'there is no {kind} "{name}". {did_you_mean(name, known)}'


def _materials(design: Design) -> Faults:
    spans = [*design.passages, *design.texts]
    for name, passage in design.passages.items():
        yield from _known([passage.text], design.texts, "text", "passages", name, "text")
        if name in design.texts:
            yield ("passages", name), "a text has this name too. Rename one of them."
    for name, segments in design.segments.items():
        yield from _known(segments.texts.values(), spans, "text or passage", "segments", name, "texts")
        yield from _known(segments.landmarks, segments.texts, "column", "segments", name, "landmarks")
    for name, gate in design.overlaps.items():
        plain = [each for each in (gate.text, *gate.against) if each.partition(".")[0] not in design.segments]
        yield from _known(plain, spans, "text or passage", "overlaps", name)
    for name, audit in design.landmark_audits.items():
        place = ("landmark_audits", name)
        yield from _known([audit.source, *audit.translations], spans, "text or passage", *place)
        for fact_name, fact in audit.facts.items():
            yield from _known(fact.adjudications, audit.translations, "translation", *place, "facts", fact_name)
    for name, operator in design.operators.items():
        if design.task.senses:
            yield from _known([operator.target], design.task.senses, "sense", "operators", name, "target")


def _blind(design: Design) -> Faults:
    shown: dict[tuple[str, ...], list[str | None]] = {}
    shown |= {("segments", name): [each.table, *each.texts.values()] for name, each in design.segments.items()}
    shown |= {("landmark_audits", name): [each.source] for name, each in design.landmark_audits.items()}
    for name, arm in design.arms.items():
        shown["arms", name] = [arm.pairs, *(span for it in arm.items for span in (it.source, it.text, it.rival))]
    for place, names in shown.items():
        for each in names:
            if each in design.texts and design.texts[each].blind:
                yield place, f'"{each}" is a blind comparator, so it cannot be shown.'


def _arms(design: Design) -> Faults:
    for name, arm in design.arms.items():
        yield from _known([arm.segments], design.segments, "set of segments", "arms", name, "segments")
        yield from _known([arm.operator], design.operators, "operator", "arms", name, "operator")
        yield from _known(arm.conditions, design.conditions, "condition", "arms", name, "conditions")
        yield from _known(arm.jurors, design.jurors, "juror", "arms", name, "jurors")
        yield from _known(arm.admissible or [], ["preference", *_senses(design)], "sense", "arms", name, "admissible")
        for item in arm.items:
            spans = [item.source, item.text, item.rival]
            yield from _known(spans, [*design.passages, *design.texts], "text or passage", "arms", name, "items")
        if operator := design.operators.get(arm.operator or ""):
            yield from _known([arm.dose], operator.doses, "dose", "arms", name, "dose")
            has_edits = [bool(item.edits) for item in arm.items] or [bool(arm.edits)]
            if operator.mechanical and any(has_edits):
                yield ("arms", name), "a mechanical operator makes its own edits. Leave out edits."
            if operator.types and (arm.each_type or not all(has_edits)):
                yield ("arms", name), "this operator needs an edit file under edits, and takes no each_type."


def _senses(design: Design) -> list[str]:
    measured = (
        ["accuracy"] if any(juror.order_blind and juror.reads("accuracy") for juror in design.jurors.values()) else []
    )
    return list(dict.fromkeys([*design.task.senses, *measured]))


def _stages(design: Design) -> Faults:
    yield from _known(design.labellers, design.jurors, "juror", "people", "jurors")
    for name, juror in design.jurors.items():
        if isinstance(juror, RememberingJuror):
            yield from _known(juror.conditions, design.conditions, "condition", "jurors", name, "conditions")
    staged = [arm for stage in design.staged().values() for arm in stage.arms]
    for name, stage in design.stages.items():
        yield from _known(stage.arms, design.arms, "arm", "stages", name, "arms")
    for arm in design.arms:
        if staged.count(arm) != 1:
            yield ("stages",), f'the arm "{arm}" must be in exactly one stage, and is in {staged.count(arm)}.'
    stages = [PROBE, REPEATS, *([RECHECK] if design.reuse else []), *design.staged(), *design.addenda]
    for name in dict.fromkeys(each for each in stages if stages.count(each) > 1):
        yield ("addenda" if name in design.addenda else "stages", name), "this name is taken. Choose another."
    if design.repeats:
        yield from _known(design.repeats.arms, design.arms, "arm", "repeats", "arms")
    for name, addendum in design.addenda.items():
        yield from _known([addendum.arm], design.arms, "arm", "addenda", name, "arm")
        yield from _known(addendum.conditions, design.conditions, "condition", "addenda", name, "conditions")


def _findings(design: Design) -> Faults:
    stages = [*design.staged(), *design.addenda, *([REPEATS] if design.repeats else [])]
    kinds_by_family: dict[str, set[bool]] = {}
    for name, finding in design.findings.items():
        yield from _known(finding.arm, design.arms, "arm", "findings", name, "arm")
        yield from _known(finding.needs, stages, "stage", "findings", name, "needs")
        if isinstance(finding, Drop):
            read = [finding.sense, *finding.less_mean_of, *finding.less_largest_of]
            yield from _known(read, design.task.senses, "scored sense", "findings", name)
        elif not isinstance(finding, ScaleUse):
            yield from _known([getattr(finding, "sense", None)], _senses(design), "sense", "findings", name, "sense")
        elif not design.task.senses and not design.task.is_single:
            yield ("findings", name), "the task has no senses, so there are no scores."
        if isinstance(finding, DoseLadder) and not finding.arm:
            yield ("findings", name), "list the arms under arm, highest dose first."
        if isinstance(finding, CountRule | Compared) and finding.family:
            kinds = kinds_by_family.setdefault(finding.family, set())
            kinds.add(isinstance(finding, CountRule))
            if len(kinds) > 1 or finding.descriptive or finding.addendum:
                yield ("findings", name, "family"), "a family is all count rules or all tests, registered and deciding."
        if name in design.claims:
            yield ("claims", name), "a finding has this name too. Rename one of them."


def _conclusions(design: Design) -> Faults:
    known = [*design.findings, *design.claims]
    cited: dict[tuple[str, ...], list[str]] = {("gates", name): [gate.requires] for name, gate in design.gates.items()}
    for table in ("claims", "readings", "predictions"):
        entries: dict[str, Logic] = getattr(design, table)
        cited |= {(table, name): entry.names for name, entry in entries.items()}
    cited |= {("predictions", name, "given"): each.given for name, each in design.predictions.items()}
    for place, names in cited.items():
        yield from _known(names, known, "finding or claim", *place)
        for name in names:
            if (finding := design.findings.get(name)) and (finding.descriptive or finding.addendum):
                yield place, f'"{name}" is descriptive or reads an addendum, so nothing may rest on it.'
    try:
        TopologicalSorter({name: claim.names for name, claim in design.claims.items()}).prepare()
    except CycleError as cycle:
        yield ("claims",), f"these claims rest on each other: {' -> '.join(cycle.args[1])}."
    figures = known + [f"arms.{arm}" for arm in design.arms]
    for name, gate in design.gates.items():
        yield from _known(gate.figures, figures, "figure", "gates", name, "figures")
    if design.card:
        on_card = design.card.wants + design.card.fears + design.card.shows
        yield from _known(on_card, design.findings, "finding", "card")
        for name in on_card:
            if name in design.findings and ["juror"] not in design.findings[name].by:
                yield ("findings", name, "by"), 'a finding on the card must be broken down by "juror".'
