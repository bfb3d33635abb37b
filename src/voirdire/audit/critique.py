"""What critics are sent, and what is made of their replies."""

import json
from collections.abc import Iterator, Sequence

from voirdire.analysis.replies import Void, body_of, content_of, objects_in, printable
from voirdire.audit.problem import BLOCKING, CRITIC, Problem
from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE
from voirdire.exact import Json
from voirdire.plan.plan import Plan
from voirdire.plan.prompts import strict_object

VERDICTS = ["sound", "needs-changes", "needs-redesign"]
SEVERITIES = ["major", "minor"]
SYSTEM = (
    "You review the design of a pre-registered experiment, in which models judge pairs of texts, before any call is "
    "made. Look for confounds, rules that cannot fail or cannot succeed, claims wider than their evidence, and "
    "outcomes with no reading. The audit's arithmetic is sound, so do not repeat it. Reply with one JSON object: "
    f'{{"verdict": <one of {json.dumps(VERDICTS)}>, "findings": [{{"severity": <one of {json.dumps(SEVERITIES)}>, '
    '"problem": <what is wrong>, "mend": <what to change>}, ...]}'
)
_FINDING = {
    "severity": {"type": "string", "enum": SEVERITIES},
    "problem": {"type": "string"},
    "mend": {"type": "string"},
}
SCHEMA = strict_object(
    {"verdict": {"type": "string", "enum": VERDICTS}, "findings": {"type": "array", "items": strict_object(_FINDING)}}
)


def brief(plan: Plan, files: Files, audited: Json, notes: Sequence[str]) -> str:
    """The design, one prompt and the audit. It is built without the record, so it can hold no result."""
    example = plan.calls[0].prompt.filled(plan.calls[0].values())
    chances = {
        name: {jury: round(chance["decimal"], 3) for jury, chance in by_jury.items() if chance}
        for table in audited["chances"].values()
        for name, by_jury in table.items()
    }
    problems = [f"{each['severity']} {each['id']}: {each['message']}" for each in audited["problems"]]
    parts = {
        "Standing notes": "\n".join(notes),
        **{name: files.text(name) for name in (DESIGN_FILE, *plan.design.include)},
        "The first prompt": f"{example.system}\n\n{example.user}",
        "Audit: the chance of holding, by jury": json.dumps(chances, ensure_ascii=False),
        "Audit: problems": "\n".join(problems),
        "Audit: price": f"{audited['calls']} calls, ${audited['worst_case_usd']} at worst",
    }
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in parts.items() if text)


def read_critique(raw: bytes) -> Json:
    match [each for each in objects_in(content_of(body_of(raw))) if "verdict" in each]:
        case [{"verdict": verdict, "findings": list(findings)}] if verdict in VERDICTS:
            read = [{key: printable(each.get(key)) for key in _FINDING} for each in findings if isinstance(each, dict)]
            if len(read) == len(findings) and all(each["problem"] for each in read):
                return {"verdict": verdict, "findings": read}
    raise Void("no verdict with findings")


def raised_by_critics(critiques: Sequence[Json]) -> Iterator[Problem]:
    for critique in critiques:
        for finding in critique["findings"]:
            message = f"{critique['critic']} ({finding['severity']}): {finding['problem']}"
            yield Problem(CRITIC, BLOCKING, str(finding["number"]), message, finding["mend"] or "")
