"""What dispatch needs of a juror."""

from typing import Protocol, TypeVar

from voirdire.plan.request import Request
from voirdire.services.reply import Reply

Asked = TypeVar("Asked", bound=Request, contravariant=True)


class Client(Protocol[Asked]):
    """Puts requests to one juror."""

    def envelope(self, cap: int, replicate: int) -> str:
        """The request as JSON text, with placeholders where the prompt goes."""

    async def ask(self, request: Asked, body: bytes, attempt: str) -> Reply: ...
