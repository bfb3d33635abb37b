"""What could tell two passages apart without reading them."""

import unicodedata
from collections import Counter
from dataclasses import replace
from functools import cache
from statistics import fmean, pstdev
from typing import NamedTuple

import regex

from voirdire.materials.item import Item
from voirdire.materials.lexicon import lexicon
from voirdire.materials.log import PairProfile, PassageProfile, Spelling
from voirdire.materials.measure import paragraphs, sentences, word_count

_TELLING_LENGTH = 0.2
_TELLING_WORDS = 10


class _Spelt(NamedTuple):
    """A passage's words in each spelling of one kind, with their stems."""

    british: list[tuple[str, str]]
    american: list[tuple[str, str]]


def profile_of(item: Item) -> PairProfile:
    profile = compare(item.text, item.rival)
    if not item.edits:
        return profile
    return replace(
        profile,
        types=[edit.type for edit in item.edits],
        edits=[f"{edit.find[:60]} → {edit.replace[:60]}" for edit in item.edits],
        sites_per_100_words=round(100 * len(item.edits) / word_count(item.text), 2),
    )


def compare(text: str, rival: str) -> PairProfile:
    """The two profiles, their differences, and flags for those that show at a glance."""
    in_text, in_rival = _spelt(text), _spelt(rival)
    ours, theirs = _profile(text, rival, in_text, in_rival), _profile(rival, text, in_rival, in_text)
    difference = theirs.words - ours.words
    flags = []
    if abs(difference) >= max(_TELLING_WORDS, _TELLING_LENGTH * ours.words):
        flags.append(f"lengths differ: {ours.words} and {theirs.words} words")
    if ours.paragraphs != theirs.paragraphs:
        flags.append(f"paragraph counts differ: {ours.paragraphs} and {theirs.paragraphs}")
    if odd := [char for char in ours.own_characters + theirs.own_characters if _stands_out(char, text, rival)]:
        flags.append(f"only one passage has {' '.join(map(repr, odd[:8]))}")
    if _leaning(ours) * _leaning(theirs) < 0:
        flags.append("one passage has British spelling, the other American")
    return PairProfile(ours, theirs, round(difference / max(1, ours.words), 4), flags)


def _profile(passage: str, other: str, here: dict[str, _Spelt], there: dict[str, _Spelt]) -> PassageProfile:
    lengths = [word_count(sentence) for sentence in sentences(passage)] or [0]
    variants = set()
    for name, own in here.items():
        for words, opposite in ((own.british, there[name].american), (own.american, there[name].british)):
            stems = {stem for _, stem in opposite}
            variants |= {word for word, stem in words if stem in stems}
    return PassageProfile(
        words=word_count(passage),
        sentences=len(lengths),
        sentence_mean=round(fmean(lengths), 2),
        sentence_sd=round(pstdev(lengths), 2),
        paragraphs=len(paragraphs(passage)),
        punctuation=dict(sorted(Counter(regex.findall(r"\p{P}", passage)).items())),
        spelling={name: Spelling(len(own.british), len(own.american)) for name, own in here.items()},
        spelt_otherwise_there=sorted(variants),
        own_characters=sorted(set(passage) - set(other)),
    )


def _spelt(passage: str) -> dict[str, _Spelt]:
    lowered = passage.lower()
    return {
        name: _Spelt(british.findall(lowered), american.findall(lowered))
        for name, (british, american) in _spellings().items()
    }


@cache
def _spellings() -> "dict[str, list[regex.Pattern[str]]]":
    return {
        name: [regex.compile(rf"\b(({'|'.join(stems.split())}){ending})\b") for ending in endings]
        for name, (stems, *endings) in lexicon()["spellings"].items()
    }


def _leaning(profile: PassageProfile) -> int:
    return profile.total_spelling.british - profile.total_spelling.american


def _stands_out(char: str, text: str, rival: str) -> bool:
    """Unusual marks do, and letters of a script that the other passage lacks. Another comma or letter does not."""
    if not char.isalpha():
        return not char.isdigit() and char not in " \n.,;:!?'\"-。、，"
    other = rival if char in text else text
    return _script(char) not in map(_script, set(other))


def _script(char: str) -> str:
    return unicodedata.name(char, "").partition(" ")[0]
