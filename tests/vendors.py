"""Mocks on loopback that hold requests to the types in the vendors' own SDKs, and build their replies from them."""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

from aiohttp import web
from pydantic import TypeAdapter

from support import Service, right_choice

_adapter = cache(TypeAdapter)


def _whole(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: _whole(each) for key, each in value.items()}
    return [_whole(each) for each in value] if isinstance(value, list | Iterator) else value


def conforms(kind, body):
    """What a type drops or converts, it did not publish."""
    assert _whole(_adapter(kind).validate_python(body)) == body


def _enum_values(schema):
    return len(schema.get("enum", ())) + sum(map(_enum_values, schema.get("properties", {}).values()))


def check_request(provider, body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    if provider == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

        conforms(MessageCreateParamsNonStreaming, body)
    elif provider == "openrouter":
        from openrouter.components import ChatRequest

        kept = ChatRequest.model_validate(body).model_dump(mode="json", by_alias=True)
        assert {key: kept.get(key) for key in body} == body
    else:
        # Gemini, DeepSeek and compatible servers publish OpenAI's SDK as their client.
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

        conforms(CompletionCreateParamsNonStreaming, body)
    if provider == "openai":
        assert _enum_values(schema) <= 1000
    if provider == "gemini":
        from google.genai.types import Schema

        Schema.model_validate(schema)


def answer_to(provider, body, said=None):
    text = json.dumps(said or {"preference": right_choice(body), "reason": "It is good."})
    if provider == "anthropic":
        from anthropic.types import Message

        keys = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "stop_reason": "end_turn",
        }
        usage = {"input_tokens": 200, "output_tokens": 50}
        return Message.model_validate(keys | {"content": [{"type": "text", "text": text}], "usage": usage}).to_dict()
    from openai.types.chat import ChatCompletion

    keys = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": body["model"]}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": 200, "completion_tokens": 50, "total_tokens": 250}
    return ChatCompletion.model_validate(keys | {"choices": [choice], "usage": usage}).to_dict()


class BatchVendor(Service):
    """OpenAI's or Anthropic's batch service. It bills $0.0005 for each line that it answers, when the batch is made.

    `before` and `after` are awaited around each step, with its name, and may return a response of their own.
    """

    def __init__(self, provider):
        self.provider, self.files, self.batches, self.bought, self.faults = provider, {}, {}, [], []
        self.line, self.fails_validation = lambda body: None, False
        self.before = self.after = lambda step: asyncio.sleep(0)
        root = "/v1/batches" if provider == "openai" else "/v1/messages/batches"
        steps = [
            (web.post, "/v1/files", self._upload),
            (web.post, root, self._create),
            (web.get, root, self._list),
            (web.get, root + "/{id}", self._poll),
            (web.get, root + "/{id}/results", self._download),
            (web.get, "/v1/files/{id}/content", self._download),
        ]
        super().__init__([route(path, self._step(handler)) for route, path, handler in steps])
        self.reply = lambda body: answer_to(provider, body)

    def _step(self, handler):
        async def handle(request):
            sent = await request.post() if request.content_type == "multipart/form-data" else await request.read()
            name = handler.__name__[1:]
            if (own := await self.before(name)) is not None:
                return own
            try:
                assert request.headers.get("x-api-key") or request.headers["Authorization"]
                response = handler(request, sent)
            except Exception as fault:
                self.faults.append(fault)
                raise
            return response if (own := await self.after(name)) is None else own

        return handle

    def _upload(self, request, form):
        assert form["purpose"] == "batch" and form["file"].filename.endswith(".jsonl")
        self.files[name := f"file-{len(self.files)}"] = form["file"].file.read()
        return web.json_response({"id": name})

    def _create(self, request, sent):
        body = json.loads(sent)
        if self.provider == "openai":
            from openai.types import BatchCreateParams

            conforms(BatchCreateParams, body)
            lines = list(map(json.loads, self.files[body["input_file_id"]].splitlines()))
            assert {(each["method"], each["url"]) for each in lines} == {("POST", body["endpoint"])}
            requests = {each["custom_id"]: each["body"] for each in lines}
        else:
            from anthropic.types.messages import BatchCreateParams

            conforms(BatchCreateParams, body)
            requests = {each["custom_id"]: each["params"] for each in body["requests"]}
            assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each) for each in requests)
        return web.json_response(self._described(self.add(requests, body.get("metadata"))))

    def add(self, requests, metadata=None, ours=True):
        name, lines = f"batch_{len(self.batches)}", []
        for custom_id, body in () if self.fails_validation else reversed(requests.items()):
            check_request(self.provider, body)
            if (fault := self.line(body)) is None and ours:
                self.billed += Decimal("0.0005")
                self.bought.append(body)
            lines.append({"custom_id": custom_id} | self._result(body, fault))
        self.files[name] = "".join(json.dumps(line) + "\n" for line in lines).encode()
        self.batches[name] = {"size": len(requests), "metadata": metadata, "polls": 0}
        return name

    def _result(self, body, fault):
        """`fault` is a status, or "expired"."""
        if self.provider == "openai":
            if fault == "expired":
                return {"response": None, "error": {"code": "batch_expired", "message": "Not run in time."}}
            said = {"error": {"message": "No.", "type": "invalid_request_error"}} if fault else self.reply(body)
            return {"response": {"status_code": fault or 200, "body": said}, "error": None}
        from anthropic.types.messages import MessageBatchResult

        kind = {400: "invalid_request_error", 500: "api_error"}.get(fault)
        error = {"type": "errored", "error": {"type": "error", "error": {"type": kind, "message": "No."}}}
        result = error if kind else {"type": "expired"} if fault else {"type": "succeeded", "message": self.reply(body)}
        _adapter(MessageBatchResult).validate_python(result)
        return {"result": result}

    def _described(self, name):
        batch = self.batches[name]
        done = batch["polls"] > 1
        if self.provider == "openai":
            from openai.types import Batch

            keys = {"id": name, "object": "batch", "completion_window": "24h", "endpoint": "/v1/chat/completions"}
            keys |= {"created_at": int(time.time()), "input_file_id": "file-0", "metadata": batch["metadata"]}
            keys |= {"status": "completed", "output_file_id": name} if done else {"status": "in_progress"}
            if self.fails_validation:
                errors = {"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}]}
                keys |= {"status": "failed", "output_file_id": None, "errors": errors}
            return Batch.model_validate(keys).to_dict()
        from anthropic.types.messages import MessageBatch

        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        keys = {"id": name, "type": "message_batch", "created_at": datetime.now(UTC), "expires_at": datetime.now(UTC)}
        keys |= {"request_counts": counts | {"succeeded" if done else "processing": batch["size"]}}
        return MessageBatch.model_validate(keys | {"processing_status": "ended" if done else "in_progress"}).to_dict(
            mode="json"
        )

    def _list(self, request, sent):
        """One to a page, newest first."""
        names, after = (
            list(reversed(self.batches)),
            request.query.get("after" if self.provider == "openai" else "after_id"),
        )
        names = names[names.index(after) + 1 :] if after else names
        return web.json_response({"data": list(map(self._described, names[:1])), "has_more": len(names) > 1})

    def _poll(self, request, sent):
        self.batches[request.match_info["id"]]["polls"] += 1
        return web.json_response(self._described(request.match_info["id"]))

    def _download(self, request, sent):
        return web.Response(body=self.files[request.match_info["id"]])
