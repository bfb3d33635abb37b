"""The word lists in `lexicon.toml`."""

import tomllib
from functools import cache
from importlib.resources import files

from voirdire.exact import Json


@cache
def lexicon() -> Json:
    return tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8"))


@cache
def function_words() -> frozenset[str]:
    return frozenset(" ".join(lexicon()["function_words"].values()).split())
