"""A chat model over HTTP. One attempt is one request: nothing here retries or follows a redirect."""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial

import aiohttp

from voirdire.design.jurors import ChatJuror
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.plan.request import Request
from voirdire.services import service_of
from voirdire.services.body import body_of
from voirdire.services.reply import Delivery, Reply

MAX_REPLY_BYTES = 8 * 2**20
# Anything shorter is a placeholder, such as local servers take, and replacing it would damage replies.
_SHORTEST_KEY = 8
TIMED_OUT = "no whole reply within the timeout"


def open_session() -> aiohttp.ClientSession:
    # The deadline is set on each attempt as a whole, because a dripping reply never trips a read timeout.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, connect=10),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def _key(juror: ChatJuror) -> str:
    return os.environ.get(juror.key_variable or "", "").strip()


def api_key(name: str, juror: ChatJuror) -> str | None:
    if not juror.key_variable:
        return None
    if not (key := _key(juror)):
        raise BadInput(f'"{name}" needs a key: set the environment variable {juror.key_variable}, and run again.')
    if not re.fullmatch(r"[ -~]+", key):
        raise BadInput(f"{juror.key_variable} holds a line break or another character that no key has.")
    return key


class ChatClient:
    """Posts requests to a chat juror's service."""

    def __init__(
        self, name: str, juror: ChatJuror, schema: Json, session: aiohttp.ClientSession, timeout: float
    ) -> None:
        self.juror, self.schema, self.session, self.timeout = juror, schema, session, timeout
        self.service = service_of(juror)
        self._url, self._headers = self.service.endpoint, self.service.headers(api_key(name, juror))
        self._redacted = redactor(juror)

    def envelope(self, cap: int, replicate: int) -> str:
        return self.service.envelope(cap, self.schema, replicate)

    async def ask(self, request: Request, body: bytes, attempt: str) -> Reply:
        reply = Reply()
        try:
            async with asyncio.timeout(self.timeout):
                cached = await self._post(body, reply)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL):
            return Reply(Delivery.UNSENT, reason=f"no connection to {self.juror.url}")
        except (TimeoutError, aiohttp.ClientError, OSError) as error:
            reply.delivery = Delivery.BROKEN
            reply.reason = TIMED_OUT if isinstance(error, TimeoutError) else f"broken reply ({type(error).__name__})"
            return reply
        self.service.interpret(reply, body_of(reply.raw or b""))
        if cached:
            reply.delivery = Delivery.BARRED
            reply.reason = "the reply came from a cache, which a preset must have enabled"
        return reply

    async def _post(self, body: bytes, reply: Reply) -> bool:
        async with self.session.post(self._url, data=body, headers=self._headers, allow_redirects=False) as response:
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


def redactor(juror: ChatJuror) -> Callable[[bytes], bytes]:
    """Takes the juror's key, as it is now, out of a reply. Some services echo it in an error."""
    key = _key(juror)
    return partial(_any_spelling(key).sub, b"[key redacted]") if len(key) >= _SHORTEST_KEY else lambda raw: raw


def _any_spelling(key: str) -> re.Pattern[bytes]:
    """The key as JSON may write it, with any of its characters escaped."""
    spellings = (rf"(?:\\*{re.escape(char)}|\\+u(?i:{ord(char):04x}))" for char in key[1:])
    return re.compile((re.escape(key[0]) + "".join(spellings)).encode())


def _seconds(retry_after: str | None) -> float | None:
    if retry_after:
        with suppress(ValueError):
            return max(0.0, float(retry_after))
        with suppress(ValueError, TypeError, OverflowError):
            return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return None
