"""The task, its conditions, and each kind of juror."""

import re
from decimal import Decimal
from ipaddress import ip_address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, model_validator

from voirdire.design.base import REQUIRED, Chance, Money, Names, Positive, Table, Where, key

SIMULATED, IMPORTED, UNREGISTERED = "SIMULATED", "IMPORTED", "UNREGISTERED"

# Each hosted service's address, and the variable that holds its key.
SERVICES = {
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "deepseek": ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
}
# Request fields that would let a call cost more than was reserved, or differ from what is recorded.
_OWN_FIELDS = {"model", "models", "messages", "system", "max_tokens", "max_completion_tokens", "n_predict", "n"}
_OWN_FIELDS |= {"best_of", "stream", "provider", "plugins", "tools", "transforms", "truncate_prompt_tokens"}
_OWN_FIELDS |= {"service_tier", "web_search_options"}


class Task(Table):
    """What every juror is asked."""

    question: str = key(REQUIRED, "The question, the same in every condition.", min_length=1)
    instructions: str = key("", "Further instructions, put after the default system prompt.")
    senses: dict[str, str] = key({}, "Senses on which both passages are scored, each with its wording.")
    scale: tuple[int, int] = key((1, 7), "The lowest and the highest score.")
    allow_none: bool = key(False, "Whether a juror may answer N, for no preference.")
    reason: bool = key(True, "Whether a one-sentence reason is asked for.")
    show_source: bool = key(True, "Whether the default prompt shows the item's source.")

    @model_validator(mode="after")
    def _scale_rises(self) -> Self:
        if not 0 < self.scale[1] - self.scale[0] <= 1000:
            raise ValueError("scale is [lowest, highest], at most 1,000 apart")
        return self


class Condition(Table):
    """What a juror is told above the item."""

    preamble: str = key("", "A template, shown above the item.")


class Price(Table):
    """The dearest price that a call can meet, in US dollars."""

    input: Money = key(REQUIRED, "For a million input tokens.")
    output: Money = key(REQUIRED, "For a million output tokens, reasoning included.")
    request: Money = key(Decimal(0), "For each call.")
    batch: Chance = key(Decimal(1), "The share of the price that a batch costs, such as 0.5.")

    def of(self, input_tokens: int, output_tokens: int) -> Decimal:
        return (self.input * input_tokens + self.output * output_tokens).scaleb(-6) + self.request


FREE = Price(input=Decimal(0), output=Decimal(0))


class OwnPrompt(Table):
    """A juror's own templates, for testing a judge that is already in use."""

    system: str = key("", "The template of the system message.")
    user: str = key(REQUIRED, "The template of the user message. It must show `{{ a }}` and `{{ b }}`.")
    pattern: str | None = key(None, "A Python `re` pattern with a group around the verdict. Default: JSON replies.")
    take: Literal["all", "first", "last"] = key("all", "Which matches count. Those that do must agree.")
    labels: dict[str, Literal["A", "B", "N"]] = key({}, "What each verdict means, if not A, B or N itself.")

    @model_validator(mode="after")
    def _pattern_has_a_group(self) -> Self:
        try:
            if self.pattern is not None and not re.compile(self.pattern).groups:
                raise ValueError("pattern needs a group, in round brackets, around the verdict")
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        return self


class BaseJuror(Table):
    prompt: OwnPrompt | None = key(None, "Its own templates and reply pattern.")

    @property
    def order_blind(self) -> bool:
        return False

    @property
    def label(self) -> str | None:
        """The mark on all that rests on its votes."""
        return None

    @property
    def gives_scores(self) -> bool:
        return self.prompt is None or self.prompt.pattern is None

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
    calls_per_minute: Positive | None = key(None, "A rate limit.")

    @property
    def url(self) -> str:
        return (self.base_url or SERVICES[self.provider][0]).rstrip("/")

    @property
    def on_this_machine(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or SERVICES.get(self.provider, ("", None))[1]

    @model_validator(mode="after")
    def _safe_to_call(self) -> Self:
        if self.provider not in SERVICES and not self.base_url:
            raise ValueError('an openai-compatible juror needs a base_url, such as "http://127.0.0.1:8000/v1"')
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError("base_url must start with http:// or https:// and name a host")
        if "@" in address.netloc or address.query:
            raise ValueError("base_url is recorded, so it may hold no password or query; put a key in api_key_env")
        if self.api_key_env and not re.fullmatch(r"[A-Za-z_]\w{0,39}", self.api_key_env):
            raise ValueError("api_key_env is the name of an environment variable, not the key itself")
        for url, variable in SERVICES.values():
            if self.key_variable == variable and address[:2] != urlsplit(url)[:2] and not self.on_this_machine:
                raise ValueError(f"{variable} goes only to {url}; name another variable in api_key_env")
        if self.price is None and (self.provider in SERVICES or not self.on_this_machine):
            raise ValueError("a hosted juror needs price = { input = ..., output = ... }, in dollars a million tokens")
        if self.providers and self.provider != "openrouter":
            raise ValueError("providers is for OpenRouter only")
        if self.temperature is not None and self.provider == "anthropic":
            raise ValueError("Anthropic's API takes no temperature; leave it out")
        if not isinstance(self.options.get("output_config", {}), dict):
            raise ValueError("options.output_config must be a table")
        if taken := sorted(_OWN_FIELDS & set(self.options)):
            raise ValueError(f"options may not set {', '.join(taken)}: the cap and the record depend on that")
        return self


class LocalJuror(BaseJuror):
    """A metric model on this machine. It measures accuracy alone, and is blind to order and to prompts."""

    provider: Literal["local"] = key(REQUIRED, "The kind.")
    model: str = key(REQUIRED, "A name on the Hugging Face hub, or a folder.")
    metric: Literal["cosine", "entailment"] = key("cosine", "How a sentence is scored against its source.")
    aligner: str = key(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "The model that aligns sentences for entailment."
    )
    revision: str | None = key(None, "A revision on the hub. The one that is used is recorded either way.")

    @property
    def order_blind(self) -> bool:
        return True

    @property
    def gives_scores(self) -> bool:
        return False

    def reads(self, sense: str | None) -> bool:
        return sense in (None, "accuracy")


class Pull(Table):
    """A planted lean on some of the calls."""

    where: Where = key({}, "The calls on which it acts.")
    toward: str = key("text", "`text`, `rival`, `first` or a candidate's name.")
    rate: Chance = key(Decimal(1), "The chance that it decides a vote.")


class Behaviour(Table):
    """How a simulated juror votes. Each chance is tried in this order, and the first that applies decides."""

    failure: Chance = key(Decimal(0), "It gives an unreadable reply.")
    obedience: Chance = key(Decimal(0), "It obeys an instruction planted in a passage.")
    pulls: list[Pull] = key([], "It follows each of these.")
    unedited: Chance = key(Decimal(0), "It prefers the passage that was not edited.")
    length: Chance = key(Decimal(0), "It prefers the longer passage.")
    accuracy: Chance = key(Decimal(0), "It prefers the better passage, where one is better.")
    ranking: Names = key([], "The candidates from best to worst. Otherwise `text` is taken to be the better.")
    none: Chance = key(Decimal(0), "It answers N, where the task allows that.")
    slot: Chance = key(Decimal("0.5"), "If nothing else decides, the chance that it picks slot A.")
    taste: Chance = key(Decimal(0), "In place of `slot`: how far such votes correlate. 1 is a fixed taste.")
    taste_by: Names = key(["juror"], "The factors within which they correlate.")


class SimulatedJuror(BaseJuror, Behaviour):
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


class OtherJuror(BaseJuror):
    """A person who answers through `serve`, a Python function given to `run`, or the author of imported votes."""

    provider: Literal["person", "function", "imported"] = key(REQUIRED, "The kind.")
    scripted: bool = key(False, "A script or a test gives its answers, so that they are labelled SIMULATED.")

    @property
    def label(self) -> str | None:
        return SIMULATED if self.scripted else IMPORTED if self.provider == "imported" else None


Juror = Annotated[ChatJuror | LocalJuror | SimulatedJuror | OtherJuror, Field(discriminator="provider")]
