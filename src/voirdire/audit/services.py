"""Problems in how a chat juror is priced and capped."""

from collections.abc import Iterator

from voirdire.design.jurors import ChatJuror
from voirdire.design.model import Design
from voirdire.design.problem import BLOCKING, WARNING, Problem
from voirdire.untrusted import dig

# Request fields that can raise a call's price, each with the values that do not.
_PREMIUM: dict[str, tuple[object, ...]] = {
    "speed": ("standard",),
    "inference_geo": ("global",),
    "cache_control": (),
    "prediction": (),
    "audio": (),
    "modalities": (["text"],),
    "container": (),
    "mcp_servers": (),
}


def service_problems(design: Design) -> Iterator[Problem]:
    for name, juror in design.chat_jurors.items():
        yield from _of_price(name, juror)
        yield from _of_thinking(name, juror, design)


def _of_price(name: str, juror: ChatJuror) -> Iterator[Problem]:
    if juror.may_be_a_paid_gateway:
        message = f'"{name}" has no price and is taken to be free, but its server may be a gateway to a paid service.'
        mend = (
            "Give it price = { input = ..., output = ... }, with zeros if it is free. Until then the cap cannot hold."
        )
        yield Problem("unpriced", WARNING, name, message, mend)
    premium = [key for key, value in juror.options.items() if key in _PREMIUM and value not in _PREMIUM[key]]
    if premium and not juror.is_free:
        message = f'The options of "{name}" set {", ".join(premium)}, which costs more than the plain price.'
        mend = "Leave that out. Or put the dearer rate in price, and say so in a disposition."
        yield Problem("premium-option", BLOCKING, name, message, mend)


def _of_thinking(name: str, juror: ChatJuror, design: Design) -> Iterator[Problem]:
    probe = design.probe
    lowest_cap = min(juror.max_tokens, probe.floor, probe.max_tokens) if probe else juror.max_tokens
    budget = dig(juror.options, "thinking", "budget_tokens") or dig(juror.options, "reasoning", "max_tokens")
    if isinstance(budget, int) and budget >= lowest_cap:
        message = f'"{name}" may think for {budget} tokens, and its cap can be as low as {lowest_cap}.'
        mend = "Raise max_tokens above that" + (", and probe.floor and probe.max_tokens too." if probe else ".")
        yield Problem("thinking-over-cap", BLOCKING, name, message, mend)
    effort = dig(juror.options, "reasoning", "effort") or juror.options.get("reasoning_effort")
    is_routed_claude = juror.provider == "openrouter" and juror.model.startswith("anthropic/")
    if is_routed_claude and effort not in (None, "none") and (probe or design.dispatch.double_cap):
        message = (
            f'OpenRouter sets how long "{name}" thinks from its cap, so a probe or a doubled cap changes the juror.'
        )
        yield Problem("cap-changes-juror", WARNING, name, message, "Set options.reasoning.max_tokens, and no effort.")
