"""Each kind of juror."""

import re
from collections.abc import Iterable
from decimal import Decimal
from ipaddress import ip_address
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, model_validator

from voirdire.design.base import REQUIRED, Chance, Money, Names, Positive, Table, added_key, key
from voirdire.design.behaviour import Behaviour
from voirdire.design.task import OwnPrompt

SIMULATED, IMPORTED, UNREGISTERED = "SIMULATED", "IMPORTED", "UNREGISTERED"
SEVERAL_SERVERS, DRIFTED = "SEVERAL SERVERS", "DRIFTED"


class HostedService(NamedTuple):
    """What a design must know of a service in order to be checked."""

    url: str
    key_variable: str
    takes_temperature: bool = True
    routes_to_providers: bool = False


SERVICES = {
    "openrouter": HostedService("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", routes_to_providers=True),
    "openai": HostedService("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": HostedService("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", takes_temperature=False),
    "gemini": HostedService("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "deepseek": HostedService("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
}
# A juror's keys on which its answer does not depend, so that changing them keeps the answers.
OPERATIONAL = {"base_url", "api_key_env", "max_tokens", "cap_field", "max_input_tokens", "price", "calls_per_minute"}
OPERATIONAL |= {"headers_env", "service_tier"}
# Request fields that would let a call cost more than was reserved, or differ from what is recorded.
_OWN_FIELDS = {"model", "models", "messages", "system", "max_tokens", "max_completion_tokens", "n_predict", "n"}
_OWN_FIELDS |= {"best_of", "stream", "provider", "plugins", "tools", "transforms", "truncate_prompt_tokens"}
_OWN_FIELDS |= {"service_tier", "web_search_options"}
_OWN_HEADERS = {"host", "content-length", "content-type", "transfer-encoding", "proxy-authorization"}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Price(Table):
    """The dearest price that a call can meet, in US dollars."""

    input: Money = key(REQUIRED, "For a million input tokens.")
    output: Money = key(REQUIRED, "For a million output tokens, reasoning included.")
    request: Money = key(Decimal(0), "For each call.")
    batch: Chance = key(Decimal(1), "The share of the price that a batch costs, such as 0.5.")

    cached: Money | None = added_key(
        None, "For a million input tokens that the reply says were cached. Default: `input`."
    )
    cache_write: Money | None = added_key(
        None, "For a million that were written to a cache. Default: 1.25 times `input`."
    )

    def of(self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0) -> Decimal:
        """`cached` and `written` are parts of the input."""
        written = min(written, input_tokens)
        cached = min(cached, input_tokens - written)
        total = self.input * (input_tokens - cached - written) + self.output * output_tokens
        if cached:
            total += cached * (self.input if self.cached is None else self.cached)
        if written:
            total += written * (self.input * Decimal("1.25") if self.cache_write is None else self.cache_write)
        return total.scaleb(-6) + self.request

    def at_most(self, input_tokens: int, output_tokens: int) -> Decimal:
        writes_are_dearer = self.cache_write is not None and self.cache_write > self.input
        return self.of(input_tokens, output_tokens, written=input_tokens if writes_are_dearer else 0)


FREE = Price(input=Decimal(0), output=Decimal(0))


class BaseJuror(Table):
    """What every kind of juror has."""

    prompt: OwnPrompt | None = key(None, "Its own templates and reply pattern.")

    @property
    def order_blind(self) -> bool:
        return False

    @property
    def sees_one_order(self) -> bool:
        return False

    @property
    def votes_once(self) -> bool:
        """Whether a pair gets one vote of its own, so that it cannot be seen to follow a slot."""
        return self.order_blind or self.sees_one_order

    def conditions_among(self, conditions: Iterable[str]) -> list[str]:
        """Those under which it is asked."""
        return list(conditions)

    @property
    def label(self) -> str | None:
        """The mark on all that rests on its votes."""
        return None

    @property
    def gives_scores(self) -> bool:
        return self.prompt is None or not (self.prompt.pattern or self.prompt.json_key)

    @property
    def is_metric(self) -> bool:
        """Whether its numbers are on a scale of its own, so that they can only be compared."""
        return False

    @property
    def gives_a_value(self) -> bool:
        """Whether its judgment of one text can be read on the task's scale."""
        return not self.is_metric or getattr(self, "pass_at", None) is not None

    def reads(self, sense: str | None) -> bool:
        """Whether it has a vote on this sense. None stands for the preference."""
        return sense is None or self.gives_scores


class ChatJuror(BaseJuror):
    """A chat model behind a hosted service or a compatible server."""

    provider: Literal["openai-compatible", "openrouter", "openai", "anthropic", "gemini", "deepseek"] = key(
        REQUIRED, "The service."
    )
    model: str = key(REQUIRED, "The model's name at that service.")
    base_url: str | None = key(None, "The API's root. `openai-compatible` needs one.")
    api_key_env: str | None = key(None, "The environment variable that holds the key, if not the service's usual one.")
    max_tokens: Positive = key(REQUIRED, "The output cap. With a probe, the highest cap that it may set.")
    cap_field: Literal["max_tokens", "max_completion_tokens"] | None = key(
        None, "The request field for that cap, if the service's usual one does not bound reasoning."
    )
    max_input_tokens: Positive | None = key(None, "A bound on input, checked against usage. Default: from its bytes.")
    price: Price | None = key(None, "Required unless the server is on this machine.")
    temperature: float | None = key(None, "Sent only if given.", ge=0, le=2)
    structured: bool = key(True, "Whether to ask the service to enforce the reply's JSON schema.")
    providers: Names = key([], "OpenRouter only: the providers that may serve it.")
    require_parameters: bool = key(True, "OpenRouter only: use no provider that would silently ignore a field.")
    options: dict[str, JsonValue] = key({}, "Further request fields, such as `reasoning_effort` or `seed`.")
    calls_per_minute: Positive | None = key(None, "A rate to keep to. Without it, the service's limit is found.")
    headers_env: dict[str, str] = added_key({}, "Further headers, each with the environment variable that holds it.")
    service_tier: Literal["flex", "priority"] | None = added_key(
        None, "A tier other than the standard one. `price` must then be that tier's."
    )
    zdr: bool = added_key(False, "OpenRouter only: use only providers that keep no data.")
    data_collection: Literal["allow", "deny"] | None = added_key(
        None, "OpenRouter only: with `deny`, use no provider that may store or train on the texts."
    )
    quantizations: Names = added_key([], "OpenRouter only: the precisions, such as `fp8`, that the model may run at.")

    @property
    def url(self) -> str:
        return (self.base_url or SERVICES[self.provider].url).rstrip("/")

    @property
    def on_this_machine(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def key_variable(self) -> str | None:
        hosted = SERVICES.get(self.provider)
        return self.api_key_env or (hosted.key_variable if hosted else None)

    @property
    def may_be_a_paid_gateway(self) -> bool:
        """An address on this machine may lead on to a paid service. A key is the sign of it, as is Ollama's cloud."""
        return self.price is None and bool(self.api_key_env or self.model.endswith(("-cloud", ":cloud")))

    @property
    def is_free(self) -> bool:
        return not (self.price.of(1, 1) if self.price else self.may_be_a_paid_gateway)

    @model_validator(mode="after")
    def _safe_to_call(self) -> Self:
        hosted = SERVICES.get(self.provider)
        if not hosted and not self.base_url:
            raise ValueError('an openai-compatible juror needs a base_url, such as "http://127.0.0.1:8000/v1"')
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError("base_url must start with http:// or https:// and name a host")
        if "@" in address.netloc or address.query:
            raise ValueError("base_url is recorded, so it may hold no password or query; put a key in api_key_env")
        if self.api_key_env and not re.fullmatch(r"[A-Za-z_]\w{0,39}", self.api_key_env):
            raise ValueError("api_key_env is the name of an environment variable, not the key itself")
        for header, variable in self.headers_env.items():
            if not re.fullmatch(r"[A-Za-z_]\w{0,39}", variable):
                raise ValueError("headers_env gives each header the name of an environment variable, not its value")
            if not re.fullmatch(r"[A-Za-z0-9_-]+", header) or header.lower() in _OWN_HEADERS:
                raise ValueError(f'headers_env cannot set a header called "{header}"')
        for service in SERVICES.values():
            home = urlsplit(service.url)
            elsewhere = (address.scheme, address.netloc) != (home.scheme, home.netloc) and not self.on_this_machine
            if service.key_variable in (self.key_variable, *self.headers_env.values()) and elsewhere:
                raise ValueError(
                    f"{service.key_variable} goes only to {service.url}; name another variable in api_key_env"
                )
        if self.price is None and (hosted or not self.on_this_machine):
            raise ValueError("a hosted juror needs price = { input = ..., output = ... }, in dollars a million tokens")
        for routing in ("providers", "zdr", "data_collection", "quantizations"):
            if getattr(self, routing) and not (hosted and hosted.routes_to_providers):
                raise ValueError(f"{routing} is for OpenRouter only")
        if self.service_tier and self.provider in ("anthropic", "deepseek"):
            raise ValueError(f"{self.provider} has no service_tier to choose; leave it out")
        if self.temperature is not None and hosted and not hosted.takes_temperature:
            raise ValueError(f"{self.provider.title()}'s API takes no temperature; leave it out")
        if not isinstance(self.options.get("output_config", {}), dict):
            raise ValueError("options.output_config must be a table")
        if taken := sorted(_OWN_FIELDS & set(self.options)):
            instead = ". Set service_tier beside the juror's price instead" if "service_tier" in taken else ""
            raise ValueError(f"options may not set {', '.join(taken)}: the cap and the record depend on that{instead}")
        return self


class LocalJuror(BaseJuror):
    """A metric model on this machine. It measures accuracy alone, and is blind to order and to prompts."""

    provider: Literal["local"] = key(REQUIRED, "The kind.")
    model: str = key(REQUIRED, "A name on the Hugging Face hub, or a folder.")
    metric: Literal["cosine", "entailment"] = key("cosine", "How a sentence is scored against its source.")
    aligner: str = key(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "The model that aligns sentences for entailment."
    )
    revision: str | None = key(None, "A revision on the hub. Default: the latest at `freeze`.")
    pass_at: float | None = added_key(
        None,
        "In a single judgment, the least score that passes. Without it, scores are only compared.",
        allow_inf_nan=False,
    )

    @property
    def is_metric(self) -> bool:
        return True

    @property
    def order_blind(self) -> bool:
        return True

    @property
    def gives_scores(self) -> bool:
        return False

    def reads(self, sense: str | None) -> bool:
        return sense in (None, "accuracy")


class RememberingJuror(BaseJuror):
    """A person, or a stand-in for one, who can be kept from meeting an item again."""

    conditions: Names = added_key(
        [], "Its only conditions, each finished before the next is shown. Default: all, in a shuffled order."
    )
    one_order: bool = added_key(False, "It sees each pair once: half of an arm in one order, and half in the other.")

    @property
    def sees_one_order(self) -> bool:
        return self.one_order

    def conditions_among(self, conditions: Iterable[str]) -> list[str]:
        return [each for each in conditions if not self.conditions or each in self.conditions]


class SimulatedJuror(RememberingJuror, Behaviour):
    """A juror with planted, seeded behaviour. All that rests on it is labelled SIMULATED."""

    provider: Literal["simulated"] = key(REQUIRED, "The kind.")
    seed: int = key(0, "Varies its votes without varying the materials.")
    blind_to_order: bool = key(False, "Whether it stands in for a metric: one vote for both orders, and no scores.")

    @property
    def order_blind(self) -> bool:
        return self.blind_to_order

    @property
    def label(self) -> str | None:
        return SIMULATED

    @property
    def gives_scores(self) -> bool:
        return not self.blind_to_order and super().gives_scores

    def reads(self, sense: str | None) -> bool:
        return super().reads(sense) or (self.blind_to_order and sense == "accuracy")


class PersonJuror(RememberingJuror):
    """A person, who answers on the page of `serve` or in a spreadsheet."""

    provider: Literal["person"] = key(REQUIRED, "The kind.")
    scripted: bool = key(False, "A script or a test gives its answers, so that they are labelled SIMULATED.")
    mark_differences: bool = added_key(False, "The words in which two passages differ are marked, in both alike.")

    @property
    def label(self) -> str | None:
        return SIMULATED if self.scripted else None


class OtherJuror(BaseJuror):
    """A Python function given to `run`, or the author of imported votes."""

    provider: Literal["function", "imported"] = key(REQUIRED, "The kind.")
    scripted: bool = key(False, "A script or a test gives its answers, so that they are labelled SIMULATED.")

    @property
    def label(self) -> str | None:
        if self.scripted:
            return SIMULATED
        return IMPORTED if self.provider == "imported" else None


class ColumnJuror(BaseJuror):
    """Judgments that a table has already, such as COMET's scores. All that rests on them is labelled IMPORTED."""

    provider: Literal["column"] = key(REQUIRED, "The kind.")
    column: str = key(
        REQUIRED, "The column. A `*` stands for each candidate's name. A row with a blank cell is left out."
    )
    metric: bool = key(
        False, "Its numbers are on a scale of their own, and the higher is better. In a pair they always are."
    )
    pass_at: float | None = key(None, "For a metric, the least number that passes.", allow_inf_nan=False)
    reasons: str | None = key(None, "A column with its reasons.")

    @property
    def order_blind(self) -> bool:
        return True

    @property
    def label(self) -> str | None:
        return IMPORTED

    @property
    def gives_scores(self) -> bool:
        return False

    @property
    def is_metric(self) -> bool:
        return self.metric


Juror = Annotated[
    ChatJuror | LocalJuror | ColumnJuror | SimulatedJuror | PersonJuror | OtherJuror, Field(discriminator="provider")
]
