"""From the files on the disk to an audited plan, and from that to its registration."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from voirdire.audit import critique
from voirdire.audit.audit import audit
from voirdire.audit.problem import CRITIC
from voirdire.design.files import Files
from voirdire.design.load import load_design, load_workspace
from voirdire.dispatch.consult import Consultation
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.exact import Json
from voirdire.materials.build import without_texts
from voirdire.materials.segments import chunks
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import FACTORS, Plan
from voirdire.record import registration
from voirdire.record.history import ANSWERED, FAILED, JUDGING, History
from voirdire.record.registration import Version
from voirdire.record.store import RECORD_FILE, Record, event
from voirdire.report.materials import unreviewed


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    files: Files
    audited: Json

    def to_json(self, sizes: Sequence[tuple[int, int]]) -> Json:
        yields = []
        for name, spec in self.plan.design.segments.items():
            for size, tail in sizes:
                cut = chunks(
                    self.plan.materials["segments"][name]["loci"],
                    spec.model_copy(update={"size": size, "min_tail": tail}),
                )
                yields.append([name, f"{size}/{tail}", str(sum(bool(chunk["label"]) for chunk in cut))])
        return self.audited | {"materials": without_texts(self.plan.materials), "yields": yields}

    def refuse_if_blocked(self) -> None:
        if pending := [name for name, log in self.plan.materials["arms"].items() if unreviewed(log, "pending")]:
            raise Refused(f"Drafted edits in {', '.join(pending)} await review. Run `voirdire review`.")
        if blocking := [each for each in self.audited["problems"] if each["blocks"]]:
            lines = [f"  [{each['id']}] {each['message']} {each['mend']}" for each in blocking]
            decisions = '"limitation", "rebutted", or for a critic\'s finding "implemented"'
            example = f'[dispositions."{blocking[0]["id"]}"]\ndecision = "limitation"\nreason = "..."'
            raise Refused("\n".join(["Blocking problems:", *lines, f"Mend each, or answer it ({decisions}):", example]))

    def register(self, history: History, reason: str | None = None) -> Version:
        self.refuse_if_blocked()
        return registration.register(history, self.plan, self.files, self.audited["problems"], reason)

    def amend(self, history: History, frozen: Version, reason: str) -> Version:
        changed = registration.differences(history.record, frozen, self.files, list(self.files.read))
        if not changed and self.plan.design == frozen.plan.design:
            raise BadInput("Nothing differs from the frozen version, so there is nothing to amend.")
        if history.unsettled(in_a_batch=True):
            raise Refused("A batch is out under the frozen terms. Read or abandon it first.")
        version = self.register(history, reason)
        if not any(each.state == ANSWERED and each.purpose in JUDGING for each in history.attempts.values()):
            _excuse_failures(history)
        return version

    def critique(self, consultation: Consultation) -> Json:
        history = consultation.history
        own = self.audited | {"problems": [each for each in self.audited["problems"] if each["code"] != CRITIC]}
        brief = critique.brief(self.plan, self.files, own, load_workspace(self.files.folder).notes)
        answers = consultation.ask(
            "critique", critique.SYSTEM, critique.SCHEMA, {"design": brief}, lambda _, raw: critique.read_critique(raw)
        )
        for call, answer in answers:
            earlier = history.of_kind("critiqued")
            if answer and all(each["call"] != call.id for each in earlier):
                # A disposition that came with a copied design must not answer a finding that is new.
                answered = re.findall(rf"(?m)^{CRITIC}:(\d{{1,9}})$", "\n".join(self.plan.design.dispositions))
                start = 1 + max([0, *map(int, answered), *(f["number"] for each in earlier for f in each["findings"])])
                findings = [{"number": number, **each} for number, each in enumerate(answer["findings"], start)]
                facts = {"critic": call.juror, "call": call.id, "verdict": answer["verdict"], "findings": findings}
                history.record.append([event("critiqued", **facts, answers_existed=history.has_answers)])
                history.refresh()
        asked = {call.id for call, _ in answers}
        result = {"critiques": [each for each in history.of_kind("critiqued") if each["call"] in asked]}
        if silent := [f"{call.juror} ({history.tried(call.id)[-1].reason})" for call, answer in answers if not answer]:
            raise Refused(
                f"No critique could be read from {', '.join(silent)}. Raise its max_tokens, or try another.", result
            )
        return result


def _excuse_failures(history: History) -> None:
    """While there is no vote at all, asking every call again selects for nothing."""
    failed: dict[str, list[str]] = {}
    for attempt in history.attempts.values():
        if attempt.state == FAILED and attempt.purpose in JUDGING and not attempt.excused:
            failed.setdefault(attempt.juror, []).append(attempt.id)
    history.record.append(event("outage", juror=juror, attempts=attempts) for juror, attempts in failed.items())
    history.refresh()


def prepare(folder: Path, runs: int | None = None) -> Prepared:
    files, critiques = Files(folder), []
    plan = build_plan(load_design(files), files)
    if (folder / RECORD_FILE).is_file():
        with Record(folder) as record:
            critiques = History(record).of_kind("critiqued")
    return Prepared(plan, files, audit(plan, load_workspace(folder), critique.raised_by_critics(critiques), runs))


def registered(version: Version) -> Json:
    keys = ("version", "time", "commit", "changed", "diff", "answers_existed", "changed_since_sealed")
    facts = {key: version.event[key] for key in keys}
    return {"signature": version.signature, **facts, "problems": version.problems}


def prompt_of(folder: Path, wanted: str) -> Json:
    files = Files(folder)
    calls = build_plan(load_design(files), files).calls
    if "=" in wanted:
        for name, _, level in (part.strip().partition("=") for part in wanted.split(",")):
            if name not in FACTORS:
                raise BadInput(f'--prompt: there is no factor "{name}". {did_you_mean(name, FACTORS)}')
            levels = dict.fromkeys(map(FACTORS[name], calls))
            if not (calls := [call for call in calls if FACTORS[name](call) == level]):
                raise BadInput(f'--prompt: no such call has the {name} "{level}". {did_you_mean(level, levels)}')
    else:
        calls = [call for number, call in enumerate(calls, 1) if wanted in (call.id, str(number))]
    if not calls:
        raise BadInput(
            f'--prompt: there is no call "{wanted}". Give a number, an id, or factors such as arm=main,item=7.'
        )
    prompt = calls[0].prompt.filled(calls[0].values())
    factors = {name: FACTORS[name](calls[0]) for name in ("arm", "item", "condition", "juror", "order")}
    return {"call": calls[0].id, **factors, "system": prompt.system, "user": prompt.user}
