"""The language of a table's texts, which decides the edits that can be planted in them."""

from collections.abc import Iterable
from functools import cache
from itertools import islice

from langdetect import DetectorFactory, LangDetectException
from langdetect.detector_factory import PROFILES_DIRECTORY

from voirdire.materials.lexicon import language_code
from voirdire.materials.protected import prose_of

UNKNOWN = "und"
_TEXTS, _CHARACTERS, _SURE = 200, 500, 0.9


@cache
def _factory() -> DetectorFactory:
    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory


def language_of(texts: Iterable[str]) -> str:
    detector = _factory().create()
    detector.append(" ".join(prose_of(text[:_CHARACTERS]) for text in islice(texts, _TEXTS)))
    try:
        guesses = detector.get_probabilities()
    except LangDetectException:
        return UNKNOWN
    return language_code(guesses[0].lang) if guesses and guesses[0].prob >= _SURE else UNKNOWN
