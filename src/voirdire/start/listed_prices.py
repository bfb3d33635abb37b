"""A hosted model's price, from the table that the package genai-prices carries. Nothing is fetched."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib import metadata
from typing import NamedTuple

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import TieredPrices

from voirdire.exact import round_up
from voirdire.jurors.batches import BATCH_SERVICES

_THEIR_NAMES = {"gemini": "google"}
_PARTS = {
    "input": ("input_mtok",),
    "output": ("output_mtok", "output_reasoning_mtok"),
    "cached": ("cache_read_mtok",),
    "cache_write": ("cache_write_mtok",),
    "request": ("requests_kcount",),
}
# A price may depend on the hour or on the day.
_HOURS_AHEAD = 7 * 24


class ListedPrice(NamedTuple):
    price: dict[str, Decimal]
    source: str


def listed_price(provider: str, model: str, tier: str | None, longest_input: int) -> ListedPrice | None:
    """The dearest rate that a prompt of up to so many tokens can meet in the coming week."""
    try:
        _, listed = get_snapshot().find_provider_model(model, None, _THEIR_NAMES.get(provider, provider), None)
    except LookupError:
        return None
    now, context = datetime.now(UTC), {"service_tier": tier} if tier else None
    hourly = [listed.get_prices(now + timedelta(hours=hour), context) for hour in range(_HOURS_AHEAD)]
    # A tier that the table does not know gets the plain price, which is too low for a dearer one.
    if tier == "priority" and hourly[0] == listed.get_prices(now):
        return None
    price = {}
    for part, names in _PARTS.items():
        if rates := [_rate(rate, longest_input) for each in hourly for name in names if (rate := vars(each).get(name))]:
            price[part] = round_up(max(rates) / (1000 if part == "request" else 1), Decimal("1e-9")).normalize()
    if not price.keys() >= {"input", "output"}:
        return None
    price = {part: Decimal(f"{rate:f}") for part, rate in price.items()}
    if provider in BATCH_SERVICES and not tier:
        price["batch"] = Decimal("0.5")
    source = f"the price of {listed.id} on {now:%Y-%m-%d}, by genai-prices {metadata.version('genai-prices')}"
    return ListedPrice(price, source)


def _rate(rate: Decimal | TieredPrices, tokens: int) -> Decimal:
    if isinstance(rate, TieredPrices):
        return max([rate.base, *(tier.price for tier in rate.tiers if tokens > tier.start)])
    return rate
