"""A simulated juror: its planted behaviour, written out as a reply."""

from voirdire.design.jurors import SIMULATED, SimulatedJuror
from voirdire.design.model import Design
from voirdire.jurors.behaviour import draw_scores, draw_taste, draw_vote, lean, target_sense
from voirdire.materials.draw import seeded
from voirdire.plan.plan import Call, factor
from voirdire.plan.request import PLAIN_ENVELOPE
from voirdire.services.reply import Reply
from voirdire.tasks.pair import Answer, PairTask


class SimulatedClient:
    """Draws each answer from the juror's behaviour, seeded by the call."""

    def __init__(self, juror: SimulatedJuror, design: Design) -> None:
        self.juror, self.design, self.task = juror, design, PairTask(design.task)

    def envelope(self, cap: int, replicate: int) -> str:
        return PLAIN_ENVELOPE

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply:
        juror, seed = self.juror, (self.design.seed, self.juror.seed)
        if juror.failure and seeded(*seed, attempt).random() < juror.failure:
            return Reply(raw=b"SIMULATED failure", provider="simulated")
        random = seeded(*seed, *((call.juror, call.item.arm, call.item.id) if juror.order_blind else (call.id,)))
        taste = juror.taste and draw_taste(juror, seeded(*seed, *(factor(name)(call) for name in juror.taste_by)))
        leaning, luck = lean(juror, self.design, call), random.random()
        vote = draw_vote(leaning.better, leaning.cuts, float(taste), luck)
        scores = {}
        if juror.gives_scores:
            scores = draw_scores(self.design, target_sense(self.design, call), vote, luck < leaning.seen, random)
        return Reply(raw=self.task.simulated_reply(Answer(vote, scores, SIMULATED), call.order), provider="simulated")
