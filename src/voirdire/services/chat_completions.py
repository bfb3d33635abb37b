"""OpenAI's Chat Completions API, and the services that differ from it in a field or two."""

from typing import ClassVar

from voirdire.exact import Json
from voirdire.services.service import Service

# A grammar that allows any string lets a small model ramble until the cap cuts it off.
_LONGEST_REASON = 300


def _with_ranges(schema: Json) -> Json:
    if schema["type"] == "integer" and "enum" in schema:
        return {"type": "integer", "minimum": min(schema["enum"]), "maximum": max(schema["enum"])}
    if schema["type"] == "object":
        return schema | {"properties": {name: _with_ranges(each) for name, each in schema["properties"].items()}}
    return schema


class ChatCompletions(Service):
    """A service that speaks the common dialect."""

    path = "/chat/completions"
    takes_batch_files = True
    cap_field: ClassVar[str] = "max_tokens"
    takes_score_lists = True
    """Whether a schema may list a scale's scores. OpenAI limits how many, and Gemini lists only strings."""

    def headers(self, key: str | None) -> dict[str, str]:
        return super().headers(key) | ({"Authorization": f"Bearer {key}"} if key else {})

    def request(self, cap: int, schema: Json, repeat_mark: str | None) -> Json:
        juror, messages = self.juror, []
        if self.has_system:
            messages.append({"role": "system", "content": "{{system}}"})
        messages.append({"role": "user", "content": "{{user}}"})
        body: Json = {"model": juror.model, "messages": messages, juror.cap_field or self.cap_field: cap}
        if juror.temperature is not None:
            body["temperature"] = juror.temperature
        if self.structured:
            body["response_format"] = self.response_format(schema)
        body |= self.own_fields() | juror.options
        if repeat_mark:
            body["user"] = repeat_mark
        return body

    def response_format(self, schema: Json) -> Json:
        schema = schema if self.takes_score_lists else _with_ranges(schema)
        return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}

    def own_fields(self) -> Json:
        return {}


class OpenAI(ChatCompletions):
    """Its older cap does not bound reasoning."""

    cap_field = "max_completion_tokens"
    standard_tier = "default"
    takes_score_lists = False


class Gemini(ChatCompletions):
    takes_score_lists = False


class DeepSeek(ChatCompletions):
    """It can be held to JSON, and not to a schema."""

    def response_format(self, schema: Json) -> Json:
        return {"type": "json_object"}


class CompatibleServer(ChatCompletions):
    """llama.cpp, vLLM, Ollama and the like."""

    def response_format(self, schema: Json) -> Json:
        if "reason" in schema["properties"]:
            reason = {"type": "string", "maxLength": _LONGEST_REASON}
            schema = schema | {"properties": schema["properties"] | {"reason": reason}}
        return super().response_format(schema)
