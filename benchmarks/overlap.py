"""`voirdire overlap` on two long texts, varied and repetitive, at two sizes."""

import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import voirdire

LUCK = random.Random(0)
WORDS = ["".join(LUCK.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(30_000)]
KINDS: dict[str, Callable[[int], list[str]]] = {
    "word frequencies as in prose": lambda size: LUCK.choices(WORDS, [1 / rank for rank in range(1, 30_001)], k=size),
    "two words at random": lambda size: LUCK.choices(WORDS[:2], k=size),
    "one sentence, over and over": lambda size: WORDS[:20] * (size // 20),
    "one word, over and over": lambda size: WORDS[:1] * size,
}

with tempfile.TemporaryDirectory() as folder:
    files = [Path(folder, name) for name in "ab"]
    for kind, words in KINDS.items():
        costs = []
        for size in (250_000, 500_000):
            for file in files:
                file.write_text(" ".join(words(size)))
            costs.append(voirdire("overlap", *files))
        print(f"{kind:30} 500,000 words: {costs[1]}   {costs[1].wall / costs[0].wall:.2f} x the time for half")
