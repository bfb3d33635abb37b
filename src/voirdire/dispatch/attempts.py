"""The two events of an attempt. They may be written by different processes, days apart."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Generic, TypeVar

from voirdire.design.jurors import ChatJuror, ColumnJuror
from voirdire.design.model import PROBE
from voirdire.dispatch.outages import is_witness
from voirdire.errors import Refused
from voirdire.exact import round_up, sha256, usd
from voirdire.plan.cost import Tariff, price_of
from voirdire.plan.plan import Call, Plan
from voirdire.plan.request import Request
from voirdire.record.answers import PROMPT_CUT, prompt_was_cut, read_answer
from voirdire.record.events import (
    ANSWERED,
    FAILED,
    LOST,
    UNBILLED,
    VOTE,
    WITNESS,
    Breached,
    Issued,
    Registered,
    Settled,
    State,
)
from voirdire.record.history import JUDGING, History
from voirdire.serial import canonical
from voirdire.services.reply import Delivery, Reply
from voirdire.tasks.replies import Void

# Services round what they bill.
_ROUNDING = Decimal("0.000001")
# Some count a closing token or two beyond the cap.
_FEW_TOKENS = 32

Sent = TypeVar("Sent", bound=Request)


@dataclass(frozen=True)
class AttemptTerms(Generic[Sent]):
    """For one kind of request: what it is for, what it may cost, and how to tell whether a reply answers it."""

    purpose: str
    tariff: Tariff
    read: Callable[[Sent, bytes, bool], object]
    """Raises `Void` if the raw reply, which may be a batch line, is no answer."""

    def purpose_of(self, call: Sent) -> str:
        if is_witness(call.id):
            return WITNESS
        return PROBE if call.stage == PROBE else self.purpose

    def issued(
        self, call: Sent, attempt: str, retry: bool, envelope: str, body: bytes, batch: str | None = None
    ) -> Issued:
        return Issued(
            attempt=attempt,
            call=call.id,
            purpose=self.purpose_of(call),
            juror=call.juror,
            stage=call.stage,
            cap=self.tariff.cap(call, retry),
            worst=self.tariff.worst(call, retry),
            envelope=sha256(envelope.encode()),
            request=sha256(body),
            batch=batch,
        )

    def kept(self, call: Sent, envelope: str, body: bytes) -> list[bytes]:
        """A vote's request can be rebuilt from the manifest. Any other is kept whole."""
        return [envelope.encode()] if self.purpose_of(call) in JUDGING else [envelope.encode(), body]

    def settled(
        self, call: Sent, attempt: str, worst: Decimal, failures: int, reply: Reply, batch: bool = False
    ) -> Settled:
        state = self._state(call, reply, batch)
        amount, basis = self._cost(call, worst, reply, batch)
        design = self.tariff.design
        excused = state == FAILED and reply.delivery is not Delivery.REPLIED
        final = (
            state == FAILED
            and not excused
            and (failures >= design.dispatch.retries or isinstance(design.jurors[call.juror], ColumnJuror))
        )
        return Settled(
            attempt=attempt,
            state=state,
            usd=amount,
            basis=basis,
            final=final or None,
            excused=excused or None,
            reply=None if reply.raw is None else sha256(reply.raw),
            reason=reply.reason,
            status=reply.status,
            provider=reply.provider,
            model=reply.model,
            finish=reply.finish,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            generation=reply.generation,
            redacted=reply.redacted,
            strict=isinstance(design.jurors[call.juror], ChatJuror) or None,
        )

    def _state(self, call: Sent, reply: Reply, batch: bool) -> State:
        if reply.delivery is Delivery.REPLIED:
            try:
                juror = self.tariff.design.jurors[call.juror]
                if prompt_was_cut(juror, call, reply.input_tokens) and self.purpose_of(call) in JUDGING:
                    raise Void(PROMPT_CUT)
                self.read(call, reply.raw or b"", batch)
            except Void as void:
                reply.reason = str(void)
                return FAILED
            return ANSWERED
        if reply.delivery in (Delivery.BROKEN, Delivery.REJECTED):
            return FAILED
        return LOST if reply.status == 200 or reply.billed else UNBILLED

    def _cost(self, call: Sent, worst: Decimal, reply: Reply, batch: bool) -> tuple[Decimal, str]:
        if reply.billed is not None:
            return reply.billed, "billed"
        if reply.delivery not in (Delivery.REPLIED, Delivery.BROKEN) and reply.status != 200:
            return Decimal(0), "refused"
        # A count of zero is what some services send when they have not counted.
        if reply.input_tokens and reply.output_tokens and not reply.surcharge:
            price = price_of(self.tariff.design.jurors[call.juror])
            priced = price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens, reply.cache_write_tokens)
            return priced * (price.batch if batch else 1), "priced"
        return worst, "worst"

    def breach(self, call: Sent, cap: int, worst: Decimal, reply: Reply) -> Breached | None:
        """An event, if the service billed beyond what was reserved for the attempt."""
        price = price_of(self.tariff.design.jurors[call.juror])
        read, written = reply.input_tokens or 0, reply.output_tokens or 0
        priced = price.of(read, written, written=reply.cache_write_tokens) if read else worst
        if reply.surcharge:
            fault = f"used the dearer {reply.surcharge}, which was not asked for and may cost more than was booked"
        elif price.output and written > cap + (_FEW_TOKENS if read and priced <= worst else 0):
            fault = f"billed {written} output tokens against a cap of {cap}"
        elif price.input and read > (bound := self.tariff.input_bound(call)):
            fault = f"billed {read} input tokens against a bound of {bound} (see max_input_tokens)"
        elif reply.billed is None and priced > worst:
            fault = f"charged for writing to its cache, so a call cost ${usd(priced)} (see price.cache_write)"
        elif reply.billed is not None and reply.billed > round_up(min(worst, priced), _ROUNDING):
            fault = f"billed ${usd(reply.billed)} where its price allows ${usd(min(worst, priced))}"
        else:
            return None
        message = f'The service of "{call.juror}" {fault}.'
        return Breached(juror=call.juror, terms=self._terms(call.juror), message=message)

    def _terms(self, juror: str) -> str:
        return sha256(canonical(self.tariff.design.jurors[juror].model_dump(mode="json")))

    def refuse_after_breach(self, history: History) -> None:
        """A juror that overbilled is not asked again until its settings change or a version is registered."""
        terms = set(map(self._terms, self.tariff.design.jurors))
        for breached in history.since(Breached, Registered):
            if breached.terms in terms:
                raise self.refusal(breached)

    def refusal(self, breached: Breached) -> Refused:
        register = ", register that with `voirdire amend --reason ...`," if self.purpose == VOTE else ""
        return Refused(
            f"{breached.message} The money cap cannot be kept like that, so the run has stopped. "
            f"Mend the juror's price, bounds or providers{register} and run again."
        )


def voting_terms(plan: Plan, probed: dict[str, int] | None = None) -> AttemptTerms[Call]:
    return AttemptTerms(VOTE, Tariff(plan.design, probed), partial(read_answer, plan))
