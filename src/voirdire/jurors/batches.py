"""The batch services of OpenAI and Anthropic. Nothing here retries, so nothing can be bought twice unseen."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

import aiohttp

from voirdire.design.jurors import ChatJuror
from voirdire.exact import Json
from voirdire.jurors.connection import NEVER_SENT, route_to, unsent
from voirdire.jurors.credentials import headers_for, redactor
from voirdire.serial import canonical
from voirdire.services import service_of
from voirdire.services.body import body_of
from voirdire.services.reply import Delivery, Reply
from voirdire.untrusted import dig, printable

_TIMEOUT = aiohttp.ClientTimeout(total=3600, connect=10, sock_read=300)
_CLOCKS_MAY_DIFFER = timedelta(hours=24)


class ServiceFault(Exception):
    """A request about a batch went wrong."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply

    @property
    def had_no_effect(self) -> bool:
        status = self.reply.status or 0
        return self.reply.delivery is Delivery.UNSENT or (300 <= status < 500 and status not in (408, 409))


class Submission(NamedTuple):
    """What tells one of our batches from others on the same account."""

    mark: str
    requests: int
    time: datetime


class Ended(NamedTuple):
    lines: list[bytes]
    refusal: str | None = None
    """Why the service ran none of it."""


class BatchService(ABC):
    """One juror's batches."""

    def __init__(self, name: str, juror: ChatJuror, session: aiohttp.ClientSession) -> None:
        self.juror, self._session, self._route = juror, session, route_to(juror.url)
        self._headers, self._redacted = headers_for(name, juror), redactor(juror)

    @abstractmethod
    async def prepare(self, requests: Mapping[str, bytes], mark: str) -> bytes:
        """The body with which to `create` a batch of these requests, by custom_id. So far nothing is bought."""

    @abstractmethod
    async def create(self, body: bytes) -> str:
        """Returns the service's id for it."""

    @abstractmethod
    async def candidates(self, submission: Submission) -> list[str]:
        """The batches that may be this one. Only their lines can prove it."""

    @abstractmethod
    async def ended(self, batch: str) -> Ended | None:
        """None while it runs."""

    async def _ask(self, path: str, data: bytes | aiohttp.FormData | None = None) -> bytes:
        is_form = isinstance(data, aiohttp.FormData)
        headers = {name: value for name, value in self._headers.items() if not (is_form and name == "Content-Type")}
        method, url = "GET" if data is None else "POST", self.juror.url + path
        try:
            async with self._session.request(
                method, url, data=data, headers=headers, timeout=_TIMEOUT, **self._route
            ) as response:
                status, raw = response.status, await response.read()
        except NEVER_SENT as error:
            raise ServiceFault(unsent(error, self.juror.url, self._route)) from None
        except (TimeoutError, aiohttp.ClientError, OSError) as error:
            raise ServiceFault(Reply(Delivery.BROKEN, reason=f"broken reply ({type(error).__name__})")) from None
        if not 200 <= status < 300:
            reply = Reply(raw=self._redacted(raw), status=status)
            raise ServiceFault(service_of(self.juror).interpret(reply, body_of(reply.raw or b"")))
        return raw

    async def _made(self, path: str, data: bytes | aiohttp.FormData) -> str:
        if not (made := printable(body_of(await self._ask(path, data)).get("id"))):
            raise ServiceFault(Reply(Delivery.BROKEN, reason="its reply has no id"))
        return made

    async def _described(self, path: str, key: str) -> Json:
        if key not in (body := body_of(await self._ask(path))):
            raise ServiceFault(Reply(Delivery.BROKEN, reason=f"its reply has no {key}"))
        return body

    async def _listed(self, path: str, cursor: str, since: datetime) -> AsyncIterator[Json]:
        """The account's batches, from the newest back to some time before `since`."""
        page = await self._described(f"{path}?limit=100", "data")
        while batches := page["data"]:
            for batch in batches:
                if _is_before(batch.get("created_at"), since - _CLOCKS_MAY_DIFFER):
                    return
                yield batch
            if not page.get("has_more"):
                return
            page = await self._described(f"{path}?limit=100&{cursor}={quote(batches[-1]['id'])}", "data")


def _is_before(created: object, time: datetime) -> bool:
    with suppress(ValueError, TypeError):
        return created < time.timestamp() if isinstance(created, int) else datetime.fromisoformat(str(created)) < time
    return False


def request_line(custom_id: str, body: bytes) -> bytes:
    """A line of an OpenAI Batch file."""
    return b'{"custom_id":"%s","method":"POST","url":"/v1/chat/completions","body":%s}\n' % (custom_id.encode(), body)


class OpenAIBatches(BatchService):
    """A file is uploaded, which is free, and a batch is made from it, which carries our mark."""

    async def prepare(self, requests: Mapping[str, bytes], mark: str) -> bytes:
        form = aiohttp.FormData({"purpose": "batch"})
        lines = b"".join(request_line(*each) for each in requests.items())
        form.add_field("file", lines, filename=f"voirdire-{mark}.jsonl", content_type="application/jsonl")
        where = {"input_file_id": await self._made("/files", form), "endpoint": "/v1/chat/completions"}
        return canonical(where | {"completion_window": "24h", "metadata": {"voirdire": mark}})

    async def create(self, body: bytes) -> str:
        return await self._made("/batches", body)

    async def candidates(self, submission: Submission) -> list[str]:
        listed = self._listed("/batches", "after", submission.time)
        return [each["id"] async for each in listed if dig(each, "metadata", "voirdire") == submission.mark]

    async def ended(self, batch: str) -> Ended | None:
        state = await self._described(f"/batches/{quote(batch, safe='')}", "status")
        if state["status"] not in ("completed", "failed", "expired", "cancelled"):
            return None
        files = [state[each] for each in ("output_file_id", "error_file_id") if state.get(each)]
        contents = [await self._ask(f"/files/{quote(file, safe='')}/content") for file in files]
        lines = [line for content in contents for line in content.splitlines()]
        if state["status"] == "completed" or lines or dig(state, "request_counts", "completed"):
            return Ended(lines)
        why = printable(dig(state, "errors", "data", 0, "message")) or f"its status is {state['status']}"
        return Ended([], self._redacted(why.encode()).decode()[:300])


class AnthropicBatches(BatchService):
    """A batch is made in one request, and can carry no mark."""

    _PATH = "/messages/batches"

    async def prepare(self, requests: Mapping[str, bytes], mark: str) -> bytes:
        # Its custom_id takes no full stop.
        entries = (
            b'{"custom_id":"%s","params":%s}' % (name.replace(".", "_").encode(), body)
            for name, body in requests.items()
        )
        return b'{"requests":[%s]}' % b",".join(entries)

    async def create(self, body: bytes) -> str:
        return await self._made(self._PATH, body)

    async def candidates(self, submission: Submission) -> list[str]:
        listed = self._listed(self._PATH, "after_id", submission.time)
        return [each["id"] async for each in listed if sum(each["request_counts"].values()) == submission.requests]

    async def ended(self, batch: str) -> Ended | None:
        path = f"{self._PATH}/{quote(batch, safe='')}"
        if (await self._described(path, "processing_status"))["processing_status"] != "ended":
            return None
        # Its own `results_url` is not followed, so that the key goes nowhere else.
        return Ended((await self._ask(f"{path}/results")).splitlines())


BATCH_SERVICES: dict[str, type[BatchService]] = {"openai": OpenAIBatches, "anthropic": AnthropicBatches}
