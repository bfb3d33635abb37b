"""Outcomes in words that claim no more than their tests do. A test that does not fire shows nothing."""

from voirdire.analysis.ballots import sign
from voirdire.analysis.claims import joined, with_claims
from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.figures import SignTestFigures
from voirdire.analysis.results import Decision, FindingResult
from voirdire.design.findings import SignTest

NOT_SHOWN = "not shown"


class Wording:
    """The outcomes of one version's conclusions, for people. JSON keeps its own words."""

    def __init__(self, conclusions: Conclusions) -> None:
        self.design, self.gates = conclusions.design, conclusions.gates
        findings = {name: conclusions.outcomes[name] for name in conclusions.findings.statistics}
        evidenced = {
            name: None if outcome is False and self.design.findings[name].needs_evidence else outcome
            for name, outcome in findings.items()
        }
        self._on_evidence = with_claims(self.design, evidenced, conclusions.blocked)
        """Each outcome as it would be if a test that failed were undetermined."""

    def of(self, name: str, entry: Decision) -> str:
        return NOT_SHOWN if entry.outcome == "fails" and self._on_evidence[name] is None else entry.outcome_word

    def of_group(self, finding: str, outcome: str) -> str:
        return NOT_SHOWN if outcome == "fails" and self.design.findings[finding].needs_evidence else outcome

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
        if isinstance(spec, SignTest) and isinstance(figures, SignTestFigures) and finding.outcome == "fails":
            lead = figures.positive - figures.negative
            if (spec.direction, sign(lead)) in (("greater", -1), ("less", 1)):
                return ["the test is one-sided, and the votes lean the other way"]
        return []
