"""The web server. Its handlers never wait between reading the record and writing it, so no two can interleave."""

import asyncio
from collections.abc import Callable, Mapping
from time import time

from aiohttp import web
from markupsafe import Markup

from voirdire.dispatch.interrupt import Halt, run_to_end
from voirdire.errors import BadInput, VoirdireError
from voirdire.plan.plan import Call
from voirdire.report.html import asset, policy, template
from voirdire.serve.assignments import Assignments
from voirdire.tasks.template import fill

_LONGEST_REASON = 5_000


class Pages:
    """The handlers of a juror's page."""

    def __init__(self, assignments: Assignments) -> None:
        self.assignments, self._script = assignments, asset("juror.js")
        self._template = template(asset("juror.html"))

    def _person(self, request: web.Request) -> str:
        if (person := self.assignments.person(request.match_info["token"])) is None:
            raise web.HTTPNotFound(text="This link is not a juror's. Ask for yours again.")
        return person

    async def show(self, request: web.Request) -> web.Response:
        person = self._person(request)
        return self._page(person, self.assignments.next_call(person))

    async def answer(self, request: web.Request) -> web.Response:
        try:
            form = {name: value for name, value in (await request.post()).items() if isinstance(value, str)}
        except (ValueError, LookupError):
            raise web.HTTPBadRequest(text="This is not the page's form.") from None
        person = self._person(request)
        call = self.assignments.next_call(person)
        # A ticket for another of their calls is a second click or an old tab, and the first answer stands.
        if call and form.get("ticket") == self.assignments.ticket(call):
            try:
                if not self.assignments.record(call, self._answer(form), _seconds_since(form.get("shown", ""))):
                    return self._page(person, call, form, "Please answer every question.", 400)
            except VoirdireError:
                return self._page(person, call, form, "Your answer could not be saved. Please send it again.", 503)
        elif all(form.get("ticket") != self.assignments.ticket(each) for each in self.assignments.queues[person]):
            return self._page(person, call, None, "That page was out of date, so its answer was not saved.", 409)
        # Relative, so that it holds behind a proxy too.
        raise web.HTTPSeeOther(request.match_info["token"])

    def _answer(self, form: Mapping[str, str]) -> bytes:
        return self.assignments.version.plan.task.typed_reply(form, form.get("reason", "")[:_LONGEST_REASON])

    def _page(
        self, person: str, call: Call | None, form: Mapping[str, str] | None = None, fault: str = "", status: int = 200
    ) -> web.Response:
        design, known = self.assignments.design, call.values() if call else {}
        total, shape = len(self.assignments.queues[person]), self.assignments.version.plan.task
        page = self._template.render(
            task=design.task,
            choices=shape.choices,
            shown={name: known[name] for name in ("source", *shape.shown)} if call else None,
            preamble=fill(design.conditions[call.condition].preamble, known) if call else "",
            filled=lambda text: fill(text, known),
            ticket=self.assignments.ticket(call) if call else "",
            now=round(time() * 1000),
            done=total - len(self.assignments.owed(person)),
            total=total,
            form=form or {},
            fault=fault,
            longest_reason=_LONGEST_REASON,
            style=Markup(asset("paper.css")),
            script=Markup(self._script),
        )
        headers = {
            "Content-Security-Policy": f"{policy(self._script)}; form-action 'self'; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
        }
        return web.Response(text=page, content_type="text/html", status=status, headers=headers)


def _seconds_since(milliseconds: str) -> float | None:
    known = milliseconds.isascii() and milliseconds.isdigit() and len(milliseconds) < 16
    return round(max(0, time() - int(milliseconds) / 1000), 3) if known else None


def serve(assignments: Assignments, host: str, port: int, announce: Callable[[dict[str, str]], None]) -> None:
    """Serves until Ctrl-C. `announce` is given each person's link."""
    halt = Halt()

    async def until_halted() -> None:
        pages, app = Pages(assignments), web.Application()
        app.add_routes([web.get("/juror/{token}", pages.show), web.post("/juror/{token}", pages.answer)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            await runner.cleanup()
            raise BadInput(f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port.") from None
        root = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        announce({name: f"{root}/juror/{token}" for name, token in assignments.tokens.items()})
        while not halt.error:
            await asyncio.sleep(0.1)
        await runner.cleanup()

    run_to_end(until_halted(), halt)
