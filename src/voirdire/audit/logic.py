"""Problems in what a design can conclude, whatever the jury."""

from collections.abc import Iterator, Mapping, Sequence

from voirdire.analysis.claims import joined, predicted
from voirdire.analysis.findings import Findings
from voirdire.analysis.outcome import WORDS, Outcome
from voirdire.analysis.statistic import Test
from voirdire.audit.outcomes import Outcomes
from voirdire.design.model import Design
from voirdire.design.problem import BLOCKING, WARNING, Problem


def logic_problems(outcomes: Outcomes, seen: Sequence[Mapping[str, Outcome]]) -> Iterator[Problem]:
    yield from _unreachable(outcomes)
    yield from _inadmissible(outcomes)
    yield from _readings(outcomes, seen)
    yield from _unfalsifiable(outcomes)
    yield from _sensitivity(outcomes)


def _smallest_p(outcomes: Outcomes, names: list[str]) -> str | None:
    adjusted = outcomes.findings.adjusted(outcomes.unknown, bound=True)
    for name in names:
        if outcomes.foregone[name] is False and isinstance(test := outcomes.findings.statistics[name], Test):
            smallest = (adjusted.get(name) or test.p_range(outcomes.unknown, False)).smallest
            shown = str(smallest) if smallest.denominator < 10**9 else f"{float(smallest):.3g}"
            corrected = " after Holm's correction" if name in adjusted else ""
            return (
                f'the smallest p that "{name}" can reach{corrected} is {shown}, above its alpha of {float(test.alpha)}'
            )
    return None


def _is_main(name: str, design: Design) -> bool:
    """A finding that a reading announces, or one under no claim where the claims, if any, only serve gates."""
    if any(name in reading.all + reading.any for reading in design.readings.values()):
        return True
    serving = {part for gate in design.gates.values() for part in design.names_under(gate.requires)}
    return serving.issuperset(design.claims) and not any(name in claim.names for claim in design.claims.values())


def _unreachable(outcomes: Outcomes) -> Iterator[Problem]:
    design, undecidable = outcomes.design, outcomes.findings.undecidable
    for name in (*design.claims, *outcomes.foregone):
        under = design.findings_under(name)
        if not undecidable.keys() & under and not outcomes.can_be(name, True):
            figure = _smallest_p(outcomes, under)
            # A claim would otherwise be credited with a control that cannot fire.
            feared = any(name in claim.none for claim in design.claims.values())
            blocking = name in design.claims or feared or _is_main(name, design)
            yield Problem(
                "unreachable",
                BLOCKING if blocking and not (name in design.findings and design.findings[name].addendum) else WARNING,
                name,
                f'No outcome can make "{name}" hold' + (f": {figure}." if figure else "."),
                _more_evidence(outcomes, under) + ", test fewer things together, or loosen the rule.",
                figure,
            )


def _more_evidence(outcomes: Outcomes, names: list[str]) -> str:
    findings = outcomes.findings
    for name in names:
        if len(clusters := findings.touched(name, "cluster")) < len(findings.touched(name, "row")):
            return f"Its rows lie in {len(clusters)} clusters, and more rows in those will not help. Add clusters"
    return "Add independent items"


def _inadmissible(outcomes: Outcomes) -> Iterator[Problem]:
    design = outcomes.design
    cited = [name for table in (design.claims, design.readings) for each in table.values() for name in each.names]
    for name in outcomes.under([*cited, *(gate.requires for gate in design.gates.values())]):
        if arms := outcomes.findings.inadmissible(name):
            read = getattr(design.findings[name], "sense", None) or "the overall preference"
            allowed = ", ".join(design.arms[arms[0]].admissible or [])
            yield Problem(
                "inadmissible",
                BLOCKING,
                name,
                f'A conclusion rests on "{name}", which reads {read} on the arm "{arms[0]}". '
                f"Admissible there: {allowed}.",
                "Set the finding's sense to one that is admissible.",
            )


def _readings(outcomes: Outcomes, seen: Sequence[Mapping[str, Outcome]]) -> Iterator[Problem]:
    readings = outcomes.design.readings
    for topic in dict.fromkeys(each.topic for each in readings.values()):
        on_topic = {name: each for name, each in readings.items() if each.topic == topic}
        cited = list(dict.fromkeys(name for each in on_topic.values() for name in each.names))
        under, found = outcomes.under(cited), dict[str, Problem]()
        for combination in outcomes.possible(cited) or seen:
            applies = {name: joined(each, combination) for name, each in on_topic.items()}
            held = [name for name in on_topic if applies[name]]
            if len(held) == 1 or (not held and None in applies.values()):
                continue
            code = "two-readings" if held else "no-reading"
            if code in found and found[code].severity == BLOCKING:
                continue
            severity = BLOCKING if outcomes.witnessed(under, combination, seen) else WARNING
            outcome = ", ".join(f"{name} {WORDS[combination[name]]}" for name in cited)
            count = f"the readings {' and '.join(held)}" if held else "no reading"
            mend = "Make them exclude each other." if held else "Register the sentence for that outcome now."
            doubt = " No simulated jury reached it, so it may be impossible." if severity == WARNING else ""
            message = f'On the topic "{topic}", this outcome has {count}: {outcome}.{doubt}'
            found[code] = Problem(code, severity, topic, message, mend, outcome)
        yield from found.values()


def _unfalsifiable(outcomes: Outcomes) -> Iterator[Problem]:
    for name, prediction in outcomes.design.predictions.items():
        possible = outcomes.possible(prediction.names + prediction.given)
        if possible is not None and not any(predicted(prediction, each) is False for each in possible):
            message = f'No outcome can falsify the prediction "{name}".'
            yield Problem("unfalsifiable", BLOCKING, name, message, "State it so that some outcome counts against it.")


def _sensitivity(outcomes: Outcomes) -> Iterator[Problem]:
    for name, subset in outcomes.design.sensitivity.items():
        foregone = Findings(outcomes.findings.plan, subset.without).decide(outcomes.unknown, bound=True)
        open_findings = [
            each for each, outcome in outcomes.foregone.items() if outcome is None and each not in outcomes.void_rates
        ]
        if lost := [each for each in open_findings if foregone[each] is False]:
            yield Problem(
                "unreachable-in-subset",
                WARNING,
                name,
                f'In the sensitivity analysis "{name}", these cannot hold at any outcome: {", ".join(lost)}.',
                "Register rules with thresholds for the smaller subset, or use sign-flip tests.",
            )
