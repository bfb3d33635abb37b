"""Outcomes in words that claim no more than their tests do. A test that does not fire shows nothing."""

from voirdire.analysis.claims import joined, with_claims
from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.figures import SignTestFigures
from voirdire.analysis.results import Decision, FindingResult
from voirdire.design.findings import SignTest
from voirdire.design.model import Design
from voirdire.report.blocks import BAD_NEWS, GOOD_NEWS

NOT_SHOWN = "not shown"


def _welcome(design: Design) -> dict[str, bool]:
    """Whether it speaks for the jury or against it if each holds. What is asked about texts is neither."""
    welcome = {name: False for name, each in design.findings.items() if getattr(each, "toward", "") == "first"}

    def mark(name: str, is_wanted: bool) -> None:
        welcome.setdefault(name, is_wanted)
        if claim := design.claims.get(name):
            for part in claim.names:
                mark(part, is_wanted != (part in claim.none))

    for name in design.card.fears if design.card else ():
        mark(name, False)
    wanted = [*(design.card.wants if design.card else ()), *(gate.requires for gate in design.gates.values())]
    for name in wanted:
        mark(name, True)
    return welcome


class Wording:
    """The outcomes of one version's conclusions, for people. JSON keeps its own words."""

    def __init__(self, conclusions: Conclusions) -> None:
        self.conclusions, self.design, self.gates = conclusions, conclusions.design, conclusions.gates
        self.welcome = _welcome(self.design)
        findings = {name: conclusions.outcomes[name] for name in conclusions.findings.statistics}
        evidenced = {
            name: None if outcome is False and self.design.findings[name].needs_evidence else outcome
            for name, outcome in findings.items()
        }
        self._on_evidence = with_claims(self.design, evidenced, conclusions.blocked)
        """Each outcome as it would be if a test that failed were undetermined."""

    def of(self, name: str, entry: Decision) -> str:
        if entry.outcome == "undetermined":
            return entry.outcome_word
        return self._word(name, entry.outcome == "holds", self._on_evidence[name] is None)

    def of_group(self, finding: str, outcome: str) -> str:
        if outcome == "undetermined":
            return ""
        return self._word(finding, outcome == "holds", self.design.findings[finding].needs_evidence)

    def _word(self, name: str, holds: bool, lacks_evidence: bool) -> str:
        """A flaw that a test did not find is no good news, as the test may be weak."""
        welcome = self.welcome.get(name)
        if welcome is False:
            return f"found{BAD_NEWS}" if holds else "not found"
        is_a_rule = name in self.design.findings and not self.design.findings[name].needs_evidence
        word = ("met" if is_a_rule else "shown") if holds else NOT_SHOWN if lacks_evidence else "not met"
        return word + ((GOOD_NEWS if holds else BAD_NEWS) if welcome else "")

    def of_prediction(self, name: str, outcome: str) -> str:
        if joined(self.design.predictions[name], self._on_evidence) is not None:
            return outcome
        return {"falsified": NOT_SHOWN, "held": "not contradicted"}.get(outcome, outcome)

    def prediction_remarks(self, name: str, outcome: str) -> list[str]:
        prediction = self.design.predictions[name]
        under = (each for part in prediction.names for each in self.design.names_under(part))
        remarks = sorted({label for each in under for label in self.gates.labels(each)})
        if prediction.given and outcome == "untested":
            remarks.append(f"it is tested only if {' and '.join(prediction.given)} holds")
        return remarks

    def leaning_the_other_way(self, name: str, finding: FindingResult) -> list[str]:
        spec, figures = self.design.findings[name], finding.measured and finding.measured.figures
        if not (isinstance(spec, SignTest) and isinstance(figures, SignTestFigures)):
            return []
        if finding.outcome == "fails" and (spec.direction, figures.lead) in (("greater", -1), ("less", 1)):
            return ["the test is one-sided, and the votes lean the other way"]
        return []
