"""The two events of an attempt. They may be written by different processes, days apart."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from voirdire.analysis.replies import Void, read_reply
from voirdire.design.model import PROBE, Design
from voirdire.errors import Refused
from voirdire.exact import Json, canonical, round_up, sha256, usd
from voirdire.jurors.seat import Delivery, Reply
from voirdire.plan.cost import Tariff, price_of
from voirdire.plan.plan import Call
from voirdire.record.history import ANSWERED, FAILED, LOST, UNBILLED, History
from voirdire.record.store import event

_DETAILS = (
    "reason",
    "status",
    "provider",
    "model",
    "finish",
    "input_tokens",
    "output_tokens",
    "generation",
    "redacted",
)
# Services round what they bill.
_ROUNDING = Decimal("0.000001")


@dataclass(frozen=True)
class Errand:
    """A kind of call: what it is for, what it may cost, and how to tell whether a reply answers it."""

    purpose: str
    tariff: Tariff
    read: Callable[[Call, bytes, bool], object]
    """Raises `Void` if the raw reply, which may be a batch line, is no answer."""

    @classmethod
    def voting(cls, design: Design, probed: dict[str, int] | None = None) -> "Errand":
        def read(call: Call, raw: bytes, batch: bool) -> object:
            return read_reply(raw, design.jurors[call.juror], design.task, batch)

        return cls("vote", Tariff(design, probed), read)

    def issued(self, call: Call, attempt: str, retry: bool, envelope: str, body: bytes, **more: object) -> Json:
        return event(
            "issued",
            attempt=attempt,
            call=call.id,
            purpose=PROBE if call.stage == PROBE else self.purpose,
            juror=call.juror,
            stage=call.stage,
            cap=self.tariff.cap(call, retry),
            worst=usd(self.tariff.worst(call, retry)),
            envelope=sha256(envelope.encode()),
            request=sha256(body),
            **more,
        )

    def settled(
        self, call: Call, attempt: str, worst: Decimal, failures: int, reply: Reply, batch: bool = False
    ) -> Json:
        state = self._state(call, reply, batch)
        cost, basis = self._cost(call, worst, reply, batch)
        spent = state == FAILED and (
            reply.delivery is Delivery.REJECTED or failures >= self.tariff.design.dispatch.retries
        )
        return event(
            "settled",
            attempt=attempt,
            state=state,
            usd=usd(cost),
            basis=basis,
            **({"final": True} if spent else {}),
            **({} if reply.raw is None else {"reply": sha256(reply.raw)}),
            **{name: value for name in _DETAILS if (value := getattr(reply, name)) is not None},
        )

    def _state(self, call: Call, reply: Reply, batch: bool) -> str:
        if reply.delivery is Delivery.REPLIED:
            try:
                self.read(call, reply.raw or b"", batch)
            except Void as void:
                reply.reason = str(void)
                return FAILED
            return ANSWERED
        if reply.delivery in (Delivery.BROKEN, Delivery.REJECTED):
            return FAILED
        return LOST if reply.status == 200 or reply.billed else UNBILLED

    def _cost(self, call: Call, worst: Decimal, reply: Reply, batch: bool) -> tuple[Decimal, str]:
        if reply.billed is not None:
            return reply.billed, "billed"
        if reply.delivery not in (Delivery.REPLIED, Delivery.BROKEN) and reply.status != 200:
            return Decimal(0), "refused"
        # A count of zero is what some services send when they have not counted.
        if reply.input_tokens and reply.output_tokens:
            price = price_of(self.tariff.design.jurors[call.juror])
            return price.of(reply.input_tokens, reply.output_tokens) * (price.batch if batch else 1), "priced"
        return worst, "worst"

    def breach(self, call: Call, cap: int, worst: Decimal, reply: Reply) -> Json | None:
        """An event, if the service billed beyond what was reserved for the attempt."""
        price = price_of(self.tariff.design.jurors[call.juror])
        read, written = reply.input_tokens or 0, reply.output_tokens or 0
        priced = price.of(read, written) if read else worst
        if price.output and written > cap:
            fault = f"billed {written} output tokens against a cap of {cap}"
        elif price.input and read > (bound := self.tariff.input_bound(call)):
            fault = f"billed {read} input tokens against a bound of {bound} (see max_input_tokens)"
        elif reply.billed is not None and reply.billed > round_up(min(worst, priced), _ROUNDING):
            fault = f"billed ${usd(reply.billed)} where its price allows ${usd(min(worst, priced))}"
        else:
            return None
        message = f'The service of "{call.juror}" {fault}.'
        return event("breached", juror=call.juror, terms=self._terms(call.juror), message=message)

    def _terms(self, juror: str) -> str:
        return sha256(canonical(self.tariff.design.jurors[juror].model_dump(mode="json")))

    def refuse_after_breach(self, history: History) -> None:
        """A juror that overbilled is not asked again until its settings change or a version is registered."""
        terms = set(map(self._terms, self.tariff.design.jurors))
        for breached in history.since("breached", "registered"):
            if breached["terms"] in terms:
                raise self.refusal(breached)

    def refusal(self, breached: Json) -> Refused:
        register = ", register that with `voirdire amend --reason ...`," if self.purpose == "vote" else ""
        return Refused(
            f"{breached['message']} The money cap cannot be kept like that, so the run has stopped. "
            f"Mend the juror's price, bounds or providers{register} and run again."
        )
