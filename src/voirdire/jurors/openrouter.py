"""What OpenRouter tells beyond a chat: a key's usage, and a model's prices."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import aiohttp

from voirdire.design.jurors import ChatJuror
from voirdire.errors import BadInput, Unfinished
from voirdire.exact import Json
from voirdire.jurors.connection import route_to
from voirdire.jurors.credentials import headers_for
from voirdire.services.body import body_of
from voirdire.untrusted import dig

_TIMEOUT = aiohttp.ClientTimeout(total=10)
# Endpoints that a request reaches only by naming them.
_OPT_IN = ("/priority", "/fast", "/flex")
# The fields of a listing that can set each part of our price, and the factor from per token to per million.
_PARTS = {
    "input": (("prompt", "input_cache_write"), 10**6),
    "output": (("completion", "internal_reasoning"), 10**6),
    "request": (("request",), 1),
}


@dataclass(frozen=True)
class Prices:
    """Each endpoint's price, and the dearest of them all, written as in a design."""

    price: dict[str, str]
    endpoints: dict[str, dict[str, str]]


async def _get(session: aiohttp.ClientSession, url: str, headers: dict[str, str]) -> tuple[int, Json]:
    try:
        async with session.get(url, headers=headers, timeout=_TIMEOUT, **route_to(url)) as response:
            return response.status, body_of(await response.read())
    except (aiohttp.ClientError, TimeoutError, OSError):
        return 0, {}


async def key_usage(session: aiohttp.ClientSession, name: str, juror: ChatJuror) -> Decimal | None:
    """The key's lifetime spend, own-key spend included. It lags by minutes, so it audits and never gates."""
    _, body = await _get(session, f"{juror.url}/key", headers_for(name, juror))
    usage, own_keys = dig(body, "data", "usage"), dig(body, "data", "byok_usage") or 0
    known = all(isinstance(part, int | Decimal) and 0 <= part < 10**12 for part in (usage, own_keys))
    return Decimal(usage + own_keys) if known else None


async def prices(session: aiohttp.ClientSession, url: str, model: str, pinned: list[str]) -> Prices:
    """The dearest rate of each reachable endpoint, over its tiers and cache writes, and the dearest of them all."""
    status, body = await _get(session, f"{url}/models/{model}/endpoints", {})
    if status not in (200, 404):
        raise Unfinished(f"{url} gave no prices ({f'HTTP {status}' if status else 'no connection'}). Try again later.")
    endpoints, unknown = {}, {name.lower() for name in pinned}
    for each in dig(body, "data", "endpoints") or []:
        tag = str(dig(each, "tag") or dig(each, "provider_name"))
        known_as = {tag.lower(), tag.lower().partition("/")[0], str(dig(each, "provider_name")).lower()}
        if tag.lower().endswith(_OPT_IN):
            known_as = {tag.lower()}
        reachable = known_as & {name.lower() for name in pinned} if pinned else not tag.lower().endswith(_OPT_IN)
        if dig(each, "pricing") and reachable:
            tiers = [each["pricing"], *(dig(each, "pricing", "overrides") or [])]
            endpoints[tag] = {
                part: max(_rate(dig(tier, field), model) for tier in tiers for field in fields) * factor
                for part, (fields, factor) in _PARTS.items()
            }
            unknown -= known_as
    if unknown or not endpoints:
        among = f" among {', '.join(sorted(unknown))}" if unknown else ""
        raise BadInput(f'OpenRouter lists no endpoint for "{model}"{among}.')
    dearest = {part: max(price[part] for price in endpoints.values()) for part in _PARTS}
    return Prices(_written(dearest), {tag: _written(price) for tag, price in endpoints.items()})


def _rate(listed: object, model: str) -> Decimal:
    with suppress(InvalidOperation):
        if 0 <= (rate := Decimal(str(listed or 0))) < 10**6:
            return rate
    raise BadInput(f'OpenRouter lists no fixed price for "{model}". Name the model that it routes to.')


def _written(price: dict[str, Decimal]) -> dict[str, str]:
    return {part: f"{amount.normalize():f}" for part, amount in price.items()}
