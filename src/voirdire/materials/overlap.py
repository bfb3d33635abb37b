"""The wording that two texts share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from voirdire.materials.lexicon import function_words
from voirdire.materials.measure import tokens


@dataclass(frozen=True)
class Overlap:
    n: int
    shared: int
    """Distinct runs of n tokens that both texts have."""
    longest_run: int
    run: str
    content_words: int
    """The words of the longest run that are not function words."""
    tokens: tuple[int, int]


def overlap(first: str, second: str, n: int = 12) -> Overlap:
    numbers: dict[str, int] = {}
    one, other = ([numbers.setdefault(token, len(numbers)) for token in tokens(text)] for text in (first, second))
    lengths = list(_shared_lengths(one, other))
    shared = {tuple(other[end - n : end]) for end, length in enumerate(lengths, 1) if length >= n}
    longest, words = max(lengths, default=0), list(numbers)
    end = lengths.index(longest) + 1 if lengths else 0
    run = [words[number] for number in other[end - longest : end]]
    content = sum(word not in function_words() for word in run)
    return Overlap(n, len(shared), longest, " ".join(run), content, (len(one), len(other)))


def _shared_lengths(one: Sequence[int], other: Sequence[int]) -> Iterator[int]:
    """For each token of the other text, the length of the longest shared run that ends there.

    A suffix automaton takes linear time, however much the texts repeat themselves.
    """
    moves, links, lengths = _automaton(one)
    state = length = 0
    for token in other:
        while state and token not in moves[state]:
            state = links[state]
            length = lengths[state]
        state = moves[state].get(token, 0)
        length = length + 1 if state else 0
        yield length


def _automaton(text: Sequence[int]) -> tuple[list[dict[int, int]], list[int], list[int]]:
    moves: list[dict[int, int]] = [{}]
    links, lengths, last = [-1], [0], 0
    for token in text:
        state, last = last, len(moves)
        moves.append({})
        links.append(0)
        lengths.append(lengths[state] + 1)
        while state >= 0 and token not in moves[state]:
            moves[state][token] = last
            state = links[state]
        if state < 0:
            continue
        reached = links[last] = moves[state][token]
        if lengths[reached] > lengths[state] + 1:
            clone = len(moves)
            moves.append(moves[reached].copy())
            links.append(links[reached])
            lengths.append(lengths[state] + 1)
            links[reached] = links[last] = clone
            while state >= 0 and moves[state].get(token) == reached:
                moves[state][token] = clone
                state = links[state]
    return moves, links, lengths
