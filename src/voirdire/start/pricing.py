"""The prices and output caps that `init` gives to chat jurors."""

from collections.abc import Sequence

from voirdire.design.jurors import SERVICES, Juror
from voirdire.errors import BadInput
from voirdire.exact import Json

# The first leaves room to reason, and the rest are for a budget that does not.
CAPS, _FREE_CAP = (4000, 2000, 1000, 300), 2000


class Pricing:
    """Fills in the tables of the jurors that were described with `--juror`."""

    def __init__(self, described: dict[str, Json], from_roster: Sequence[Juror], longest_input: int) -> None:
        self._described, self._from_roster = described, [each.model_dump() for each in from_roster]
        hosted = {name: juror for name, juror in described.items() if juror["provider"] in SERVICES}
        self.sources = {
            name: _add_listed_price(juror, longest_input)
            for name, juror in hosted.items()
            if not juror.get("price", {}).keys() & {"input", "output"}
        }
        """Where each price that was not typed came from."""
        self.uncapped = [
            name
            for name, juror in described.items()
            if (name in hosted or juror["provider"] == "openai-compatible") and "max_tokens" not in juror
        ]
        self.cap_at(CAPS[0])

    def cap_at(self, tokens: int) -> None:
        """For each paid juror that was given no cap."""
        for name in self.uncapped:
            self._described[name]["max_tokens"] = tokens if _is_paid(self._described[name]) else _FREE_CAP

    @property
    def probe_cap(self) -> int:
        """0 if no juror is paid for."""
        caps = (each.get("max_tokens") for each in (*self._described.values(), *self._from_roster) if _is_paid(each))
        return max((cap for cap in caps if isinstance(cap, int)), default=0)

    def notes(self) -> list[str]:
        notes = []
        for name, juror in self._described.items():
            if name in self.sources:
                rates = f"${juror['price']['input']} and ${juror['price']['output']} a million tokens in and out"
                notes.append(f"{name} is booked at {rates}: {self.sources[name]}.")
            if name in self.uncapped and _is_paid(juror) and juror["max_tokens"] < CAPS[0]:
                cap = f"{name} may write {juror['max_tokens']} tokens a call"
                notes.append(f"To fit --budget, {cap}. A model that reasons may need more.")
        return notes


def _is_paid(juror: Json) -> bool:
    return any((juror.get("price") or {}).get(part) for part in ("input", "output"))


def _add_listed_price(juror: Json, longest_input: int) -> str:
    from voirdire.start.listed_prices import listed_price

    if not (listed := listed_price(juror["provider"], juror["model"], juror.get("service_tier"), longest_input)):
        raise BadInput(
            f'--juror: no price is known for "{juror["model"]}" at {juror["provider"]}. Check its name, or '
            "add its price in dollars a million tokens, as in ,input=2.50,output=10."
        )
    juror["price"] = listed.price | juror.get("price", {})
    return listed.source
