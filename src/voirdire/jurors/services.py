"""What each chat service wants to be sent, and what its replies and errors mean."""

import re
from decimal import Decimal

from voirdire.analysis.replies import dig, finish_reason, printable
from voirdire.design.jurors import ChatJuror
from voirdire.exact import Json, round_up
from voirdire.jurors.seat import Delivery, Reply

_ANTHROPIC_VERSION = "2026-10-21"
_BROKEN_FINISHES = ("error", "insufficient_system_resource")
_ALTERING_STEPS = ("context_compression", "response_healing", "server_tools")
_ALTERED = "the router altered the prompt or the reply"
_FINEST_MONEY = Decimal("1e-12")
# A grammar that allows any string lets a small model ramble until the cap cuts it off.
_LONGEST_REASON = 300
_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|credit_balance|spend_limit|spend limit|usage limits?|per ?day|daily", re.IGNORECASE
)
_ABOUT_THIS_CALL = re.compile(
    r"context[ _](length|size|window)|too long|too many tokens|maximum number of tokens|content_filter|"
    r"content_policy|moderation|flagged|refusal",
    re.IGNORECASE,
)


def endpoint(juror: ChatJuror) -> str:
    return juror.url + ("/messages" if juror.provider == "anthropic" else "/chat/completions")


def headers(juror: ChatJuror, key: str | None) -> dict[str, str]:
    sent = {"Content-Type": "application/json", "Cache-Control": "no-cache, no-store"}
    if juror.provider == "anthropic":
        return sent | {"x-api-key": key or "", "anthropic-version": _ANTHROPIC_VERSION}
    if juror.provider == "openrouter":
        sent |= {"X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"}
    return sent | ({"Authorization": f"Bearer {key}"} if key else {})


def request(juror: ChatJuror, cap: int, schema: Json, replicate: int) -> Json:
    has_system = juror.prompt is None or bool(juror.prompt.system)
    structured = juror.structured and juror.gives_scores
    user = {"role": "user", "content": "{{user}}"}
    # A repeat differs in a field that no model reads, so that a cache keyed on the body cannot answer it.
    again = f"replicate-{replicate}"
    if juror.provider == "anthropic":
        body: Json = {"model": juror.model, "max_tokens": cap, "messages": [user], **juror.options}
        body |= {"system": "{{system}}"} if has_system else {}
        body |= {"metadata": {"user_id": again}} if replicate else {}
        if structured:
            body["output_config"] = body.get("output_config", {}) | {
                "format": {"type": "json_schema", "schema": schema}
            }
        return body
    body = {"model": juror.model, "messages": [{"role": "system", "content": "{{system}}"}, user][not has_system :]}
    body[juror.cap_field or ("max_completion_tokens" if juror.provider == "openai" else "max_tokens")] = cap
    body |= {} if juror.temperature is None else {"temperature": juror.temperature}
    body |= {"response_format": _response_format(juror, schema)} if structured else {}
    body |= _routing(juror) if juror.provider == "openrouter" else {}
    return body | juror.options | ({"user": again} if replicate else {})


def _response_format(juror: ChatJuror, schema: Json) -> Json:
    if juror.provider == "deepseek":
        return {"type": "json_object"}
    if juror.provider == "openai-compatible" and "reason" in schema["properties"]:
        reason = {"type": "string", "maxLength": _LONGEST_REASON}
        schema = schema | {"properties": schema["properties"] | {"reason": reason}}
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}


def _routing(juror: ChatJuror) -> Json:
    assert juror.price
    ceiling = {"prompt": juror.price.input, "completion": juror.price.output, "request": juror.price.request}
    routing: Json = {"max_price": {part: float(price) for part, price in ceiling.items()}}
    routing["require_parameters"] = juror.require_parameters
    if juror.providers:
        routing |= {"only": juror.providers, "order": juror.providers, "allow_fallbacks": False}
    return {"provider": routing, "plugins": [{"id": "context-compression", "enabled": False}]}


def interpret(reply: Reply, body: Json, juror: ChatJuror) -> Reply:
    """Fills in a reply from its status and its parsed body."""
    _read_usage(reply, body.get("usage"))
    # Gateways report 0 for a model whose price they do not know.
    reply.billed = reply.billed if juror.provider == "openrouter" else reply.billed or None
    reply.provider = printable(body.get("provider")) or _selected_provider(body) or juror.provider
    reply.model, reply.finish = printable(body.get("model")), printable(finish_reason(body))
    error = body.get("error") or dig(body, "choices", 0, "error")
    if reply.status == 200 and not error:
        if not body or reply.finish in _BROKEN_FINISHES:
            reply.delivery = Delivery.BROKEN
            reply.reason = f"stopped by {reply.finish}" if body else "the body is not a JSON object"
        elif step := _alteration(body):
            reply.delivery, reply.reason = Delivery.BARRED, f"{_ALTERED} ({step})"
        return reply
    said = printable(dig(error, "message") or error) or (reply.raw or b"")[:2000].decode(errors="replace").strip()
    reply.reason = f"HTTP {reply.status}: {said[:300]}"
    inner = dig(error, "code") or dig(error, "http_status")
    status = (inner if type(inner) is int else 500) if reply.status == 200 else reply.status or 0
    final = dig(error, "availability", "retryable") is False
    reply.delivery = Delivery.BARRED if final else _delivery(status, reply, f"{said} {error}", juror)
    return reply


def _routed(body: Json, *path: str) -> list[object]:
    found = dig(body, "openrouter_metadata", *path)
    return found if isinstance(found, list) else []


def _selected_provider(body: Json) -> str | None:
    selected = (each for each in _routed(body, "endpoints", "available") if dig(each, "selected") is True)
    return printable(dig(next(selected, None), "provider"))


def _alteration(body: Json) -> str | None:
    """The router's step, if any, after which the model saw another prompt than the record's, or gave another reply."""
    for step in _routed(body, "pipeline"):
        kind, name, action = dig(step, "type"), dig(step, "name"), dig(step, "data", "action")
        if kind in _ALTERING_STEPS or name == "web-search" or str(action).startswith("redact"):
            return printable(name) or "unnamed"
    return None


def _delivery(status: int, reply: Reply, said: str, juror: ChatJuror) -> Delivery:
    if status == 429:
        spend_limit = juror.provider == "anthropic" and reply.retry_after is None
        return Delivery.BARRED if spend_limit or _OUT_OF_CREDIT.search(said) else Delivery.BUSY
    if status in (503, 529) or (status == 402 and "openrouter_in_flight_budget" in said):
        return Delivery.BUSY
    if status == 413 or (status in (400, 403, 422) and _ABOUT_THIS_CALL.search(said)):
        return Delivery.REJECTED
    return Delivery.BARRED if 300 <= status < 500 and status != 408 else Delivery.BROKEN


def mend(juror: ChatJuror, reply: Reply) -> str:
    """What a person should look at when a juror cannot be heard."""
    if (reply.reason or "").startswith(_ALTERED):
        return "Turn that off in the account's settings."
    routed = ", and that a provider meets its price and takes every field" if juror.provider == "openrouter" else ""
    schema = re.search(r"schema|response_format|output_config", reply.reason or "")
    mends = {
        400: "Set structured = false, and amend." if schema else "Check the juror's model and options.",
        401: f"Check the key in {juror.key_variable}."
        if juror.key_variable
        else "Name its key's variable in api_key_env.",
        402: "Add credit.",
        403: "Check the key's permissions and limits.",
        404: f"Check the address {endpoint(juror)} and the model's name{routed}.",
        429: "Wait or add credit, or lower the concurrency.",
    }
    return mends.get(reply.status or 0, "Check the server and the juror's settings.")


def _count(usage: object, *path: str) -> int | None:
    value = dig(usage, *path)
    return value if type(value) is int and 0 <= value < 10**12 else None


def _money(usage: object, *path: str) -> Decimal | None:
    value = dig(usage, *path)
    return round_up(Decimal(value), _FINEST_MONEY) if type(value) in (int, Decimal) and 0 <= value < 10**12 else None


def _read_usage(reply: Reply, usage: object) -> None:
    if (uncached := _count(usage, "input_tokens")) is not None and _count(usage, "prompt_tokens") is None:
        cached = (_count(usage, f"cache_{kind}_input_tokens") or 0 for kind in ("creation", "read"))
        reply.input_tokens, reply.output_tokens = uncached + sum(cached), _count(usage, "output_tokens")
    else:
        reply.input_tokens, reply.output_tokens = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if reply.input_tokens is not None and reply.output_tokens is not None:
        # Some services leave thinking out of the completion count. It is never simply added, as others include it.
        reasoning = _count(usage, "completion_tokens_details", "reasoning_tokens") or 0
        beyond_input = (_count(usage, "total_tokens") or 0) - reply.input_tokens
        reply.output_tokens = max(reply.output_tokens, reasoning, beyond_input)
    reply.billed = _money(usage, "cost")
    if reply.billed is not None and dig(usage, "is_byok") is True:
        upstream = _money(usage, "cost_details", "upstream_inference_cost")
        reply.billed = None if upstream is None else reply.billed + upstream
