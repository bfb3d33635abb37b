"""The end of a run: its results, what is still owed, and its exit status."""

from collections.abc import Callable
from dataclasses import replace

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.evidence import reads_the_latest
from voirdire.analysis.results import Results
from voirdire.analysis.verification import Verification
from voirdire.design.jurors import DRIFTED, IMPORTED, UNREGISTERED
from voirdire.dispatch.status import status_of
from voirdire.errors import Refused, Unfinished, VoirdireError
from voirdire.experiment.publication import publish
from voirdire.record.history import History
from voirdire.record.versions import Version
from voirdire.report.appendix import failure
from voirdire.report.blocks import Depth, Section
from voirdire.report.files import NEXT_FILE, write
from voirdire.report.markdown import markdown
from voirdire.report.status import awaited_message, status_sections
from voirdire.serial import to_json


def conclude(
    history: History, version: Version, stopped: VoirdireError | None, tell: Callable[[list[Section]], None]
) -> Analysed:
    """`stopped` is what ended the dispatch early, if anything did."""
    published, next_file = publish(history, version), history.record.path.parent / NEXT_FILE
    results, sections = published.analysed.results, published.sections
    if results.status == "incomplete":
        status = status_of(history, version, results)
        stopped = stopped or Unfinished(awaited_message(status))
        write(next_file, markdown("What is owed", status_sections(status, "" if status.deferred else str(stopped))))
        owed = status_sections(replace(status, deferred=None, awaited={}, breaches=[]))
        sections = [replace(each, depth=Depth.SUMMARY) for each in owed]
    else:
        next_file.unlink(missing_ok=True)
        stopped = stopped if isinstance(stopped, Refused) else None
    tell(sections)
    refuse_if_unverified(published.verification, results)
    if results.status == "void":
        stopped = Refused("The run is void, by a registered gate.")
    if stopped:
        stopped.results = to_json(results)
        raise stopped
    return published.analysed


def require(name: str, analysed: Analysed) -> None:
    results = analysed.results
    readings = "".join(f"\n{each.text}" for each in results.registered.readings.values() if each.names)
    if results.status == "stopped":
        fault = f'"{name}" was required to hold, and a registered gate has stopped the run.'
        raise Refused(fault + readings, to_json(results))
    entry = results.registered.decisions.get(name)
    marks = [entry.outcome, *entry.labels] if entry else [UNREGISTERED]
    # The jurors that a gate rests on may be other than its own.
    marks += [DRIFTED] if DRIFTED in results.labels and DRIFTED not in marks else []
    if unmet := [each for each in marks if each not in ("holds", IMPORTED)]:
        fault = f'"{name}" was required to hold on real votes, and is marked: {", ".join(unmet)}.'
        raise Refused(fault + readings, to_json(results))
    if not reads_the_latest(analysed.registered, analysed.current, name):
        raise Refused(
            f'"{name}" holds on the registered calls, and an amendment has changed their texts, jurors, labels or '
            "clusters, or how many it reads. To test the new ones, start a successor with `voirdire init --like`.",
            to_json(results),
        )


def refuse_if_unverified(verification: Verification, results: Results | Verification) -> None:
    if not verification.verified:
        lines = [f"  {failure(each)}" for each in verification.failures[:20]]
        opening = "Verification failed. These are withdrawn, with all that rests on them:"
        raise Refused("\n".join([opening, *lines]), to_json(results))
