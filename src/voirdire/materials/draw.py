"""Seeded choices."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from random import Random
from typing import TypeVar

from voirdire.exact import sha256

Thing = TypeVar("Thing")


def seeded(*purpose: object) -> Random:
    """A generator that depends on nothing but its purpose, so that one draw never disturbs another."""
    return Random("\x1f".join(map(str, purpose)))


def luck(seed: int, name: str) -> str:
    """A sample takes the lowest first."""
    return sha256(f"{seed} {name}".encode())


def stratified(
    things: Sequence[Thing],
    size: int,
    stratum: Callable[[Thing], Hashable],
    name: Callable[[Thing], str],
    seed: int,
    cluster: Callable[[Thing], str] | None = None,
) -> list[Thing]:
    """A sample in the original order, from each stratum in proportion, by largest remainder.

    A thing's luck depends on its name alone, so samples from overlapping sets overlap as far as they can. In a
    stratum, every cluster gives one thing before any gives a second, since clusters are what a test counts.
    """
    by_luck = sorted(range(len(things)), key=lambda at: luck(seed, name(things[at])))
    if cluster:
        turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
        turn = {at: next(turns[stratum(things[at]), cluster(things[at])]) for at in by_luck}
        by_luck.sort(key=turn.__getitem__)
    strata: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in by_luck:
        strata[stratum(things[index])].append(index)
    groups = sorted(strata.values(), key=lambda group: -(len(group) * size % len(things)))
    quotas = [len(group) * size // len(things) for group in groups]
    spare = size - sum(quotas)
    drawn = (index for rank, group in enumerate(groups) for index in group[: quotas[rank] + (rank < spare)])
    return [things[index] for index in sorted(drawn)]
