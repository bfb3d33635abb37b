"""A simulated juror: its planted behaviour, written out as a reply."""

from voirdire.design.jurors import SimulatedJuror
from voirdire.design.model import Design
from voirdire.exact import Json, canonical
from voirdire.jurors.behaviour import draw_scores, draw_taste, draw_vote, lean, target_sense
from voirdire.jurors.seat import PLAIN_ENVELOPE, Reply
from voirdire.materials.draw import seeded
from voirdire.plan.plan import Call, factor


class SimulatedSeat:
    def __init__(self, juror: SimulatedJuror, design: Design) -> None:
        self.juror, self.design = juror, design

    def envelope(self, cap: int, replicate: int) -> str:
        return PLAIN_ENVELOPE

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply:
        juror, seed = self.juror, (self.design.seed, self.juror.seed)
        if juror.failure and seeded(*seed, attempt).random() < juror.failure:
            return Reply(raw=b"SIMULATED failure", provider="simulated")
        random = seeded(*seed, *((call.juror, call.item.arm, call.item.id) if juror.order_blind else (call.id,)))
        taste = juror.taste and draw_taste(juror, seeded(*seed, *(factor(name)(call) for name in juror.taste_by)))
        leaning, luck = lean(juror, self.design, call), random.random()
        vote = draw_vote(leaning.better, leaning.cuts(), float(taste), luck)
        answer: Json = {}
        if juror.gives_scores and self.design.task.senses:
            scores = draw_scores(self.design, target_sense(self.design, call), vote, luck < leaning.seen, random)
            slots = "AB"[:: call.slot_sign]
            answer = {slot: {sense: pair[side] for sense, pair in scores.items()} for side, slot in enumerate(slots)}
        answer |= {"preference": "NAB"[vote * call.slot_sign], "reason": "SIMULATED"}
        return Reply(raw=canonical(answer), provider="simulated")
