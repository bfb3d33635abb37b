"""What the tests share: small experiments, the shared data, and a billing mock on loopback."""

import asyncio
import csv
import json
import os
import re
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pytest
from aiohttp import web

import voirdire
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.materials.build import build_items

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
TEXTS = SHARED / "data" / "texts"
PRICE = "price = { input = 2.50, output = 10.00 }"
BETTER = '[findings.better]\ntest = "sign-flip"\narm = "main"\n'


def needs(present, what):
    """Skips for want of something, except in CI, which has everything."""
    if not present:
        (pytest.fail if os.environ.get("VOIRDIRE_SKIP_NOTHING") else pytest.skip)(f"needs {what}")


def shared(*path):
    needs(SHARED.is_dir(), "the folder ../shared")
    return SHARED.joinpath(*path)


def write_table(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def pairs(count, **more):
    return [
        {
            "id": f"r{n}",
            "source": f"Quelle Nummer {n}.",
            "text": f"GOOD passage <{n}>.",
            "rival": f"POOR passage <{n}>.",
        }
        | {name: value(n) for name, value in more.items()}
        for n in range(count)
    ]


def simulated(name="sim", **behaviour):
    return f'[jurors.{name}]\nprovider = "simulated"\n' + "".join(
        f"{k} = {json.dumps(v)}\n" for k, v in behaviour.items()
    )


def make(folder, jurors=None, rest=BETTER, rows=12, task="", arm="", top="", ceiling="2.00"):
    """The smallest design, with parts of it replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "pairs.csv", pairs(rows) if isinstance(rows, int) else rows)
    (folder / "design.toml").write_text(
        f'format = 1\ntitle = "A test"\n{top}\n[task]\nquestion = "Which is more accurate?"\n{task}\n'
        f"{simulated(accuracy=1) if jurors is None else jurors}\n"
        f'[arms.main]\npairs = "pairs.csv"\n{arm}\n{rest}\n[budget]\nceiling = {ceiling}\n',
        "utf-8",
    )
    return folder


def change(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "voirdire", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def prompt_of(body):
    return body["messages"][-1]["content"]


def right_choice(body):
    prompt = prompt_of(body)
    return "A" if prompt.find("GOOD") < prompt.find("POOR") else "B"


def completion(content, finish="stop", tokens=(200, 50), **usage):
    return {
        "model": "served-model",
        "choices": [{"message": {"content": content}, "finish_reason": finish}],
        "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], **usage},
    }


def row_of(body):
    return int(re.search(r"<(\d+)>", prompt_of(body))[1])


def batch_output(folder, reply):
    """Writes the output of the batches that are out, as a service with this `reply` would, and returns its path."""
    lines = []
    for name in voirdire.Experiment(folder).write_batch()["files"]:
        for request in map(json.loads, (folder / name).read_text("utf-8").splitlines()):
            answer = reply(request["body"])
            status, body = answer[:2] if isinstance(answer, tuple) else (200, answer)
            lines.append({"custom_id": request["custom_id"], "response": {"status_code": status, "body": body}})
    (folder / "output.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    return folder / "output.jsonl"


def discerning(body, **options):
    return completion(json.dumps({"preference": right_choice(body), "reason": "It is good."}), **options)


class Service:
    """A mock chat service. `reply` takes a request's body and returns a body, or (status, body[, headers]).

    It bills $0.001, the price of its usual reply, for each request that it does not refuse.
    """

    def __init__(self, routes=(), tls=None):
        self._tls = tls
        self.reply, self.delay, self.gets = discerning, 0, {}
        self.requests, self.headers, self.paths = [], [], []
        self.billed, self.in_flight, self.most_in_flight = Decimal(0), 0, 0
        self._loop = asyncio.new_event_loop()
        app = web.Application()
        app.add_routes(routes)
        app.add_routes([web.post("/{path:.*}", self._post), web.get("/{path:.*}", self._get)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        self.port = self._runner.addresses[0][1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"

    async def _listen(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()

    def juror(self, name="mine", provider="openai-compatible", more=PRICE, table="jurors", max_tokens=200):
        return (
            f'[{table}.{name}]\nprovider = "{provider}"\nbase_url = "{self.url}"\nmodel = "model-{name}"\n'
            f"max_tokens = {max_tokens}\n{more}\n"
        )

    async def _get(self, request):
        answer = self.gets.get(request.path)
        return web.json_response(answer() if answer else {}, status=200 if answer else 404)

    async def _post(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        self.paths.append(request.path)
        reply = self.reply(body)
        if callable(reply):
            self.billed += Decimal("0.001")
            return await reply(request)
        status, payload, *headers = reply if isinstance(reply, tuple) else (200, reply)
        self.billed += Decimal("0.001") if status in (200, 408, 500, 502, 504) else 0
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
        finally:
            self.in_flight -= 1
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return web.Response(body=raw, status=status, headers=headers[0] if headers else None)

    def close(self):
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()


def answers(count, is_right=lambda n: n % 10 < 7):
    """A chatbot's answers, model-written, with a label for each."""
    return [
        {
            "Question": f"When does shop <{n}> open, and what does it sell?",
            "Answer": (
                f"Shop {n} is run by the baker in the old town, and it opens at {8 if is_right(n) else 11} in the "
                f"morning. It does not open on Sundays. It usually sells {n + 3} kinds of bread, which is a big choice."
            ),
            "Reference": f"It opens at 8 and sells {n + 3} kinds of bread.",
            "Topic": ["hours", "stock"][n % 2],
            "Human": "pass" if is_right(n) else "fail",
        }
        for n in range(count)
    ]


def make_single(folder, jurors=None, rest="", rows=12, task="", arm="", **more):
    return make(folder, jurors, rest, rows, f'kind = "single"\n{task}', arm, **more)


def items_of(folder, arm="compare"):
    files = Files(folder)
    return [item for item in build_items(load_design(files), files)[0] if item.arm == arm]
