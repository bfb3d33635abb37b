"""What critics are sent, and what is made of their replies."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from voirdire.audit.audit import Audited
from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE
from voirdire.design.problem import BLOCKING, CRITIC, Problem
from voirdire.exact import usd
from voirdire.plan.plan import Plan
from voirdire.record.events import Criticism, Critiqued
from voirdire.tasks.replies import Void, objects_in, strict_object
from voirdire.untrusted import dig, printable

ASSESSMENTS = ["sound", "needs-changes", "needs-redesign"]
SEVERITIES = ["major", "minor"]
SYSTEM = (
    "You review the design of a pre-registered experiment, in which models judge pairs of texts, before any call is "
    "made. Look for confounds, rules that cannot fail or cannot succeed, claims wider than their evidence, and "
    "outcomes with no reading. The audit's arithmetic is sound, so do not repeat it. Reply with one JSON object: "
    f'{{"verdict": <one of {json.dumps(ASSESSMENTS)}>, "findings": [{{"severity": <one of {json.dumps(SEVERITIES)}>, '
    '"problem": <what is wrong>, "mend": <what to change>}, ...]}'
)
_FINDING = {
    "severity": {"type": "string", "enum": SEVERITIES},
    "problem": {"type": "string"},
    "mend": {"type": "string"},
}
SCHEMA = strict_object(
    {
        "verdict": {"type": "string", "enum": ASSESSMENTS},
        "findings": {"type": "array", "items": strict_object(_FINDING)},
    }
)


def brief(plan: Plan, files: Files, audited: Audited, notes: Sequence[str]) -> str:
    """The design, one prompt and the audit. It is built without the record, so it can hold no result."""
    example = plan.calls[0].prompt.filled(plan.calls[0].values())
    chances = {
        name: {jury: round(chance.decimal, 3) for jury, chance in by_jury.items() if chance}
        for table in (audited.chances.findings, audited.chances.claims, audited.chances.gates)
        for name, by_jury in table.items()
    }
    problems = [f"{each.severity} {each.id}: {each.message}" for each in audited.problems if each.code != CRITIC]
    parts = {
        "Standing notes": "\n".join(notes),
        **{name: files.text(name) for name in (DESIGN_FILE, *plan.design.include)},
        "The first prompt": f"{example.system}\n\n{example.user}",
        "Audit: the chance of holding, by jury": json.dumps(chances, ensure_ascii=False),
        "Audit: problems": "\n".join(problems),
        "Audit: price": f"{audited.quote.calls} calls, ${usd(audited.quote.worst_case_usd)} at worst",
    }
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in parts.items() if text)


class Critique(NamedTuple):
    """A critic's reply. Its findings are numbered from 1."""

    assessment: str
    findings: list[Criticism]


def read_critique(text: str) -> Critique:
    match [each for each in objects_in(text) if "verdict" in each]:
        case [{"verdict": assessment, "findings": list(findings)}] if assessment in ASSESSMENTS:
            read = [_criticism(number, each) for number, each in enumerate(findings, 1)]
            if all(each.problem for each in read):
                return Critique(assessment, read)
    raise Void("no verdict with findings")


def _criticism(number: int, said: object) -> Criticism:
    severity, problem, mend = (printable(dig(said, key)) for key in ("severity", "problem", "mend"))
    return Criticism(number, severity, problem or "", mend)


def raised_by_critics(critiques: Sequence[Critiqued]) -> Iterator[Problem]:
    for critique in critiques:
        for finding in critique.findings:
            message = f"{critique.critic} ({finding.severity}): {finding.problem}"
            yield Problem(CRITIC, BLOCKING, str(finding.number), message, finding.mend or "")
