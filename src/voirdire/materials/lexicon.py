"""The word lists in `lexicon.toml`."""

import tomllib
from functools import cache
from importlib.resources import files

from voirdire.exact import Json

_CODES = {"english": "en", "german": "de", "french": "fr", "spanish": "es", "russian": "ru"}
_CODES |= {"deutsch": "de", "français": "fr", "español": "es", "русский": "ru"}


@cache
def lexicon() -> Json:
    return tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8"))


@cache
def function_words() -> frozenset[str]:
    return frozenset(" ".join(lexicon()["function_words"].values()).split())


def language_code(written: str) -> str:
    """The code for a tag such as de-AT, or for the name of a language that has word lists."""
    name = written.strip().lower()
    return _CODES.get(name, name.replace("_", "-").partition("-")[0])
