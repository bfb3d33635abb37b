"""The results, derived from the record alone."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.conclusions import Conclusions, marks
from voirdire.analysis.progress import progress
from voirdire.analysis.results import (
    ArmResult,
    ClaimResult,
    Concluded,
    FindingResult,
    Notes,
    RecordHead,
    RegisteredStep,
    Results,
    StageCount,
    Step,
)
from voirdire.analysis.spend import spend
from voirdire.analysis.tallies import agreement_with_people
from voirdire.analysis.withdrawal import Withdrawals
from voirdire.exact import FORMAT
from voirdire.record.events import FAILED, Capped, Critiqued, KeyAudited, Reanalysed, Registered, Sealed, Withdrawn
from voirdire.record.history import History
from voirdire.record.registration import Version, superseded

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Analysed:
    """The results, and what a report needs to lead from a figure down to its votes."""

    results: Results
    registered: Conclusions
    current: Conclusions

    @cached_property
    def registered_calls(self) -> set[str]:
        plan = self.registered.plan
        return {call.id for call in plan.calls if call.stage not in plan.design.addenda}


def analyse(history: History, version: Version) -> Analysed:
    first = superseded(history) or version
    design, later = first.plan.design, version.plan.design
    withdrawals = Withdrawals([each for event in history.since(Withdrawn, Reanalysed) for each in event.values], design)
    ballots = Ballots.read(version.plan, history)
    first_ballots = ballots if first is version else Ballots.read(first.plan, history)
    registered = current = Conclusions(first_ballots, withdrawn=withdrawals.conclusions)
    concluded, added = registered.concluded(), None
    if first is not version or later.addenda or any(finding.addendum for finding in later.findings.values()):
        current = Conclusions(ballots, registered, withdrawals.conclusions)
        added = _added(concluded, current.concluded())
    owed = Counter(version.plan.calls[at].stage for at in ballots.owed)
    results = Results(
        format=FORMAT,
        status=progress(version.plan, owed, current.gates, registered.gates).status,
        title=design.title,
        question=design.question or design.title,
        signature=first.signature,
        labels=marks([*design.jurors.values(), *later.jurors.values()], added is not None),
        record=RecordHead(history.count, history.head),
        spend=spend(history),
        stages={name: StageCount(len(calls), owed[name]) for name, calls in version.plan.stages.items()},
        registered=concluded,
        families=registered.families(),
        sensitivity=registered.sensitivity(),
        leave_one_out=registered.leave_one_out(),
        cards=registered.cards(concluded.findings),
        people=agreement_with_people(first_ballots),
        unregistered=added,
        notes=_notes(history, first, first_ballots),
    )
    return Analysed(withdrawals.applied_to(results), registered, current)


def _added(registered: Concluded, current: Concluded) -> Concluded | None:
    """What the latest version, on all votes, says that the registered analysis does not."""
    added = Concluded(
        arms=_differing(registered.arms, current.arms),
        findings=_differing(registered.findings, current.findings),
        claims=_differing(registered.claims, current.claims),
        gates=_differing(registered.gates, current.gates),
        readings=_differing(registered.readings, current.readings),
        predictions=_differing(registered.predictions, current.predictions),
    )
    return added if any(vars(added).values()) else None


def _differing(before: dict[str, Entry], after: dict[str, Entry]) -> dict[str, Entry]:
    def unlabelled(entry: object) -> object:
        return replace(entry, labels=[]) if isinstance(entry, ArmResult | FindingResult | ClaimResult) else entry

    return {name: entry for name, entry in after.items() if unlabelled(entry) != unlabelled(before.get(name))}


def _notes(history: History, version: Version, ballots: Ballots) -> Notes:
    design, votes = version.plan.design, zip(version.plan.calls, ballots.votes, strict=True)
    closing = (history.closing(call.id) for call, vote in votes if vote is None)
    steps: list[Step] = []
    for event in history.others:
        if isinstance(event, Registered):
            steps.append(RegisteredStep(event=event, signature=event.signature))
        elif isinstance(event, Sealed | Critiqued | Reanalysed):
            steps.append(event)
    return Notes(
        evaluates=design.evaluates,
        parent=design.parent,
        limitations=design.limitations,
        threats=design.threats,
        problems=version.problems,
        history=steps,
        key_audits=history.of_kind(KeyAudited),
        caps=history.of_kind(Capped),
        void_reasons=dict(Counter(each.reason for each in closing if each and each.state == FAILED)),
        materials=version.plan.materials.summary(),
    )
