"""Telling a service that is down from a call that fails of itself. Only the second may void a vote.

An attempt at which the service fails is excused, and its call stays owed. The call is blamed only once the record shows
that it failed while the service answered others. Where no other call is left to show that, a witness is sent: a request
that has been answered before or, if there is none, one from elsewhere in the plan.
"""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from voirdire.plan.cost import input_bytes
from voirdire.plan.request import Request
from voirdire.record.events import ANSWERED, FAILED, WITNESS, Blamed
from voirdire.record.history import MISSING_LINE, Attempt, History

Asked = TypeVar("Asked", bound=Request)

_WITNESS_MARK = "-w"
# A service that has failed a call and then answered it may fail any call twice by chance.
_MORE_IF_FLAKY = 3
_SCOUTS = 3


def is_witness(call_id: str) -> bool:
    return _WITNESS_MARK in call_id


def witnessed_call(call_id: str) -> str:
    """The id of the call that a witness repeats, or any other id itself."""
    return call_id.partition(_WITNESS_MARK)[0]


def witness_for(juror: str, requests: Iterable[Asked], history: History) -> Asked | None:
    """The juror's shortest request that was answered, under a new id."""
    closed = ((each, history.closing(each.id)) for each in requests if each.juror == juror)
    answered = [each for each, attempt in closed if attempt and attempt.state == ANSWERED]
    if not answered:
        return None
    shortest = min(answered, key=input_bytes)
    return shortest.again(f"{shortest.id}{_WITNESS_MARK}{len(history.attempts)}")


def scouts_for(juror: str, requests: Iterable[Asked], history: History) -> list[Asked]:
    """Witnesses for a juror that has answered no call: one that it has answered as a witness, or a few untried ones."""
    own = {each.id: each for each in requests if each.juror == juror and not each.replicate}
    sent = [each for each in history.attempts.values() if each.purpose == WITNESS and witnessed_call(each.call) in own]
    answered = [witnessed_call(each.call) for each in sent if each.state == ANSWERED]
    untried = sorted(own.keys() - history.by_call.keys() - {witnessed_call(each.call) for each in sent})
    return [
        own[name].again(f"{name}{_WITNESS_MARK}{len(history.attempts)}") for name in answered[:1] or untried[:_SCOUTS]
    ]


def service_failures(call_id: str, history: History) -> list[Attempt]:
    return [attempt for attempt in history.tried(call_id) if attempt.service_failed]


def was_refused(attempt: Attempt) -> bool:
    """The service said that it will not take this request."""
    return attempt.service_failed and attempt.basis == "refused"


def most_to_settle(calls: Sequence[Asked], peers: Sequence[Asked], history: History, retries: int) -> list[Asked]:
    """All that may be sent before each of these calls that is in doubt is answered or blamed."""
    doubted = [
        call for call in calls if len(failed := service_failures(call.id, history)) > 1 or any(map(was_refused, failed))
    ]
    requests = []
    for juror in {call.juror for call in doubted}:
        own, witness = [call for call in doubted if call.juror == juror], witness_for(juror, peers, history)
        # A witness opens each round, and another follows each call.
        one_round = [*own, *[witness or own[0]] * (len(own) + 1)]
        requests += one_round * (retries + 2 + (_MORE_IF_FLAKY if _Evidence(juror, history).flaky else 0))
    return requests


def blame(calls: Iterable[str], history: History, retries: int) -> list[str]:
    """Voids each of these calls that is shown to fail of itself, and returns their ids."""
    suspects = [
        last for call in dict.fromkeys(calls) if (last := history.tried(call)[-1]).service_failed and last.excused
    ]
    guilty = []
    for juror in dict.fromkeys(each.juror for each in suspects):
        evidence = _Evidence(juror, history)
        guilty += [each for each in suspects if each.juror == juror and evidence.convicts(each, retries)]
    if guilty:
        history.add(Blamed(attempts=[each.id for each in guilty]))
    return [each.call for each in guilty]


class _Evidence:
    """What one juror's attempts show of its service."""

    def __init__(self, juror: str, history: History) -> None:
        self.history = history
        attempts = [each for each in history.sent if each.juror == juror and each.state in (ANSWERED, FAILED)]
        last_heard = {each.hold: place for place, each in enumerate(attempts) if each.was_heard}
        self.followed = {each.id for place, each in enumerate(attempts) if place < last_heard.get(each.hold, 0)}
        """The attempts after which the service answered, in the same run."""
        self.flaky = any(
            each.was_heard and not all(map(was_refused, service_failures(each.call, history))) for each in attempts
        )
        batches_heard = {each.batch for each in attempts if each.batch and each.was_heard}
        self.relenting = {
            each.batch for each in attempts if each.was_heard and any(map(was_refused, history.tried(each.call)))
        }
        """The batches that answered a call which had been refused, as when credit runs out and is topped up."""
        self.alone = {each.id for each in attempts if each.batch in batches_heard}
        """The attempts beside which the service answered: in their batch, or just before and just after."""
        sent = [each for each in attempts if not each.batch and not was_refused(each)]
        for before, attempt, after in zip(sent, sent[1:], sent[2:], strict=False):
            if before.was_heard and after.was_heard and before.hold == after.hold:
                self.alone.add(attempt.id)

    def convicts(self, last: Attempt, retries: int) -> bool:
        if last.purpose == WITNESS or last.reason == MISSING_LINE:
            return False
        failures = service_failures(last.call, self.history)
        if was_refused(last):
            # A spent key refuses all that follows, and a passing fault does not pick the same call twice.
            if last.batch:
                return last.id in self.alone and len(failures) > 1 and last.batch not in self.relenting
            return last.id in self.followed and sum(each.hold == last.hold for each in failures) > 1
        if last.id not in self.alone or len(failures) + self.history.failures(last.call) <= retries:
            return False
        return not self.flaky or sum(each.id in self.alone for each in failures) > retries + _MORE_IF_FLAKY
