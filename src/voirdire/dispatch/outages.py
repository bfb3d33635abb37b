"""Telling a service that is down from calls that fail of themselves. Only the second kind may void votes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from voirdire.dispatch.attempts import Sent
from voirdire.jurors.chat import TIMED_OUT
from voirdire.plan.request import Request
from voirdire.record.events import ANSWERED, Outage
from voirdire.record.history import History
from voirdire.services.reply import Delivery, Reply

Broken = list[tuple[str, Reply]]
"""One call's attempts that brought no reply, by id."""

# So many calls in a row, given up without any reply, stop the run. One that timed out counts as several.
_OUTAGE, _TIMEOUT_WEIGHT = 8, 3
# At a stage's end no later call can clear the service, so more than one item's two orders is enough.
_SUSPICIOUS = 3
# A call that fails in yet another outage, with a juror that has answered, is itself at fault.
_MOST_EXCUSES = 2


class Outages:
    def __init__(self, history: History) -> None:
        self.history = history
        self._heard = {attempt.juror for attempt in history.attempts.values() if attempt.state == ANSWERED}
        self._streaks: defaultdict[str, list[Broken]] = defaultdict(list)

    def _excuses(self, call: Request) -> int:
        return sum(attempt.excused and attempt.final for attempt in self.history.tried(call.id))

    def interleaved(self, calls: Sequence[Sent]) -> list[Sent]:
        """Fresh calls go between those that an outage hit, to show whether the service is up."""
        hit, fresh = [c for c in calls if self._excuses(c)], [c for c in calls if not self._excuses(c)]
        return [call for pair in zip_longest(hit, fresh) for call in pair if call]

    def replied(self, juror: str) -> None:
        self._heard.add(juror)
        self._streaks.pop(juror, None)

    def given_up(self, call: Request, broken: Broken) -> bool:
        """Whether the juror now counts as down."""
        own_fault = broken[-1][1].delivery is Delivery.REJECTED or self._excuses(call) >= _MOST_EXCUSES
        if own_fault and call.juror in self._heard:
            return False
        self._streaks[call.juror].append(broken)
        weights = (_TIMEOUT_WEIGHT if each[-1][1].reason == TIMED_OUT else 1 for each in self._streaks[call.juror])
        return sum(weights) >= _OUTAGE

    def in_doubt(self, halted: bool) -> list[str]:
        """The jurors whose last calls all failed, once no more are sent."""
        streaks = self._streaks.items()
        return [juror for juror, streak in streaks if halted or juror not in self._heard or len(streak) >= _SUSPICIOUS]

    def excuse(self, juror: str) -> tuple[Outage, Reply]:
        """The event that excuses the juror's last failures, and the last of their replies."""
        attempts = [each for broken in self._streaks.pop(juror) for each in broken]
        return Outage(juror=juror, attempts=[attempt for attempt, _ in attempts]), attempts[-1][1]
