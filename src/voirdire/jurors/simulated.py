"""A simulated juror: its planted behaviour, written out as a reply."""

from voirdire.design.jurors import SIMULATED, SimulatedJuror
from voirdire.jurors.behaviour import draw_scores, draw_taste, draw_vote, lean, target_sense
from voirdire.jurors.marking import Marker, criteria_scores, guess
from voirdire.materials.draw import seeded
from voirdire.plan.plan import Call, Plan, factor
from voirdire.plan.request import PLAIN_ENVELOPE
from voirdire.services.reply import Reply
from voirdire.tasks.answer import Answer


class SimulatedClient:
    """Draws each answer from the juror's behaviour, seeded by the call."""

    def __init__(self, juror: SimulatedJuror, plan: Plan) -> None:
        self.juror, self.design, self.task, self._marker = juror, plan.design, plan.task, Marker(plan)

    def envelope(self, cap: int, replicate: int) -> str:
        return PLAIN_ENVELOPE

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply:
        juror, seed = self.juror, (self.design.seed, self.juror.seed)
        if juror.failure and seeded(*seed, attempt).random() < juror.failure:
            return Reply(raw=b"SIMULATED failure", provider="simulated")
        answer = self._mark(call, seed) if call.is_single else self._choose(call, seed)
        return Reply(raw=self.task.simulated_reply(answer, call.order), provider="simulated")

    def _mark(self, call: Call, seed: tuple[int, int]) -> Answer:
        juror, task, random = self.juror, self.design.task, seeded(*seed, call.id)
        luck, shared = random.random(), random.random() < juror.taste
        guesses = seeded(*seed, *(factor(name)(call) for name in juror.taste_by)) if shared else random
        vote = self._marker.marking(juror, call).draw(luck, guess(task, guesses))
        return Answer(vote, criteria_scores(task, vote) if juror.gives_scores else {}, SIMULATED)

    def _choose(self, call: Call, seed: tuple[int, int]) -> Answer:
        juror = self.juror
        random = seeded(*seed, *((call.juror, call.item.arm, call.item.id) if juror.order_blind else (call.id,)))
        taste = juror.taste and draw_taste(juror, seeded(*seed, *(factor(name)(call) for name in juror.taste_by)))
        leaning, luck = lean(juror, self.design, call), random.random()
        vote = draw_vote(leaning.better, leaning.cuts, float(taste), luck)
        scores = {}
        if juror.gives_scores:
            scores = draw_scores(self.design, target_sense(self.design, call), vote, luck < leaning.seen, random)
        return Answer(vote, scores, SIMULATED)
