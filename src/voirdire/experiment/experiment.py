"""An experiment's folder, and each thing that can be done to it.

What only some commands need is imported where it is used, so that each starts sooner.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING

from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE, load_design
from voirdire.design.materials import Edit
from voirdire.design.model import Design
from voirdire.dispatch.progress_bar import ProgressBar, no_progress
from voirdire.errors import BadInput, Refused, Unfinished, VoirdireError, did_you_mean
from voirdire.jurors.function import JurorFunction
from voirdire.record.differences import differences
from voirdire.record.events import KeyAudited, Reanalysed, Registered, Withdrawn
from voirdire.record.history import ABANDONED, History
from voirdire.record.store import RECORD_FILE, RESULTS_FILE, Damaged, Record, exclusive
from voirdire.record.versions import Version, latest
from voirdire.serial import as_dict, to_json
from voirdire.types import (
    AbandonedDict,
    BatchesReadDict,
    BatchesWrittenDict,
    CheckDict,
    CritiqueDict,
    DraftDict,
    ExportDict,
    LabelsReadDict,
    LabelsWrittenDict,
    PromptDict,
    ResultsDict,
    ReviewDict,
    SealDict,
    StatusDict,
    VerificationDict,
    VersionDict,
)

if TYPE_CHECKING:
    from voirdire.analysis.analyse import Analysed
    from voirdire.dispatch.status import Status
    from voirdire.report.blocks import Section
    from voirdire.serve.assignments import Assignments

_FIRST_CALLS_ARE_OUT = 0.15


class Experiment:
    """Each method does what the command of its name does, and returns what that prints with `--json`.

    What makes a command exit with 1, 2 or 3 raises `Refused`, `BadInput` or `Unfinished`. If there are results all the
    same, they are the error's `results`.
    """

    def __init__(
        self,
        folder: str | Path = ".",
        *,
        progress: ProgressBar = no_progress,
        tell: Callable[[list["Section"]], None] = lambda sections: None,
    ) -> None:
        """`progress` shows the progress of each stage, and `tell` is given what a command would print."""
        self.folder, self._progress, self._tell = Path(folder), progress, tell
        if not self.folder.is_dir():
            raise BadInput(f"{self.folder} is not a folder. Name the folder that holds {DESIGN_FILE}.")

    @contextmanager
    def _reading(self) -> Iterator[History]:
        with Record(self.folder) as record:
            yield History(record)

    @contextmanager
    def _writing(self, create: bool = False) -> Iterator[History]:
        with Record(self.folder, create) as record, exclusive(self.folder):
            # Nothing is bought for a record that could not be verified.
            (history := History(record)).check()
            yield history

    def _design(self) -> tuple[Design, Files]:
        files = Files(self.folder)
        return load_design(files), files

    def check(self, runs: int | None = None, chunks: Sequence[tuple[int, int]] = ()) -> CheckDict:
        """Builds, prices and audits the design. `chunks` holds other sizes and least tails for the segment rule."""
        from voirdire.audit.checked import Frozen
        from voirdire.experiment import preparation
        from voirdire.report.check import check_sections

        prepared, frozen = preparation.prepare(self.folder, runs), None
        if (self.folder / RECORD_FILE).is_file():
            with self._reading() as history:
                if history.of_kind(Registered):
                    version = latest(history)
                    frozen = Frozen(version.signature, self._differences(history, version))
        prepared.refuse_if_unverifiable()
        checked = prepared.checked(chunks, frozen)
        self._tell(check_sections(checked, prepared.plan.design))
        return as_dict(CheckDict, checked)

    def prompt(self, call: str) -> PromptDict:
        """The exact prompt of a call, named by its id, by its number, or as in `arm=main,item=7,juror=mine`."""
        from voirdire.experiment.prompts import prompt_of

        return prompt_of(self.folder, call)

    def seal(self, files: Sequence[str], note: str = "") -> SealDict:
        """Stores files in the record ahead of the rest."""
        from voirdire.materials.review import edit_files
        from voirdire.record.registration import seal

        source, absent = Files(self.folder), []
        for name in files:
            source.data(name)
        with suppress(BadInput):
            absent = [name for name in edit_files(self._design()[0]) if not source.path(name).exists()]
        with self._writing(create=True) as history:
            return as_dict(SealDict, seal(history, source, list(files), note, absent))

    def draft(self, arm: str, model: str | None = None) -> DraftDict:
        """Has a chat model draft an arm's edit files."""
        from voirdire.dispatch import drafts
        from voirdire.dispatch.consult import Consultation

        design, files = self._design()
        with self._writing(create=True) as history:
            consultation = Consultation(history, design, [model] if model else [], self._progress)
            return as_dict(DraftDict, drafts.draft(consultation, design, files, arm))

    def review(self, decide: Callable[[str, Edit], Edit] | None = None) -> ReviewDict:
        """Puts each pending draft to `decide`. Without it, all are taken, and the result says they went unreviewed."""

        from voirdire.materials.review import review

        def in_bulk(file: str, edit: Edit) -> Edit:
            return edit.model_copy(update={"review": "skipped"})

        return {"decided": review(*self._design(), decide or in_bulk)}

    def critique(self, critics: Sequence[str] = ()) -> CritiqueDict:
        """Has critics read the design and its audit. Each of their findings then needs a disposition."""
        from voirdire.dispatch.consult import Consultation
        from voirdire.experiment import preparation
        from voirdire.experiment.critiques import ask_critics

        prepared = preparation.prepare(self.folder)
        with self._writing(create=True) as history:
            return ask_critics(prepared, Consultation(history, prepared.plan.design, critics, self._progress))

    def freeze(self) -> VersionDict:
        """Registers the design. Freezing the same design again changes nothing."""
        from voirdire.experiment import preparation, publication

        prepared = preparation.prepare(self.folder)
        if not (self.folder / RECORD_FILE).exists():
            prepared.refuse_if_blocked()
        with self._writing(create=True) as history:
            if history.of_kind(Registered):
                return preparation.registered(self._frozen(history))
            version, warnings = prepared.register(history), []
            if kept := publication.keep_foreign_outputs(history.record):
                warnings.append(
                    f"{RESULTS_FILE} shows an earlier run in this folder, whose record is gone. This registration "
                    f"comes after those results, and a reader should be told so. They are kept in {kept}."
                )
            return preparation.registered(version, warnings)

    def amend(self, reason: str) -> VersionDict:
        """Registers a change to a frozen design."""
        from voirdire.experiment.amendment import amend

        if not reason.strip():
            raise BadInput("An amendment needs a reason.")
        with self._writing() as history:
            return amend(history, reason)

    def _differences(self, history: History, version: Version) -> list[str]:
        return differences(history.record, version, Files(self.folder))

    def _frozen(self, history: History) -> Version:
        version = latest(history)
        if changes := self._differences(history, version):
            mend = "Undo the change, or register it with `voirdire amend --reason ...`."
            raise Refused("\n".join(["This is not the frozen design.", *changes, mend]))
        return version

    def rehearse(self, jury: str | None = None, seed: int = 0, winner: str | None = None) -> ResultsDict:
        """Runs the design on simulated jurors, in the folder `rehearsal`, apart from the real record."""
        from voirdire.experiment.rehearsal import REHEARSAL_FOLDER, stage_rehearsal

        folder = self.folder / REHEARSAL_FOLDER
        stage_rehearsal(*self._design(), folder, jury, seed, winner)
        with Record(folder) as record:
            history = History(record)
            return as_dict(ResultsDict, self._run(history, latest(history), {}).results)

    def run(
        self, require: Sequence[str] = (), jurors: Mapping[str, JurorFunction] | None = None, batch: bool = False
    ) -> ResultsDict:
        """Dispatches or resumes, then analyses, verifies and reports. `jurors` holds those that are functions.

        With `batch`, OpenAI's and Anthropic's jurors go through their batch services, which may take a day.
        """
        with self._writing() as history:
            version = self._frozen(history)
            known = [*version.plan.design.findings, *version.plan.design.claims]
            names = [require] if isinstance(require, str) else require
            for name in names:
                if name not in known:
                    raise BadInput(f'--require: there is no finding or claim "{name}". {did_you_mean(name, known)}')
            analysed = self._run(history, version, jurors or {}, batch)
        from voirdire.experiment import ending

        for name in names:
            ending.require(name, analysed)
        return as_dict(ResultsDict, analysed.results)

    def _run(
        self, history: History, version: Version, functions: Mapping[str, JurorFunction], batch: bool = False
    ) -> "Analysed":
        from voirdire.dispatch.run import Dispatcher

        stopped: VoirdireError | None = None
        # A run mostly waits for its jurors, so that is when the rest is loaded.
        loading = Timer(_FIRST_CALLS_ARE_OUT, _load_the_ending)
        loading.start()
        try:
            Dispatcher(version.plan, history, self._progress, functions).run(in_batches=batch)
        except (Unfinished, Refused) as error:
            stopped = error
        finally:
            loading.cancel()
            loading.join()
        from voirdire.experiment.ending import conclude

        return conclude(history, version, stopped, self._tell)

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8765,
        announce: Callable[[dict[str, str]], None] = print,
        news: Callable[[str], None] = print,
    ) -> None:
        """Serves the page for people until Ctrl-C. `announce` is given their links, and `news` their progress."""
        from voirdire.serve.server import serve

        # A lock of its own, so that models can be run while people answer.
        with self._assignments() as assignments, exclusive(self.folder, ".voirdire-serve.lock"):
            serve(assignments, host, port, announce, news)

    @contextmanager
    def _assignments(self) -> Iterator["Assignments"]:
        from voirdire.serve.assignments import Assignments

        with self._reading() as history:
            history.check()
            if not self._frozen(history).plan.design.persons:
                raise BadInput('No juror is a person. Add one, as [jurors.NAME] with provider = "person".')
            yield Assignments(history)

    def write_labels(self) -> LabelsWrittenDict:
        """Writes a spreadsheet for each person, with what they have to answer and nothing of any other juror."""
        from voirdire.serve.sheets import write_sheets

        with self._assignments() as assignments:
            return {"files": write_sheets(assignments, self.folder)}

    def read_labels(
        self, files: Sequence[str | Path] = (), close: bool = False, encoding: str = "utf-8"
    ) -> LabelsReadDict:
        """Records the answers in those spreadsheets. With `close`, all that people still owe becomes void."""
        from voirdire.serve.sheets import read_sheets

        with self._assignments() as assignments:
            return as_dict(LabelsReadDict, read_sheets(assignments, list(map(Path, files)), encoding, close))

    def close_labels(self, people: Sequence[str] = ()) -> LabelsReadDict:
        """Makes void all that these people, or by default all, still owe."""
        with self._assignments() as assignments:
            names = [people] if isinstance(people, str) else list(people or assignments.queues)
            for name in names:
                if name not in assignments.queues:
                    raise BadInput(f'No person is called "{name}". {did_you_mean(name, assignments.queues)}')
            with assignments.up_to_date():
                closed = assignments.close(names)
            owed = sum(len(assignments.owed(name)) for name in names)
        return LabelsReadDict(recorded=0, already_recorded=0, closed=closed, owed=owed)

    def report(self, reanalyse: str | None = None) -> ResultsDict:
        """Writes the results and the reports from the record. `reanalyse` is the reason for superseding withdrawals."""
        from voirdire.experiment import publication
        from voirdire.experiment.ending import refuse_if_unverified

        with self._reading() as history:
            history.check()
            if reanalyse:
                if not history.since(Withdrawn, Reanalysed):
                    raise BadInput("Nothing is withdrawn, so there is nothing to reanalyse.")
                history.add(Reanalysed(reason=reanalyse))
            published = publication.publish(history, latest(history))
        self._tell(published.sections)
        refuse_if_unverified(published.verification, published.analysed.results)
        return as_dict(ResultsDict, published.analysed.results)

    def verify(self, mutations: bool = False) -> VerificationDict:
        """Recomputes the results independently. With `mutations`, also shows that damaged copies fail."""
        import voirdire_verify
        from voirdire.experiment import publication
        from voirdire.experiment.ending import refuse_if_unverified
        from voirdire.report.files import PAGES, stored_results

        for name, command in ((RECORD_FILE, "freeze"), (RESULTS_FILE, "run")):
            if not (self.folder / name).is_file():
                raise BadInput(f"{self.folder} has no {name}. Run `voirdire {command}` first.")
        if stored_results(self.folder) is None:
            raise Refused(f"{RESULTS_FILE} is not JSON. `voirdire report` writes it again.")
        verification = publication.verify(self.folder)
        if altered := [str(each.path[0]) for each in verification.failures if each.path and each.path[0] in PAGES]:
            fault = f"Not what the record gives: {', '.join(altered)}. The results verify."
            raise Refused(f"{fault} `voirdire report` writes the pages again.", to_json(verification))
        refuse_if_unverified(verification, verification)
        if not mutations:
            return as_dict(VerificationDict, verification)
        mutated = as_dict(VerificationDict, to_json(verification) | voirdire_verify.mutations(self.folder))
        if missed := [each["name"] for each in mutated["mutations"] if each["caught"] is False]:
            raise Refused(f"The verifier missed: {', '.join(missed)}.", mutated)
        return mutated

    def status(self) -> StatusDict:
        """Stages done and deferred, spend and headroom."""
        from voirdire.report.status import status_sections

        status = read_status(self.folder)
        self._tell(status_sections(status))
        return as_dict(StatusDict, status)

    def reconcile(self) -> StatusDict:
        """Records OpenRouter's own count of each key's spend, which lags behind a run, beside the ledger's."""
        from voirdire.dispatch.run import audit_keys

        with self._writing() as history:
            before = len(history.of_kind(KeyAudited))
            audit_keys(latest(history).plan, history)
            if len(history.of_kind(KeyAudited)) == before:
                raise Unfinished(
                    "No key's usage could be read. That takes an OpenRouter juror, and a key that it accepts."
                )
        return self.status()

    def export(self, to: str | Path | None = None) -> ExportDict:
        """Writes tidy tables to a folder, by default `export`."""
        from voirdire.record.salvage import salvage
        from voirdire.report.export import export, export_salvaged

        folder = Path(to) if to else self.folder / "export"
        try:
            with self._reading() as history:
                history.check()
                return {"folder": str(folder), "rows": export(history, folder)}
        except Damaged as damage:
            folder, rows = export_salvaged(salvage(self.folder / RECORD_FILE), folder, str(damage))
            saved = f"The record is damaged. What could be read, with {rows['votes']} votes, is in {folder}."
            raise Refused(saved, ExportDict(folder=str(folder), rows=rows, damaged=True)) from None

    def write_batch(self) -> BatchesWrittenDict:
        """Reserves the next stage and writes it as OpenAI Batch files."""
        from voirdire.dispatch import batch_files

        with self._writing() as history:
            return as_dict(BatchesWrittenDict, batch_files.write_batches(self._frozen(history).plan, history))

    def read_batch(self, files: Sequence[str | Path]) -> BatchesReadDict:
        """Reads a batch's output and error files. Lines that they lack fail at the next `write_batch` or `run`."""
        from voirdire.dispatch import batch_files

        with self._writing() as history:
            return as_dict(
                BatchesReadDict, batch_files.read_batches(latest(history).plan, history, list(map(Path, files)))
            )

    def abandon_batch(self) -> AbandonedDict:
        """Books the batches that are still out as lost, so that their calls can be sent again."""
        from voirdire.dispatch.batch_runner import release_unsubmitted
        from voirdire.dispatch.reservations import Reservations

        with self._writing() as history:
            release_unsubmitted(history)
            history.lose(lost := history.unsettled(in_a_batch=True), ABANDONED)
            Reservations(history, latest(history).plan.design.budget.ceiling).recover()
        return {"lost": len(lost)}


def read_status(folder: Path) -> "Status":
    from voirdire.dispatch.status import status_of

    with Record(folder) as record:
        version = latest(history := History(record))
        status = status_of(history, version)
        if (folder / DESIGN_FILE).exists():
            return replace(status, differences=differences(record, version, Files(folder)))
        return status


def _load_the_ending() -> None:
    # The calls in flight may hold every file that the process is allowed. The rest is then loaded after them.
    with suppress(OSError):
        import_module("voirdire.experiment.ending")
        import_module("voirdire.report.terminal")
        import_module("voirdire.report.html").compile_report()
