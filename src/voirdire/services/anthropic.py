"""Anthropic's Messages API."""

from voirdire.exact import Json
from voirdire.services.reply import Delivery, Reply
from voirdire.services.service import Service

_VERSION = "2026-10-21"


class Anthropic(Service):
    """It has a dialect of its own, with the system prompt apart from the messages."""

    path = "/messages"
    standard_tier = "standard_only"

    def headers(self, key: str | None) -> dict[str, str]:
        return super().headers(key) | {"x-api-key": key or "", "anthropic-version": _VERSION}

    def request(self, cap: int, schema: Json, repeat_mark: str | None) -> Json:
        messages = [{"role": "user", "content": "{{user}}"}]
        body: Json = {"model": self.juror.model, "max_tokens": cap, "messages": messages, **self.juror.options}
        if self.has_system:
            body["system"] = "{{system}}"
        if repeat_mark:
            body["metadata"] = {"user_id": repeat_mark}
        if self.structured:
            enforced = {"format": {"type": "json_schema", "schema": schema}}
            body["output_config"] = body.get("output_config", {}) | enforced
        return body

    def delivery(self, status: int, said: str, reply: Reply) -> Delivery:
        # A rate limit says when to come back, and a spending limit does not.
        if status == 429 and reply.retry_after is None:
            return Delivery.BARRED
        return super().delivery(status, said, reply)
