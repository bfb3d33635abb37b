"""A chat juror that has never given a readable reply is set up wrongly, so its calls stay owed and the run stops.

To ask again selects for nothing, as it has no vote at all.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from voirdire.design.model import PROBE, Design
from voirdire.dispatch.outages import witnessed_call
from voirdire.errors import Unfinished
from voirdire.plan.request import Request
from voirdire.record.answers import PROMPT_CUT
from voirdire.record.events import ANSWERED, FAILED, Outage
from voirdire.record.history import JUDGING, Attempt, History
from voirdire.services.body import TRUNCATED

ENOUGH_TO_STOP = 6
_AMEND = "register that with `voirdire amend --reason ...`, and run again"


def never_readable(requests: Iterable[Request], design: Design, history: History) -> set[str]:
    jurors = set(design.chat_jurors)
    answered = {witnessed_call(each.call) for each in history.attempts.values() if each.state == ANSWERED}
    for request in requests:
        if request.juror in jurors and request.id in answered:
            jurors.remove(request.juror)
    return jurors


def needs_room(requests: Iterable[Request], history: History) -> bool:
    """A reply or a prompt was last cut short. More room mends that, so no other call's answer may void these."""
    tried = (history.tried(request.id) for request in requests)
    return any(attempts[-1].reason in (TRUNCATED, PROMPT_CUT) for attempts in tried if attempts)


def excuse_if_unreadable(
    sent: Sequence[Request], peers: Iterable[Request], design: Design, history: History
) -> Unfinished | None:
    """Excuses the failed attempts at `sent` of each such juror, and returns what to mend. `peers` are all its calls."""
    stop = None
    for juror in sorted(never_readable(peers, design, history)):
        tried = (each for request in sent if request.juror == juror for each in history.tried(request.id))
        failed = {
            each.id: each for each in tried if each.state == FAILED and each.was_heard and each.purpose in JUDGING
        }
        # A probe has one item, which the juror may balk at for its own sake.
        if any(each.stage != PROBE or each.reason == TRUNCATED for each in failed.values()):
            history.add(Outage(juror=juror, attempts=list(failed)))
            stop = stop or Unfinished(_advice(juror, list(failed.values())))
    return stop


def _advice(juror: str, failed: list[Attempt]) -> str:
    ((reason, _),) = Counter(each.reason for each in failed).most_common(1)
    opening = f'None of the first {len(failed)} replies of "{juror}" holds a vote'
    if reason == TRUNCATED:
        keys = f"jurors.{juror}.max_tokens" + (" and probe.max_tokens" if failed[0].stage == PROBE else "")
        said = (
            f"{opening}: they were cut off at {max(each.cap for each in failed)} tokens. A model that reasons needs "
            f"thousands.\nRaise {keys}, and budget.ceiling if need be, {_AMEND}. The results will count as registered."
        )
    elif reason == PROMPT_CUT:
        said = f"{opening}: {reason}.\nRaise the context length on the server, and run again."
    else:
        said = (
            f"{opening}: {reason}.\n`voirdire export` shows them, in attempts.csv. Mend the server and run again. To "
            "change the juror's prompt, pattern or options, start afresh with `voirdire init NEW --like DIR`. "
            "If people have labelled rows here, add `--from` and the same table to keep their labels."
        )
    return f"{said} No vote was voided by this."
