"""From the files on the disk to an audited plan, and from that to its registration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import voirdire_verify
from voirdire.audit import critique
from voirdire.audit.audit import Audited, audit
from voirdire.audit.checked import Checked, Frozen, SegmentYield, label_plan
from voirdire.design.files import Files
from voirdire.design.jurors import Juror
from voirdire.design.load import load_design
from voirdire.design.workspace import load_workspace
from voirdire.errors import Refused
from voirdire.experiment.adoption import Adoption, adopt
from voirdire.experiment.amended_plan import amended_plan
from voirdire.experiment.known_labels import label_problems
from voirdire.experiment.new_table import misfits
from voirdire.jurors.model_files import models_in, revisions_to_freeze
from voirdire.materials.segments import chunks
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import Plan
from voirdire.record import registration
from voirdire.record.events import Adopted, Critiqued, Registered
from voirdire.record.history import History
from voirdire.record.manifest import Manifest
from voirdire.record.store import RECORD_FILE, Record
from voirdire.record.versions import Version, earlier_versions, latest
from voirdire.serial import canonical, to_json
from voirdire.types import VersionDict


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


def prepare(folder: Path, runs: int | None = None, kept: Mapping[str, Juror] | None = None) -> Prepared:
    files, critiques, adoption = Files(folder), [], None
    design = load_design(files, kept)
    if (folder / RECORD_FILE).is_file():
        with Record(folder) as record:
            critiques = (history := History(record)).of_kind(Critiqued)
            if history.of_kind(Registered):
                frozen = latest(history)
                amended = amended_plan(design, files, history, frozen)
                doubts = label_problems(frozen, amended, history.has_answers, earlier_versions(history))
                adoption = Adoption(amended, [], doubts + misfits(frozen, amended, not history.has_answers))
    plan, adopted, problems = adoption or adopt(build_plan(design, files), files)
    audited = audit(plan, load_workspace(folder), [*critique.raised_by_critics(critiques), *problems], runs)
    return Prepared(plan, files, audited, adopted)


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
