"""A chat model over HTTP. One attempt is one request: nothing here retries or follows a redirect."""

import asyncio
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache

import aiohttp

from voirdire.design.jurors import ChatJuror
from voirdire.exact import Json
from voirdire.jurors.connection import NEVER_SENT, route_to, unsent
from voirdire.jurors.credentials import headers_for, redactor
from voirdire.plan.request import Request
from voirdire.services import service_of
from voirdire.services.body import body_of
from voirdire.services.reply import Delivery, Reply

MAX_REPLY_BYTES = 8 * 2**20
TIMED_OUT = "no whole reply within the timeout"


class ChatClient:
    """Posts requests to a chat juror's service."""

    def __init__(
        self, name: str, juror: ChatJuror, schema: Json, session: aiohttp.ClientSession, timeout: float
    ) -> None:
        self.juror, self.schema, self.session, self.timeout = juror, schema, session, timeout
        self.service = service_of(juror)
        self._url, self._headers = self.service.endpoint, headers_for(name, juror)
        self._redacted, self._route = redactor(juror), route_to(juror.url)
        self._envelope, self._takes_a_mark = cache(lambda cap, mark: self.service.envelope(cap, schema, mark)), True

    def envelope(self, cap: int, replicate: int) -> str:
        return self._envelope(cap, replicate) if self._takes_a_mark else self._envelope(cap, 0) + " " * replicate

    async def ask(self, request: Request, body: bytes, attempt: str) -> Reply:
        reply = Reply()
        try:
            async with asyncio.timeout(self.timeout):
                cached = await self._post(body, reply)
        except NEVER_SENT as error:
            return unsent(error, self.juror.url, self._route)
        except (TimeoutError, aiohttp.ClientError, OSError) as error:
            reply.delivery = Delivery.BROKEN
            reply.reason = TIMED_OUT if isinstance(error, TimeoutError) else f"broken reply ({type(error).__name__})"
            return reply
        self.service.interpret(reply, body_of(reply.raw or b""))
        refuses_a_field = reply.status == 422 or (
            reply.status == 400 and re.search(r"['\"`]user\\?['\"`]", reply.reason or "")
        )
        if refuses_a_field and request.replicate and not body.endswith(b" "):
            # Mistral refuses the field that marks a repeat. From now on, trailing spaces do that.
            self._takes_a_mark, reply.delivery = False, Delivery.BUSY
        if cached:
            reply.delivery = Delivery.BARRED
            reply.reason = "the reply came from a cache, which a preset must have enabled"
        return reply

    async def _post(self, body: bytes, reply: Reply) -> bool:
        async with self.session.post(self._url, data=body, headers=self._headers, **self._route) as response:
            reply.status = response.status
            generation = response.headers.get("X-Generation-Id", "").encode(errors="replace")
            reply.generation = self._redacted(generation).decode() or None
            reply.retry_after = _seconds(response.headers.get("Retry-After"))
            received = bytearray()
            async for chunk in response.content.iter_any():
                received += chunk
                if len(received) > MAX_REPLY_BYTES:
                    raise aiohttp.ClientPayloadError
            reply.raw = self._redacted(bytes(received))
            reply.redacted = reply.raw != received or None
            return response.headers.get("X-OpenRouter-Cache-Status", "").upper() == "HIT"


def _seconds(retry_after: str | None) -> float | None:
    if retry_after:
        with suppress(ValueError):
            return max(0.0, float(retry_after))
        with suppress(ValueError, TypeError, OverflowError):
            return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return None
