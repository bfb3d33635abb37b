"""What pricing and dispatch need to know of anything that is sent."""

from json.encoder import encode_basestring
from typing import Protocol, Self

from voirdire.tasks.template import Prompt, fill

PLAIN_ENVELOPE = '{"system":"{{system}}","user":"{{user}}"}'


class Request(Protocol):
    """A call of a plan, or a question to a critic or a drafter."""

    @property
    def id(self) -> str: ...
    @property
    def stage(self) -> str: ...
    @property
    def juror(self) -> str: ...
    @property
    def replicate(self) -> int: ...
    @property
    def prompt(self) -> Prompt: ...
    def values(self) -> dict[str, str]: ...
    def again(self, new_id: str) -> Self:
        """The same request under another id, marked so that no cache answers it."""


def request_body(envelope: str, request: Request) -> bytes:
    """The record keeps the envelope and this body's hash, from which the verifier can tell what was sent."""
    known = request.values()
    if "{{user}}" in envelope:
        prompt = request.prompt.filled(known)
        parts = {"system": prompt.system, "user": prompt.user}
    else:
        parts = {name: known.get(name, "") for name in ("source", "a", "b", "text")}
    return fill(envelope, {name: encode_basestring(text)[1:-1] for name, text in parts.items()}).encode()
