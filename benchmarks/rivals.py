"""The other parties to benchmarks/dispatch.py: `python rivals.py mock|bare|inspect ARGUMENTS`."""

import asyncio
import csv
import json
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

IN_FLIGHT = 64


def prompts(table: str, jurors: int) -> Iterator[str]:
    with Path(table).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            for a, b in ((row["text"], row["rival"]), (row["rival"], row["text"])):
                yield from [f"{row['source']}\n\nA: {a}\n\nB: {b}\n\nWhich is more accurate?"] * jurors


def mock(latency: str) -> None:
    """Prints its port. It prefers the passage marked GOOD nine times in ten."""
    import random

    from aiohttp import web

    async def chat(request: web.Request) -> web.Response:
        body = await request.read()
        await asyncio.sleep(float(latency))
        choice = "AB"[(body.find(b"GOOD") > body.find(b"POOR")) != (random.random() < 0.1)]
        message = {"role": "assistant", "content": json.dumps({"preference": choice, "reason": "It is closer."})}
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 20, "total_tokens": len(body) // 4 + 20}
        head = {"id": f"chat-{random.getrandbits(64)}", "object": "chat.completion", "created": 0, "model": "mock"}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return web.json_response(head | {"choices": choices, "usage": usage})

    async def serve() -> None:
        app = web.Application()
        app.router.add_post("/v1/chat/completions", chat)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        print(runner.addresses[0][1], flush=True)
        await asyncio.Event().wait()

    asyncio.run(serve())


def bare(url: str, table: str, jurors: str, database: str) -> None:
    """The least that is durable: each attempt is on the disk before it is sent, in a commit shared with others."""
    import aiohttp

    db = sqlite3.connect(database)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (call, reply)")
    waiting: list[asyncio.Future[None]] = []
    calls = enumerate(prompts(table, int(jurors)))

    def commit() -> None:
        db.commit()
        while waiting:
            waiting.pop().set_result(None)

    async def work(session: aiohttp.ClientSession) -> None:
        loop = asyncio.get_running_loop()
        for number, prompt in calls:
            db.execute("INSERT INTO log VALUES (?, NULL)", (number,))
            if not waiting:
                loop.call_soon(commit)
            waiting.append(committed := loop.create_future())
            await committed
            body = {"model": "mock", "max_tokens": 200, "messages": [{"role": "user", "content": prompt}]}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                db.execute("INSERT INTO log VALUES (?, ?)", (number, await response.read()))

    async def run() -> None:
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(work(session) for _ in range(IN_FLIGHT)))
        db.commit()

    asyncio.run(run())


def inspect(url: str, table: str, jurors: str, logs: str) -> None:
    import inspect_ai
    from inspect_ai.dataset import Sample

    task = inspect_ai.Task(dataset=[Sample(input=prompt) for prompt in prompts(table, int(jurors))])
    settings: dict[str, Any] = {"max_connections": IN_FLIGHT, "max_tokens": 200, "log_dir": logs, "display": "none"}
    (log,) = inspect_ai.eval(task, model="openai-api/mock/mock", model_base_url=url, **settings)
    assert log.status == "success", log.error


if __name__ == "__main__":
    {"mock": mock, "bare": bare, "inspect": inspect}[sys.argv[1]](*sys.argv[2:])
