"""A metric model on this machine. It scores each passage against the source, sentence by aligned sentence."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from voirdire.design.jurors import LocalJuror
from voirdire.errors import BadInput
from voirdire.jurors.alignment import Bead, align, pieces
from voirdire.jurors.encoders import extra_needed, has_light, has_torch, load_encoder, load_with_torch
from voirdire.jurors.model_files import locate, models_of
from voirdire.plan.plan import Call
from voirdire.serial import canonical
from voirdire.services.reply import Delivery, Reply
from voirdire.tasks import TaskShape

# Short enough that the largest bead fits an entailment model's 512 tokens.
_PIECE_TOKENS = 80
# Jurors share loaded models, and a tokeniser keeps its padding and truncation as state, so one thread scores for all.
_SCORER = ThreadPoolExecutor(1)


class _TooLong(Exception):
    pass


class LocalClient:
    """Scores each passage with a loaded model. Of two, it prefers the higher."""

    def __init__(
        self, name: str, juror: LocalJuror, folder: Path, task: TaskShape, frozen: Mapping[str, str] | None = None
    ) -> None:
        """`frozen` has the revisions that were registered."""
        self.task, entails = task, juror.metric == "entailment"
        if not has_torch() and (entails or not has_light()):
            raise extra_needed("local" if entails else "light")
        models = [locate(each, folder, frozen or {}) for each in models_of(juror)]
        self.encoder = load_encoder(models[-1])
        self.classifier = load_with_torch("CrossEncoder", models[0]) if entails else None
        self.model = f"{juror.model}@{models[0].revision}"
        if self.classifier:
            labels = {label.lower(): at for at, label in self.classifier.model.config.id2label.items()}
            if "entailment" not in labels:
                raise BadInput(f'jurors.{name}: {juror.model} has no "entailment" label. Try metric = "cosine".')
            self._entailment = labels["entailment"]
            self.model += f", aligned by {juror.aligner}@{models[-1].revision}"
        # Each piece is scored once, so that passages which share a sentence share its score to the last bit.
        self._vectors: dict[str, Any] = {}
        self._entailed: dict[tuple[str, str], float] = {}
        self._scores: dict[tuple[str, str], float] = {}

    def envelope(self, cap: int, replicate: int) -> str:
        return canonical({name: f"{{{{{name}}}}}" for name in ("source", *self.task.shown)}).decode()

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply:
        known = call.values()
        try:
            numbers = await asyncio.wrap_future(
                _SCORER.submit(lambda: [self.score(known["source"], known[slot]) for slot in self.task.shown])
            )
        except _TooLong:
            return Reply(Delivery.REJECTED, reason="a sentence is too long for the model, and is never truncated")
        return Reply(raw=self.task.metric_reply(numbers), provider="local", model=self.model)

    def score(self, source: str, passage: str) -> float:
        """The mean score of the beads, by length. What aligns with nothing scores zero."""
        if (source, passage) not in self._scores:
            self._scores[source, passage] = round(
                self._score(pieces(source, self._fits), pieces(passage, self._fits)), 6
            )
        return self._scores[source, passage]

    def _fits(self, piece: str) -> bool:
        return self.encoder.tokens(piece) <= min(_PIECE_TOKENS, self.encoder.max_tokens)

    def _score(self, *sides: list[str]) -> float:
        if new := [piece for piece in dict.fromkeys(sides[0] + sides[1]) if piece not in self._vectors]:
            vectors = self.encoder.encode(new)
            self._vectors.update(zip(new, vectors, strict=True))

        @cache
        def direction(side: int, span: range) -> Any:
            vector: Any = sum(len(sides[side][at]) * self._vectors[sides[side][at]] for at in span)
            return vector / (vector @ vector) ** 0.5

        def cosine(bead: Bead) -> float:
            return float(direction(0, bead[0]) @ direction(1, bead[1]))

        def weight(bead: Bead) -> int:
            return sum(len(side[at]) for side, span in zip(sides, bead, strict=True) for at in span)

        beads = align(len(sides[0]), len(sides[1]), cosine, weight)
        matched = [bead for bead in beads if all(bead)]
        texts = [
            tuple(" ".join(side[at] for at in span) for side, span in zip(sides, bead, strict=True)) for bead in matched
        ]
        scores = self._entailments(texts) if self.classifier else list(map(cosine, matched))
        return sum(score * weight(bead) for score, bead in zip(scores, matched, strict=True)) / sum(map(weight, beads))

    def _entailments(self, texts: list[tuple[str, ...]]) -> list[float]:
        """Both ways, since an addition breaks one of them and an omission the other."""
        assert self.classifier
        both_ways = [pair for source, target in texts for pair in ((source, target), (target, source))]
        if new := [pair for pair in dict.fromkeys(both_ways) if pair not in self._entailed]:
            tokenizer = self.classifier.tokenizer
            if any(len(tokenizer(*pair, verbose=False)["input_ids"]) > tokenizer.model_max_length for pair in new):
                raise _TooLong
            chances = self.classifier.predict(new, apply_softmax=True, batch_size=10, show_progress_bar=False)
            self._entailed.update(zip(new, map(float, chances[:, self._entailment]), strict=True))
        return [(self._entailed[source, target] + self._entailed[target, source]) / 2 for source, target in texts]
