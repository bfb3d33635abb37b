"""OpenRouter, which passes a call on to one of several providers."""

from voirdire.design.jurors import ChatJuror
from voirdire.exact import Json
from voirdire.services.chat_completions import ChatCompletions


class OpenRouter(ChatCompletions):
    """It is told the dearest price that it may pay, and to leave the prompt alone."""

    takes_batch_files = False
    knows_its_prices = True

    def __init__(self, juror: ChatJuror) -> None:
        super().__init__(juror)
        # Claude's schemas take no range.
        self.takes_score_lists = juror.model.startswith("anthropic/")

    def headers(self, key: str | None) -> dict[str, str]:
        return super().headers(key) | {"X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"}

    def own_fields(self) -> Json:
        juror = self.juror
        assert juror.price
        ceiling = {"prompt": juror.price.input, "completion": juror.price.output, "request": juror.price.request}
        routing: Json = {"max_price": {part: f"{price.normalize():f}" for part, price in ceiling.items()}}
        routing["require_parameters"] = juror.require_parameters
        if juror.providers:
            routing |= {"only": juror.providers, "order": juror.providers, "allow_fallbacks": False}
        routing |= juror.model_dump(include={"zdr", "data_collection", "quantizations"})
        return {"provider": routing, "plugins": [{"id": "context-compression", "enabled": False}]}

    def causes_of_not_found(self) -> str:
        return f"{super().causes_of_not_found()}, and that a provider meets its price and takes every field"
