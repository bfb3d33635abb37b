"""The web server for people, and what it tells the organiser."""

from collections.abc import Callable

from aiohttp import web

from voirdire.dispatch.interrupt import Halt, run_to_end
from voirdire.dispatch.status import people_status
from voirdire.errors import BadInput
from voirdire.report.status import progress_of
from voirdire.serve.assignments import Assignments
from voirdire.serve.free_stages import FreeStages
from voirdire.serve.links import moved_from
from voirdire.serve.pages import Pages


def serve(
    assignments: Assignments,
    host: str,
    port: int,
    announce: Callable[[dict[str, str]], None],
    tell: Callable[[str], None],
) -> None:
    """Serves until Ctrl-C. `announce` is given each person's link, and `tell` whatever the organiser should know."""
    halt = Halt()

    def tell_progress(*people: str) -> None:
        progress = people_status(assignments.plan, assignments.history)
        for name in people:
            tell(progress_of(name, progress[name]))

    async def until_halted() -> None:
        runner = web.AppRunner(_app(Pages(assignments, tell_progress)), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            root = await _listen(runner, host, port)
            announce({name: f"{root}/juror/{token}" for name, token in assignments.tokens.items()})
            if before := moved_from(assignments.folder, root):
                tell(
                    f"The page was last served at {before}, and links to that no longer work. Send the new links, or "
                    "serve again with the old --host and --port."
                )
            tell_progress(*assignments.queues)
            await FreeStages(assignments, halt, tell).keep_open()
        finally:
            await runner.cleanup()

    run_to_end(until_halted(), halt)


def _app(pages: Pages) -> web.Application:
    app = web.Application()
    app.add_routes(
        [
            web.get("/juror/{token}", pages.show),
            web.post("/juror/{token}", pages.answer),
            web.get("/juror/{token}/", pages.without_slash),
            web.route("*", "/{rest:.*}", pages.not_found),
        ]
    )
    return app


async def _listen(runner: web.AppRunner, host: str, port: int) -> str:
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise BadInput(f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port.") from None
    return f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
