"""From the files on the disk to an audited plan, and from that to its registration."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import voirdire_verify
from voirdire.audit import critique
from voirdire.audit.audit import Audited, audit
from voirdire.audit.checked import Checked, Frozen, SegmentYield, label_plan
from voirdire.design.files import Files
from voirdire.design.jurors import Juror
from voirdire.design.load import DESIGN_FILE, load_design, load_workspace
from voirdire.design.model import Design
from voirdire.design.problem import CRITIC
from voirdire.dispatch.consult import Consultation
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.exact import sha256
from voirdire.experiment.adoption import Adoption, adopt, carry_over
from voirdire.jurors.model_files import models_in, revisions_to_freeze
from voirdire.materials.build import Built
from voirdire.materials.segments import chunks
from voirdire.plan.expand import build_plan
from voirdire.plan.labels import check_columns
from voirdire.plan.plan import FACTORS, Plan
from voirdire.record import registration
from voirdire.record.events import Adopted, Critiqued, Registered
from voirdire.record.history import History
from voirdire.record.manifest import Manifest
from voirdire.record.registration import Version
from voirdire.record.store import RECORD_FILE, Record
from voirdire.serial import canonical, to_json
from voirdire.types import CritiqueDict, PromptDict, VersionDict

_NOT_IN_ITEMS = {"about", "role", "conditions", "jurors", "admissible", "parity"}


@dataclass(frozen=True)
class Prepared:
    """A design as it is on the disk, built and audited."""

    plan: Plan
    files: Files
    audited: Audited
    adopted: Sequence[tuple[Adopted, bytes]] = ()

    def checked(self, sizes: Sequence[tuple[int, int]], frozen: Frozen | None) -> Checked:
        yields, materials = [], self.plan.materials
        for name, spec in self.plan.design.segments.items():
            for size, tail in sizes:
                cut = chunks(materials.segments[name].loci, spec.model_copy(update={"size": size, "min_tail": tail}))
                yields.append(SegmentYield(name, f"{size}/{tail}", str(sum(bool(chunk.label) for chunk in cut))))
        return Checked(
            audited=self.audited,
            materials=materials.summary(),
            yields=yields,
            frozen=frozen,
            labels=label_plan(self.plan),
        )

    def refuse_if_blocked(self) -> None:
        if pending := [name for name, log in self.plan.materials.arms.items() if log.awaiting_review]:
            raise Refused(f"Drafted edits in {', '.join(pending)} await review. Run `voirdire review`.")
        if blocking := [each for each in self.audited.problems if each.blocks]:
            lines = [f"  [{each.id}] {each.message} {each.mend}" for each in blocking]
            decisions = '"limitation", "rebutted", or for a critic\'s finding "implemented"'
            example = f'[dispositions."{blocking[0].id}"]\ndecision = "limitation"\nreason = "..."'
            raise Refused("\n".join(["Blocking problems:", *lines, f"Mend each, or answer it ({decisions}):", example]))

    def refuse_if_unverifiable(self) -> None:
        """The verifier reads the manifest now, while nothing has been spent on it."""
        self.plan.drop_indexes()
        hashes = registration.file_hashes(self.files)
        manifest = canonical(Manifest.of(self.plan, hashes, self.audited.problems))
        blobs = {hashes[name]: data for name, data in self.files.read.items()}
        if failures := voirdire_verify.check_manifest(manifest, blobs):
            lines = [f"  {each['message']}" for each in failures[:20]]
            opening = (
                "The verifier reads this design otherwise than voirdire does, so a run of it could not be verified:"
            )
            raise Refused(
                "\n".join([opening, *lines, "Write that part more plainly, and please report it as a fault."])
            )

    def register(self, history: History, reason: str | None = None) -> Version:
        # A later release may find more problems. They must not strand a run whose budget alone is amended.
        if not (history.has_answers and registration.changes_only_operations(history, self.plan)):
            self.refuse_if_blocked()
        self.refuse_if_unverifiable()
        # Until there is an answer, an amendment may take a model as it now is.
        revisions = revisions_to_freeze(
            self.plan.design, self.files.folder, history.revisions if history.has_answers else {}
        )
        return registration.register(
            history, self.plan, self.files, self.audited.problems, reason, self.adopted, revisions
        )

    def critique(self, consultation: Consultation) -> CritiqueDict:
        history = consultation.history
        brief = critique.brief(self.plan, self.files, self.audited, load_workspace(self.files.folder).notes)
        answers = consultation.ask(
            "critique",
            critique.SYSTEM,
            critique.SCHEMA,
            {"design": brief},
            lambda _, text: critique.read_critique(text),
        )
        for query, answer in answers:
            if answer and all(each.call != query.id for each in history.of_kind(Critiqued)):
                taken = self._last_criticism(history)
                history.add(
                    Critiqued(
                        critic=query.juror,
                        call=query.id,
                        assessment=answer.assessment,
                        findings=[replace(each, number=taken + each.number) for each in answer.findings],
                        answers_existed=history.has_answers,
                    )
                )
        asked = {query.id for query, _ in answers}
        result = CritiqueDict(critiques=to_json([each for each in history.of_kind(Critiqued) if each.call in asked]))
        if silent := [f"{each.juror} ({history.tried(each.id)[-1].reason})" for each, answer in answers if not answer]:
            raise Refused(
                f"No critique could be read from {', '.join(silent)}. Raise its max_tokens, or try another.", result
            )
        return result

    def _last_criticism(self, history: History) -> int:
        """A disposition that came with a copied design must not answer a finding that is new."""
        answered = re.findall(rf"(?m)^{CRITIC}:(\d{{1,9}})$", "\n".join(self.plan.design.dispositions))
        raised = (finding.number for each in history.of_kind(Critiqued) for finding in each.findings)
        return max([0, *map(int, answered), *raised])


def prepare(folder: Path, runs: int | None = None, kept: Mapping[str, Juror] | None = None) -> Prepared:
    files, critiques, adoption = Files(folder), [], None
    design = load_design(files, kept)
    if (folder / RECORD_FILE).is_file():
        with Record(folder) as record:
            critiques = (history := History(record)).of_kind(Critiqued)
            adoption = Adoption(_amended_plan(design, files, history), []) if history.of_kind(Registered) else None
    plan, adopted, problems = adoption or adopt(build_plan(design, files), files)
    audited = audit(plan, load_workspace(folder), [*critique.raised_by_critics(critiques), *problems], runs)
    return Prepared(plan, files, audited, adopted)


def _amended_plan(design: Design, files: Files, history: History) -> Plan:
    frozen = registration.latest(history)
    if design.is_imported:
        return _imported_plan(design, files, frozen)
    first = registration.load_version(history.record, history.of_kind(Registered)[0]) if frozen.plan.reuse else frozen
    plan = carry_over(build_plan(design, files, _still_built(design, files, frozen)), first.plan)
    if design.reuse:
        files.data(design.reuse)
    return plan


def _still_built(design: Design, files: Files, frozen: Version) -> Built | None:
    """The frozen items of each arm whose makings are unchanged. A later release might read or edit them otherwise."""
    old, log = frozen.plan.design, frozen.plan.materials
    shared = ("seed", "romanise", "texts", "passages", "segments")
    if design.task.kind != old.task.kind or any(getattr(design, part) != getattr(old, part) for part in shared):
        return None
    on_disk = Files(files.folder)
    materials = frozen.files.keys() - {DESIGN_FILE, *old.include, *old.attachments}
    if any(not on_disk.path(name).is_file() or sha256(on_disk.data(name)) != frozen.files[name] for name in materials):
        return None

    def makings(of: Design, name: str) -> object:
        arm = of.arms[name]
        return arm.model_dump(exclude=_NOT_IN_ITEMS), of.operators.get(arm.operator or "")

    arms = {
        name: each
        for name, each in log.arms.items()
        if name in design.arms and makings(design, name) == makings(old, name)
    }
    # The verifier checked these cells under the first format's rules for JSON, which the present ones cannot repeat.
    tables = {
        name: replace(each, kind="converted") if frozen.format == 1 and each.kind == "json-lines" else each
        for name, each in log.tables.items()
    }
    return Built(frozen.plan.items, replace(log, arms=arms, tables=tables))


def _imported_plan(design: Design, files: Files, frozen: Version) -> Plan:
    """Imported votes keep their items and calls, so only their analysis can change."""
    for part in ("task", "conditions", "jurors", "arms", "stages", "probe", "repeats", "addenda"):
        if getattr(design, part) != getattr(frozen.plan.design, part):
            raise BadInput(
                f"{DESIGN_FILE}: {part}: imported votes cannot be asked again, so only their analysis can change."
            )
    for name in frozen.files:
        files.data(name)
    plan = Plan(design, frozen.plan.items, frozen.plan.calls, frozen.plan.materials)
    check_columns(plan)
    return plan


def registered(version: Version, warnings: Sequence[str] = ()) -> VersionDict:
    event = version.event
    unfixed = [
        f'The revision of "{model.name}" cannot be learnt here, so it is not frozen. The one used is recorded.'
        for model in models_in(version.plan.design)
        if version.format > 1 and model.key not in (event.revisions or {})
    ]
    return VersionDict(
        signature=version.signature,
        version=event.version,
        time=event.time,
        commit=event.commit,
        changed=event.changed,
        diff=event.diff,
        answers_existed=event.answers_existed,
        changed_since_sealed=event.changed_since_sealed,
        problems=to_json(version.problems),
        warnings=[*warnings, *unfixed],
    )


def prompt_of(folder: Path, wanted: str) -> PromptDict:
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
    call = calls[0]
    prompt = call.prompt.filled(call.values())
    return PromptDict(
        call=call.id,
        arm=call.item.arm,
        item=call.item.id,
        condition=call.condition,
        juror=call.juror,
        order=call.order,
        system=prompt.system,
        user=prompt.user,
    )
