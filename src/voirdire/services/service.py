"""What every chat service has in common."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar

from voirdire.design.jurors import ChatJuror
from voirdire.exact import Json
from voirdire.serial import canonical
from voirdire.services.body import alteration, body_of, finish_reason, selected_provider, usage_of
from voirdire.services.reply import Delivery, Reply
from voirdire.untrusted import dig, printable

_BROKEN_FINISHES = ("error", "insufficient_system_resource", "abort")
_ALTERED = "the router altered the prompt or the reply"
_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|credit_balance|spend_limit|spend limit|usage limits?|per ?day|daily", re.IGNORECASE
)
_TIER_RANKS = {"batch": 0, "flex": 0, "default": 1, "standard": 1, "scale": 2, "priority": 2, "fast": 2}


class Service(ABC):
    """One juror's service: what it wants to be sent, and what its replies and errors mean."""

    path: ClassVar[str]
    takes_batch_files: ClassVar[bool] = False
    """Whether it, or its batch service, reads OpenAI Batch files."""
    knows_its_prices: ClassVar[bool] = False
    """Whether a cost of 0 is to be believed. Gateways report that for a model whose price they do not know."""
    standard_tier: ClassVar[str | None] = None
    """What to ask for, where an account's settings could otherwise choose a dearer tier."""

    def __init__(self, juror: ChatJuror) -> None:
        self.juror, self.endpoint = juror, juror.url + self.path
        self.has_system = juror.prompt is None or bool(juror.prompt.system)
        self.structured = juror.structured and juror.gives_scores

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Content-Type": "application/json", "Cache-Control": "no-cache, no-store"}

    @abstractmethod
    def request(self, cap: int, schema: Json, repeat_mark: str | None) -> Json:
        """The body, with `{{system}}` and `{{user}}` where the prompt goes."""

    def envelope(self, cap: int, schema: Json, replicate: int, batch: bool = False) -> str:
        # A repeat differs in a field that no model reads, so that a cache keyed on the body cannot answer it.
        body = self.request(cap, schema, f"replicate-{replicate}" if replicate else None)
        if tier := self.juror.service_tier or (None if batch else self.standard_tier):
            body["service_tier"] = tier
        return canonical(body).decode()

    def interpret(self, reply: Reply, body: Json) -> Reply:
        """Fills in a reply from its status and its parsed body."""
        usage = usage_of(body)
        reply.input_tokens, reply.output_tokens = usage.input_tokens, usage.output_tokens
        reply.billed = usage.billed if usage.billed or self.knows_its_prices else None
        reply.cached_tokens, reply.cache_write_tokens = usage.cached_tokens, usage.cache_write_tokens
        reply.surcharge = self._surcharge(body) if reply.billed is None and not self.juror.is_free else None
        reply.provider = printable(body.get("provider")) or selected_provider(body) or self.juror.provider
        reply.model, reply.finish = printable(body.get("model")), printable(finish_reason(body))
        error = body.get("error") or dig(body, "choices", 0, "error")
        if reply.status != 200 or error:
            self._interpret_error(reply, error)
        elif not body:
            reply.delivery, reply.reason = Delivery.BROKEN, "the body is not a JSON object"
        elif reply.finish in _BROKEN_FINISHES:
            reply.delivery, reply.reason = Delivery.BROKEN, f"stopped by {reply.finish}"
        elif step := alteration(body):
            reply.delivery, reply.reason = Delivery.BARRED, f"{_ALTERED} ({step})"
        return reply

    def _surcharge(self, body: Json) -> str | None:
        tier = str(body.get("service_tier") or dig(body, "usage", "service_tier")).lower()
        if _TIER_RANKS.get(tier, 0) > _TIER_RANKS[self.juror.service_tier or "default"]:
            return f'service_tier "{tier}"'
        for option, dearer in (("speed", "fast"), ("inference_geo", "us")):
            if dig(body, "usage", option) == dearer != self.juror.options.get(option):
                return f'{option} "{dearer}"'
        return None

    def _interpret_error(self, reply: Reply, error: object) -> None:
        error = error or _error_in_a_list(reply.raw or b"")
        said = printable(dig(error, "message") or error) or (reply.raw or b"")[:2000].decode(errors="replace").strip()
        reply.reason = f"HTTP {reply.status}: {said[:300]}"
        status = reply.status or 0
        if status == 200:
            inner = dig(error, "code") or dig(error, "http_status")
            status = inner if type(inner) is int else 500
        for_good = dig(error, "availability", "retryable") is False
        reply.delivery = Delivery.BARRED if for_good else self.delivery(status, f"{said} {error}", reply)

    def delivery(self, status: int, said: str, reply: Reply) -> Delivery:
        """What an error means."""
        if status == 429:
            return Delivery.BARRED if _OUT_OF_CREDIT.search(said) else Delivery.BUSY
        if status in (503, 529) or (status == 402 and "openrouter_in_flight_budget" in said):
            return Delivery.BUSY
        if status in (400, 403, 404, 413, 422, 451):
            return Delivery.REJECTED
        return Delivery.BARRED if 300 <= status < 500 and status != 408 else Delivery.BROKEN

    def mend(self, reply: Reply) -> str:
        """What a person should look at when the juror cannot be heard."""
        reason, variable = reply.reason or "", self.juror.key_variable
        if reply.mend:
            return reply.mend
        if reason.startswith(_ALTERED):
            return "Turn that off in the account's settings."
        match reply.status:
            case 400 if re.search(r"schema|response_format|output_config", reason):
                return "Set structured = false, and amend."
            case 400 | 422:
                return "Check the juror's model and options."
            case 401:
                return f"Check the key in {variable}." if variable else "Name its key's variable in api_key_env."
            case 402:
                return "Add credit."
            case 403:
                return "Check the key's permissions and limits."
            case 404:
                return f"Check {self.causes_of_not_found()}."
            case 429:
                return "Wait or add credit, or raise dispatch.patience."
        return "Check the server and the juror's settings."

    def causes_of_not_found(self) -> str:
        return f"the address {self.endpoint} and the model's name"


def _error_in_a_list(raw: bytes) -> object:
    """As Gemini sends it."""
    return dig(body_of(b'{"list":%s}' % raw), "list", 0, "error")
