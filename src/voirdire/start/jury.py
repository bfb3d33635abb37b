"""`--juror`, written out as tables of a design."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path

from voirdire.design.jurors import Price
from voirdire.design.workspace import load_workspace
from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import Json
from voirdire.jurors.encoders import has_light, has_torch

LOCAL = {
    "cosine": {"provider": "local", "model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"},
    "entailment": {
        "provider": "local",
        "model": "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
        "metric": "entailment",
    },
}
_WITHOUT_MODEL = ("simulated", "person", "function")


def best_installed() -> list[str]:
    """The local jurors that a design gets if it names none."""
    return list(LOCAL) if has_torch() else ["cosine"]


def installed_note() -> str:
    if has_torch():
        return "The jurors are the two local models that are installed, cosine and entailment. See --juror."
    other = "The extra `local` adds a stronger one, and --juror seats a chat model."
    if has_light():
        return f"The juror is the local model that is installed, cosine. {other}"
    return f"The juror is a local model, cosine, which needs the extra `light`: pip install '.[light]'. {other}"


def jury(folder: Path, written: Sequence[str]) -> tuple[list[str], dict[str, Json], list[str]]:
    """The names from the roster, the jurors that are described in full, and all the names in the order given."""
    roster, named, described, order = load_workspace(folder).jurors, [], dict[str, Json](), []
    for each in written or best_installed():
        if each in roster and written:
            named.append(name := each)
        elif each in LOCAL:
            described[name := each] = LOCAL[each]
        elif ":" in each or each in _WITHOUT_MODEL:
            name, juror = _described(each)
            described[name] = juror
        else:
            hint = did_you_mean(each, [*roster, *LOCAL])
            raise BadInput(f'--juror "{each}" is no known name, nor PROVIDER:MODEL[,KEY=VALUE...]. {hint}')
        if name in order:
            raise BadInput(f'Two jurors are called "{name}". Add name=... to one of them.')
        order.append(name)
    return named, described, order


def _described(written: str) -> tuple[str, Json]:
    head, *settings = written.split(",")
    provider, _, model = head.partition(":")
    keys = {key.strip(): _value(value.strip()) for key, _, value in (each.partition("=") for each in settings)}
    name = str(
        keys.pop("name", re.sub(r"[^\w-]", "-", model.rpartition("/")[2].replace("*", "").strip("_ ")) or provider)
    )
    juror: Json = {"provider": provider} | (
        {} if provider in _WITHOUT_MODEL else {"column" if provider == "column" else "model": model}
    )
    if "price" in keys:
        raise BadInput(f'--juror "{head}": a price is in dollars for a million tokens, as in input=2.50,output=10.')
    price = {part: keys.pop(part) for part in Price.model_fields if part in keys}
    return name, juror | keys | ({"price": price} if price else {})


def _value(written: str) -> object:
    with suppress(ValueError):
        return int(written)
    with suppress(InvalidOperation):
        return Decimal(written)
    return {"true": True, "false": False}.get(written, written)
