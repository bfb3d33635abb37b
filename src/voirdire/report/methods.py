"""A paragraph on the method, to paste into a paper."""

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.verification import Verification
from voirdire.design.findings import Finding
from voirdire.design.jurors import IMPORTED, BaseJuror
from voirdire.design.model import Design
from voirdire.report.words import listed

_TESTS = {
    "sign-flip": "an exact sign-flip test on clusters",
    "sign": "an exact sign test",
    "permutation": "an exact permutation test",
    "not-worse": "a non-inferiority test",
    "equivalence": "an equivalence test",
    "dose": "exact sign-flip tests at falling doses",
    "ranking": "exact sign-flip tests between candidates, corrected for their number",
    "rate": "a one-sided test of a rate against a bound",
    "agreement": "a test of agreement with people's labels",
}


def was_judged_elsewhere(design: Design) -> bool:
    return all(juror.label == IMPORTED or juror.provider == "imported" for juror in design.jurors.values())


def _juror(name: str, juror: BaseJuror) -> str:
    kind = (juror.label or "").lower() or getattr(juror, "model", None) or getattr(juror, "provider", "")
    temperature = getattr(juror, "temperature", None)
    return f"{name} ({kind}{'' if temperature is None else f', temperature {temperature:g}'})"


def _test(finding: Finding) -> str:
    if finding.test == "count":
        return "a rule on counts with an exact null rate"
    if finding.test == "corrected":
        return "a rate corrected by people's labels, with an exact 95% interval"
    if finding.descriptive or not (alpha := getattr(finding, "alpha", None)):
        return ""
    extras = [f"alpha {alpha}"]
    extras += [f"margin {margin}"] if (margin := getattr(finding, "margin", None)) else []
    extras += [f"up to {getattr(finding, 'looks', 1)} looks"] if finding.stops_early else []
    extras += ["Holm's correction"] if getattr(finding, "family", None) else []
    return f"{_TESTS[finding.test]} ({', '.join(extras)})"


def methods(analysed: Analysed, verification: Verification) -> str:
    results, plan, design = analysed.results, analysed.registered.plan, analysed.registered.design
    items = {call.item.key: call.item for call in plan.calls}.values()
    rows, clusters = len({item.row for item in items}), len({item.cluster for item in items})
    material = f"{rows:,} rows" + (f" in {clusters:,} clusters" if clusters < rows else "")
    jurors = listed([_juror(*each) for each in design.jurors.items()], 12)
    if was_judged_elsewhere(design):
        said = [f"We analysed existing judgments of {material} by {jurors}. The analysis was not pre-registered."]
    else:
        how = "one text at a time" if design.task.is_single else "in pairs"
        both = " Each pair was judged in both orders, and counted for a text only if both orders agreed."
        if once := [name for name, juror in design.jurors.items() if juror.sees_one_order]:
            apart = f" {listed(once, 12)} saw each pair once, in an order that was balanced over the pairs."
            both = apart if len(once) == len(design.jurors) else f"{apart} For the others: {both.lstrip()}"
        said = [
            f"The texts of {material} were judged {how} by {jurors}.{'' if design.task.is_single else both}",
            f"The design was registered before this run ({results.signature}).",
        ]
    if results.reuse and results.reuse.answers:
        said.append(f"{results.reuse.answers:,} answers were reused from an earlier run ({results.notes.parent}).")
    if tests := list(dict.fromkeys(filter(None, map(_test, design.findings.values())))):
        said.append(f"We used {listed(tests, 8)}.")
    if void := sum(results.notes.void_reasons.values()):
        rules = {"bound": "filled in every possible way", "exclude": "left out"}
        how = " or ".join(dict.fromkeys(rules[each.missing] for each in design.findings.values())) or "left out"
        said.append(f"{void:,} answers could not be used, and were {how}.")
    if marks := [label for label in results.labels if label != IMPORTED or not was_judged_elsewhere(design)]:
        said.append(f"The results are marked {listed(marks)}.")
    checked = "recomputed" if verification.verified else "did NOT reproduce"
    return " ".join(
        [*said, f"The analysis used voirdire {results.record.voirdire}, whose independent verifier {checked} it."]
    )
