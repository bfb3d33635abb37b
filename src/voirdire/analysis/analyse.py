"""The results, derived from the record alone."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from typing import TypeVar

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.comparison import Comparison
from voirdire.analysis.conclusions import Conclusions, marks
from voirdire.analysis.drift import reused
from voirdire.analysis.figures import CorrectedFigures
from voirdire.analysis.progress import progress
from voirdire.analysis.results import (
    ArmResult,
    ClaimResult,
    Concluded,
    FindingResult,
    JurorCorrected,
    Notes,
    RecordHead,
    RegisteredStep,
    Results,
    StageCount,
    Step,
)
from voirdire.analysis.sameness import agreement_with_people
from voirdire.analysis.spend import spend
from voirdire.analysis.stopping import as_far_as_due
from voirdire.analysis.withdrawal import Withdrawals
from voirdire.design.jurors import DRIFTED, SEVERAL_SERVERS
from voirdire.exact import DOCUMENT_FORMAT, FORMAT
from voirdire.plan.labels import expected
from voirdire.record.events import FAILED, Capped, Critiqued, KeyAudited, Reanalysed, Registered, Sealed, Withdrawn
from voirdire.record.history import ABANDONED, MISSING_LINE, History
from voirdire.record.versions import Version, jurors_on_several_servers, superseded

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

    @property
    def dropped(self) -> int:
        """How many registered calls an amendment has taken away before they were made."""
        owed = {self.registered.plan.calls[at].id for at in self.registered.ballots.owed} & self.registered_calls
        return len(owed.difference(call.id for call in self.current.plan.calls))

    @property
    def relabelled(self) -> int:
        """How many rows an amendment has given a label, or another one on the same scale."""
        first, latest = self.registered.plan, self.current.plan
        if latest is first or not first.design.people or latest.design.task.scale != first.design.task.scale:
            return 0
        before, now = (
            {(call.item.row, call.item.id, call.candidates): expected(plan.design, call) for call in plan.calls}
            for plan in (first, latest)
        )
        old_rows = {item.row for item in first.items}
        changed = {judged[0] for judged in before.keys() & now.keys() if before[judged] != now[judged]}
        added = {row for (row, *_), label in now.items() if label is not None and row not in old_rows}
        return len(changed | added)


def analyse(history: History, version: Version) -> Analysed:
    first = superseded(history) or version
    design, later = first.plan.design, version.plan.design
    withdrawals = Withdrawals([each for event in history.since(Withdrawn, Reanalysed) for each in event.values], design)
    ballots = Ballots.read(plan := as_far_as_due(version.plan, history), history)
    first_ballots = ballots if first is version else Ballots.read(as_far_as_due(first.plan, history), history)
    ballots.keeps_old_intervals = first_ballots.keeps_old_intervals = first.format == 1
    pooled = jurors_on_several_servers(history) & {*design.jurors, *later.jurors}
    reuse = reused(first.plan, history)
    doubted = {SEVERAL_SERVERS: pooled, DRIFTED: reuse.drifted if reuse else set()}
    registered = current = Conclusions(first_ballots, None, withdrawals.conclusions, doubted)
    concluded, added = registered.concluded(), None
    if first is not version or later.addenda or any(finding.addendum for finding in later.findings.values()):
        current = Conclusions(ballots, registered, withdrawals.conclusions, doubted)
        added = _added(concluded, current.concluded())
    unmade = {plan.calls[at].id for at in ballots.owed}
    owed = Counter(stage for stage, calls in plan.stages.items() for call in calls if call.id in unmade)
    status = progress(plan, owed, current.gates, registered.gates).status
    compared = Comparison(first_ballots, history) if design.people and status != "incomplete" else None
    results = Results(
        format=DOCUMENT_FORMAT,
        status=status,
        title=design.title,
        question=design.question or design.title,
        signature=first.signature,
        labels=marks(
            [*design.jurors.values(), *later.jurors.values()],
            added is not None or bool(reuse and reuse.changed),
            [mark for mark, jurors in doubted.items() if jurors],
        ),
        record=RecordHead(history.count, history.head, FORMAT, metadata.version("voirdire")),
        spend=spend(history),
        stages={name: StageCount(len(calls), owed[name]) for name, calls in plan.stages.items()},
        registered=concluded,
        families=registered.families(),
        sensitivity=registered.sensitivity(),
        leave_one_out=registered.leave_one_out(),
        cards=registered.cards(concluded.findings),
        people=agreement_with_people(first_ballots),
        against_people=compared.jurors() if compared else None,
        among_raters=compared.among_people() if compared else None,
        corrected=_corrected(concluded),
        reuse=reuse,
        unregistered=added,
        notes=_notes(history, first, first_ballots),
    )
    return Analysed(withdrawals.applied_to(results), registered, current)


def _corrected(concluded: Concluded) -> dict[str, JurorCorrected] | None:
    """Each juror's part of the first finding that corrects a rate."""
    for finding in concluded.findings.values():
        if finding.test == "corrected":
            groups = finding.measured.groups.get("juror", {}) if finding.measured else {}
            parts = {name: each.figures for name, each in groups.items() if isinstance(each.figures, CorrectedFigures)}
            return {name: JurorCorrected(figures.labelled, figures) for name, figures in parts.items()}
    return None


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
    design, votes = version.plan.design, zip(ballots.plan.calls, ballots.votes, strict=True)
    closing = map(history.closing, dict.fromkeys(call.id for call, vote in votes if vote is None))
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
        given_up=dict(
            Counter(each.batch for each in history.sent if each.batch and each.reason in (ABANDONED, MISSING_LINE))
        ),
        revised=dict(Counter(history.attempts[each].juror for each in history.replaced_replies)),
        materials=version.plan.materials.summary(),
    )
