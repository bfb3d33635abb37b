"""People's links, what each is asked next, and how an answer enters the record."""

import hashlib
import hmac
import json
import os
import secrets
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from voirdire.design.model import REPEATS
from voirdire.dispatch.attempts import voting_terms
from voirdire.dispatch.schedule import Schedule
from voirdire.errors import BadInput
from voirdire.materials.draw import Thing, seeded
from voirdire.materials.item import ItemKey
from voirdire.plan.plan import Call
from voirdire.plan.request import PLAIN_ENVELOPE, request_body
from voirdire.record.events import ANSWERED, FAILED, Issued, Registered, Settled
from voirdire.record.history import History
from voirdire.record.registration import latest
from voirdire.services.reply import Reply

# Kept out of the record, which is meant to be shared.
TOKENS_FILE = ".voirdire-links.json"


def _tokens(folder: Path, people: list[str]) -> dict[str, str]:
    path, partial = folder / TOKENS_FILE, folder / f"{TOKENS_FILE}.partial"
    try:
        known = TypeAdapter(dict[str, str]).validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise BadInput(f"{path} is damaged. Delete it, and give everyone a new link. No answer is lost.") from None
    tokens = {name: known.get(name) or secrets.token_urlsafe(24) for name in people}
    with open(partial, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        json.dump(known | tokens, file)
    partial.replace(path)
    return tokens


class Assignments:
    """The calls that each person is to answer, in the order in which they meet them."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._load()
        if not self.tokens:
            raise BadInput('No juror is a person. Add one, as [jurors.NAME] with provider = "person".')

    def _load(self) -> None:
        self.version = latest(self.history)
        self.design, self.schedule = self.version.plan.design, Schedule(self.version.plan, self.history)
        people = [name for name, juror in self.design.jurors.items() if juror.provider == "person"]
        self.tokens = _tokens(self.history.record.path.parent, people)
        self.queues = {name: self._queue(name) for name in people}

    def _queue(self, person: str) -> list[Call]:
        """Every unit in one order, and then again in the other, so that the two are as far apart as can be.

        An item's conditions come in separate rounds, for the same reason.
        """
        items: dict[ItemKey, dict[str, list[Call]]] = {}
        calls = [call for stage in self.version.plan.stages.values() for call in stage if call.juror == person]
        for call in (call for call in calls if call.stage != REPEATS):
            items.setdefault(call.item.key, {}).setdefault(call.condition, []).append(call)
        # The secret token is the seed, so that a reader of the design cannot work out what stands where.
        random = seeded(self.tokens[person])

        def shuffled(things: Collection[Thing]) -> list[Thing]:
            return random.sample(list(things), len(things))

        rounds = zip_longest(*(shuffled(units.values()) for units in shuffled(items.values())))
        units = [shuffled(unit) for each in rounds for unit in each if unit]
        return [call for turn in zip_longest(*units) for call in turn if call] + [
            call for call in calls if call.stage == REPEATS
        ]

    def person(self, token: str) -> str | None:
        """Whose link this is, under the version that is in force now."""
        if self.history.refresh().of_kind(Registered)[-1].seq != self.version.event.seq:
            self._load()
        return next(
            (name for name, own in self.tokens.items() if hmac.compare_digest(own.encode(), token.encode())), None
        )

    def owed(self, person: str) -> list[Call]:
        return [call for call in self.queues[person] if not self.history.closing(call.id)]

    def open_calls(self, person: str) -> list[Call]:
        """Those that are owed, and that no gate holds back."""
        owed = self.owed(person)
        open_stages = {stage for stage in {call.stage for call in owed} if self.schedule.may_enter(stage)}
        return [call for call in owed if call.stage in open_stages]

    def next_call(self, person: str) -> Call | None:
        return next(iter(self.open_calls(person)), None)

    def ticket(self, call: Call) -> str:
        """Names a call in the page, without telling anything about it."""
        return hmac.new(self.tokens[call.juror].encode(), call.id.encode(), hashlib.sha256).hexdigest()[:32]

    def record(self, call: Call, raw: bytes, seconds: float | None) -> bool:
        """Issues and settles in one commit, so that nothing can be lost between the two. False if it is no answer."""
        terms, attempt = voting_terms(self.version.plan), self.history.next_attempt(call.id)
        issued = terms.issued(call, attempt, False, PLAIN_ENVELOPE, request_body(PLAIN_ENVELOPE, call))
        settled = terms.settled(call, attempt, Decimal(0), 0, Reply(raw=raw, provider="person"))
        if settled.state != ANSWERED:
            return False
        self.history.add(issued, replace(settled, seconds=seconds), blobs=[PLAIN_ENVELOPE.encode(), raw])
        return True

    def close(self, calls: Collection[Call]) -> None:
        """Makes them void, for good."""
        terms, events = voting_terms(self.version.plan), list[Issued | Settled]()
        for call in calls:
            attempt = self.history.next_attempt(call.id)
            events.append(terms.issued(call, attempt, False, PLAIN_ENVELOPE, request_body(PLAIN_ENVELOPE, call)))
            events.append(
                Settled(
                    attempt=attempt,
                    state=FAILED,
                    usd=Decimal(0),
                    basis="worst",
                    final=True,
                    reason="closed without an answer",
                )
            )
        if events:
            self.history.add(*events, blobs=[PLAIN_ENVELOPE.encode()])
