"""The wire format of each chat service."""

from voirdire.design.jurors import ChatJuror
from voirdire.services.anthropic import Anthropic
from voirdire.services.chat_completions import CompatibleServer, DeepSeek, Gemini, OpenAI
from voirdire.services.openrouter import OpenRouter
from voirdire.services.service import Service

_BY_PROVIDER: dict[str, type[Service]] = {
    "openai-compatible": CompatibleServer,
    "openrouter": OpenRouter,
    "openai": OpenAI,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "deepseek": DeepSeek,
}


def service_of(juror: ChatJuror) -> Service:
    return _BY_PROVIDER[juror.provider](juror)
