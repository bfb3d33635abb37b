"""The templates of the designs that `init` writes."""

import json
import re
from decimal import Decimal
from functools import cache
from importlib.resources import files as package_files

import tomlkit
from jinja2 import Environment, FunctionLoader, StrictUndefined

from voirdire.exact import Json


def render(name: str, **values: object) -> str:
    return _environment().get_template(name).render(**values)


@cache
def _environment() -> Environment:
    jinja = Environment(
        loader=FunctionLoader(_source), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    jinja.filters |= {"toml": _toml, "key": _key}
    return jinja


def _source(template: str) -> str:
    return package_files(__package__).joinpath("designs", f"{template}.toml.jinja").read_text("utf-8")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(each)}" for key, each in value.items()) + " }"
    return (
        str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    )


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def imported_design(keys: Json) -> bytes:
    advice = (
        "# Written by `voirdire import`. Add findings, then run `voirdire amend --reason ...` and `voirdire report`."
    )
    return f"{advice}\n\n{tomlkit.dumps(keys)}".encode()
