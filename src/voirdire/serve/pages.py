"""The handlers of a juror's page. Each item has an address of its own, so that Back leads to what was answered."""

from collections.abc import Callable, Mapping
from time import time
from urllib.parse import urlencode

from aiohttp import web
from markupsafe import Markup

from voirdire.dispatch.status import people_status
from voirdire.errors import VoirdireError
from voirdire.plan.plan import Call
from voirdire.record.answers import read_answer, recorded_answer
from voirdire.report.html import asset, policy, template
from voirdire.serve.assignments import Assignments
from voirdire.serve.shown import shown_to_person
from voirdire.tasks.replies import Void

_LONGEST_REASON = 5_000
Form = Mapping[str, str]


class _NotSaved(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.status, self.why = status, why


class Pages:
    """Never waits between reading the record and writing it, so no two requests can interleave."""

    def __init__(self, assignments: Assignments, on_answer: Callable[[str], None]) -> None:
        self.assignments, self._on_answer = assignments, on_answer
        self._script, self._template = asset("juror.js"), template(asset("juror.html"))
        self._style = Markup(asset("paper.css") + asset("juror.css"))

    def _person(self, request: web.Request) -> str | None:
        self.assignments.refresh()
        return self.assignments.person(request.match_info["token"])

    async def not_found(self, request: web.Request) -> web.Response:
        return self._respond(404, person=None, shown=None)

    async def without_slash(self, request: web.Request) -> web.Response:
        if not (person := self._person(request)):
            return await self.not_found(request)
        raise web.HTTPSeeOther(f"../{self.assignments.tokens[person]}")

    async def show(self, request: web.Request) -> web.Response:
        if not (person := self._person(request)):
            return await self.not_found(request)
        ticket, saved = request.query.get("item", ""), request.query.get("saved", "")
        to_answer = self.assignments.open_calls(person)
        if to_answer and ticket not in to_answer and not self._saved(person, ticket):
            raise self._onward(person, saved)
        return self._page(person, ticket, just_saved=saved)

    async def answer(self, request: web.Request) -> web.Response:
        try:
            form = {name: value for name, value in (await request.post()).items() if isinstance(value, str)}
        except (ValueError, LookupError):
            raise web.HTTPBadRequest(text="This is not the page's form.") from None
        if not (person := self._person(request)):
            return await self.not_found(request)
        ticket = form.get("ticket", "")
        try:
            with self.assignments.up_to_date():
                if "finish" not in form:
                    self._save(person, ticket, form)
                elif not self.assignments.open_calls(person):
                    self.assignments.finish(person, "juror")
        except _NotSaved as fault:
            return self._page(person, ticket, form, fault.why, fault.status)
        except VoirdireError:
            return self._page(person, ticket, form, "Your answer could not be saved. Please send it again.", 503)
        if "finish" not in form:
            self._on_answer(person)
        raise self._onward(person, ticket)

    def _save(self, person: str, ticket: str, form: Form) -> None:
        assignments, plan = self.assignments, self.assignments.plan
        if not (call := assignments.queues[person].get(ticket)):
            raise _NotSaved(409, "That page was out of date, so its answer was not saved.")
        raw = plan.task.typed_reply(form, form.get("reason", "").replace("\r\n", "\n").strip()[:_LONGEST_REASON])
        try:
            given = read_answer(plan, call, raw)
        except Void:
            raise _NotSaved(400, "Not saved. Please answer every question.") from None
        seconds, saved = _seconds_since(form.get("shown", "")), recorded_answer(plan, call, assignments.history)
        if ticket in assignments.open_calls(person):
            assignments.record(call, raw, seconds, revisable=True)
        elif given == saved:
            return
        elif not saved:
            raise _NotSaved(409, "Not saved. That item has been closed.")
        elif ticket not in assignments.changeable(person):
            raise _NotSaved(409, "Not saved. This item was already answered, and can no longer be changed.")
        elif form.get("replaces") != self._revision(call):
            again = "Send again to replace that answer."
            raise _NotSaved(409, f"Not saved. This item was already answered, perhaps in another tab. {again}")
        else:
            assignments.revise(call, raw, seconds)

    def _revision(self, call: Call) -> str:
        """Tells one saved answer of a call from the next, and nothing more."""
        history = self.assignments.history
        attempt = history.closing(call.id)
        return str(1 + len(history.replaced_replies.get(attempt.id, []))) if attempt else ""

    def _saved(self, person: str, ticket: str) -> Form | None:
        plan, call = self.assignments.plan, self.assignments.queues[person].get(ticket)
        answer = recorded_answer(plan, call, self.assignments.history) if call else None
        return plan.task.form_of(answer, call.order) if call and answer else None

    def _onward(self, person: str, saved: str) -> web.HTTPSeeOther:
        query = {"item": next(iter(self.assignments.open_calls(person)), ""), "saved": saved}
        # Relative, so that it holds behind a proxy too.
        address = f"{self.assignments.tokens[person]}?{urlencode({key: at for key, at in query.items() if at})}"
        return web.HTTPSeeOther(address.removesuffix("?"), headers={"Cache-Control": "no-store"})

    def _page(
        self,
        person: str,
        ticket: str,
        sent: Form | None = None,
        fault: str = "",
        status: int = 200,
        just_saved: str = "",
    ) -> web.Response:
        assignments, plan = self.assignments, self.assignments.plan
        to_answer, changeable = assignments.open_calls(person), assignments.changeable(person)
        call, saved = to_answer.get(ticket) or changeable.get(ticket), self._saved(person, ticket)
        earlier = list(changeable)[: list(changeable).index(ticket)] if ticket in changeable else list(changeable)
        return self._respond(
            status,
            person=person,
            link=assignments.tokens[person],
            progress=people_status(plan, assignments.history)[person],
            task=plan.design.task,
            choices=plan.task.choices,
            comes_twice=not (plan.design.task.is_single or plan.design.persons[person].one_order),
            shown=shown_to_person(plan, call) if call else None,
            ticket=ticket,
            replaces=self._revision(call) if call else "",
            saved=saved,
            form=(sent or saved or {}) if call else {},
            fault=fault,
            last_saved=None if saved else self._saved(person, just_saved),
            back_to=just_saved if just_saved in changeable and not saved else next(reversed(earlier), ""),
            ends_a_part=bool(call and not saved and assignments.ends_a_part(call)),
            has_more=bool(to_answer),
            held_back=assignments.is_held_back(person),
            now=round(time() * 1000),
            longest_reason=_LONGEST_REASON,
        )

    def _respond(self, status: int, **values: object) -> web.Response:
        allowed = f"{policy(self._script)}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
        return web.Response(
            text=self._template.render(style=self._style, script=Markup(self._script), **values),
            content_type="text/html",
            status=status,
            headers={"Content-Security-Policy": allowed, "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"},
        )


def _seconds_since(milliseconds: str) -> float | None:
    known = milliseconds.isascii() and milliseconds.isdigit() and len(milliseconds) < 16
    return round(max(0, time() - int(milliseconds) / 1000), 3) if known else None
