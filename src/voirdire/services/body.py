"""Reading a service's JSON body. Gateways relay one another's shapes, so every shape is read from any service."""

import json
import re
from decimal import Decimal
from math import ceil
from typing import NamedTuple

from voirdire.exact import Json, round_up
from voirdire.services.reasoning import without_reasoning
from voirdire.tasks.replies import Void
from voirdire.untrusted import dig, printable

TRUNCATED = "truncated"
_FINISHED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")
_CUT_OFF = ("length", "max_tokens", "model_context_window_exceeded")
_ABORTED = ("error", "content_filter", "refusal", "schema_enforcement_failed", "insufficient_system_resource")
_ALTERING_STEPS = ("context_compression", "response_healing", "server_tools")
_ANTHROPIC_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
_FINEST_MONEY = Decimal("1e-12")
_LONGEST_EXPONENT = 15


def _decimal(written: str) -> Decimal | None:
    exponent = written.lower().partition("e")[2].lstrip("+-")
    return Decimal(written) if len(exponent) <= _LONGEST_EXPONENT else None


_DECODER = json.JSONDecoder(parse_float=_decimal)


def body_of(raw: bytes, batch: bool = False) -> Json:
    """A service's JSON body, which is empty if it is not an object."""
    try:
        body = _DECODER.decode(raw.decode(json.detect_encoding(raw), "surrogatepass"))
        if batch and "result" in body:
            body = body["result"]["message" if body["result"]["type"] == "succeeded" else "error"]
        elif batch:
            body = body["response"]["body"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def status_in_line(line: Json) -> int | None:
    """The HTTP status that a line of a batch stands for, if its request was run."""
    if dig(line, "result", "type") == "errored":
        return _ANTHROPIC_STATUSES.get(str(dig(line, "result", "error", "error", "type")), 500)
    status = 200 if dig(line, "result", "type") == "succeeded" else dig(line, "response", "status_code")
    return status if isinstance(status, int) else None


def finish_reason(body: Json) -> str | None:
    reason = body.get("stop_reason") or dig(body, "choices", 0, "finish_reason")
    return reason if isinstance(reason, str) else None


def content_of(body: Json, strict: bool = True) -> str:
    """The answer that a chat model wrote. Format 1 was not `strict`, and its votes stay as they were read."""
    if not body:
        raise Void("the body is not a JSON object")
    if body.get("error") or dig(body, "choices", 0, "error"):
        raise Void("the service reported an error")
    if (finish := finish_reason(body)) in _CUT_OFF:
        raise Void(TRUNCATED)
    if finish in _ABORTED or dig(body, "choices", 0, "message", "refusal"):
        raise Void(f"stopped by {finish}" if finish in _ABORTED else "stopped by refusal")
    if strict and (finish or "").lower() not in _FINISHED:
        raise Void(f"stopped by {printable(finish[:60])}" if finish else "the reply does not say that it finished")
    content = dig(body, "choices", 0, "message", "content") if "choices" in body else body.get("content")
    if isinstance(content, list):
        content = "".join(str(dig(part, "text")) for part in content if dig(part, "type") == "text")
    if not isinstance(content, str):
        return ""
    return without_reasoning(content) if strict else content


def _routed(body: Json, *path: str) -> list[object]:
    found = dig(body, "openrouter_metadata", *path)
    return found if isinstance(found, list) else []


def selected_provider(body: Json) -> str | None:
    selected = (each for each in _routed(body, "endpoints", "available") if dig(each, "selected") is True)
    return printable(dig(next(selected, None), "provider"))


def alteration(body: Json) -> str | None:
    """The router's step, if any, after which the model saw another prompt than the record's, or gave another reply."""
    for step in _routed(body, "pipeline"):
        kind, name, action = dig(step, "type"), dig(step, "name"), dig(step, "data", "action")
        if kind in _ALTERING_STEPS or name == "web-search" or str(action).startswith("redact"):
            return printable(name) or "unnamed"
    return None


class Usage(NamedTuple):
    """What a service says that an attempt used and cost."""

    input_tokens: int | None
    output_tokens: int | None
    billed: Decimal | None
    cached_tokens: int
    cache_write_tokens: int


def usage_of(body: Json) -> Usage:
    usage = body.get("usage")
    read, written = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if read is None and (uncached := _count(usage, "input_tokens")) is not None:
        cached = (_count(usage, f"cache_{kind}_input_tokens") or 0 for kind in ("creation", "read"))
        read, written = uncached + sum(cached), _count(usage, "output_tokens")
    if read is not None and written is not None:
        # Some services leave thinking out of the completion count. It is never simply added, as others include it.
        reasoning = _count(usage, "completion_tokens_details", "reasoning_tokens") or 0
        written = max(written, reasoning, (_count(usage, "total_tokens") or 0) - read)
    billed = _money(usage, "cost")
    if billed is not None and dig(usage, "is_byok") is True:
        upstream = _money(usage, "cost_details", "upstream_inference_cost")
        billed = None if upstream is None else billed + upstream
    details = dig(usage, "prompt_tokens_details")
    hits = (
        _count(details, "cached_tokens"),
        _count(usage, "prompt_cache_hit_tokens"),
        _count(usage, "cache_read_input_tokens"),
    )
    writes = _count(details, "cache_write_tokens"), _count(usage, "cache_creation_input_tokens")
    return Usage(read, written, billed, _first_known(hits), _first_known(writes))


def _first_known(counts: tuple[int | None, ...]) -> int:
    return next((count for count in counts if count is not None), 0)


def _count(usage: object, *path: str) -> int | None:
    value = dig(usage, *path)
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        value = Decimal(value)
    return ceil(value) if type(value) in (int, Decimal) and 0 <= value < 10**12 else None


def _money(usage: object, *path: str) -> Decimal | None:
    value = dig(usage, *path)
    return round_up(Decimal(value), _FINEST_MONEY) if type(value) in (int, Decimal) and 0 <= value < 10**12 else None
