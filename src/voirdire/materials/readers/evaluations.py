"""What Inspect AI and promptfoo write: a row for each model's output, with each scorer's verdict."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.readers.extra import library
from voirdire.materials.readers.nested import as_text, cells_of, parse
from voirdire.materials.readers.workbook import MAX_UNPACKED
from voirdire.materials.sheet import Sheet, from_records
from voirdire.untrusted import dig

INSPECT, PROMPTFOO = "Inspect AI", "promptfoo"
SCORE, REASON = "score.", "reason."
"""What a scorer's name follows, in the names of its columns."""
INSPECT_GRADES = {"C": "pass", "I": "fail", "N": "fail", "P": "0.5"}
_PROVIDER_FAILED = "2"


def is_inspect_log(whole: object) -> bool:
    return isinstance(dig(whole, "eval", "model"), str) and dig(whole, "plan") is not None


def is_promptfoo_output(whole: object) -> bool:
    return dig(whole, "results", "results", 0, "testIdx") is not None


@contextmanager
def _understood(file: str, maker: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise BadInput(f"{file}: this is not a whole file of {maker}, in a form that is known ({error!r}).") from None


def read_inspect_archive(data: bytes, file: str) -> Sheet:
    zipfile = library("zipfile" if sys.version_info >= (3, 14) else "backports.zstd.zipfile", file)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise BadInput(f"{file} unpacks to over {MAX_UNPACKED >> 20} MB. Cut it down first.")
        header = parse(archive.read("header.json"))
        names = [name for name in dict.fromkeys(archive.namelist()) if name.startswith("samples/")]
        return inspect_sheet(header, (parse(archive.read(name)) for name in names), file)
    except BadInput:
        raise
    except Exception as error:  # Each way of compressing has errors of its own.
        raise BadInput(f"{file}: this is not a finished log of {INSPECT} ({error}).") from None


def inspect_sheet(header: Json, samples: Iterable[Json], file: str) -> Sheet:
    with _understood(file, INSPECT):
        repeated = int(dig(header, "eval", "config", "epochs") or 1) > 1
        rows = [_sample(each, header["eval"]["model"], repeated) for each in samples]
        # An archive has them in the order in which they finished.
        places = {name: at for at, name in enumerate(dig(header, "eval", "dataset", "sample_ids") or [])}
        rows.sort(key=lambda row: (places.get(row.get("cluster", row["id"]), 0), row["id"]))
    return replace(from_records(enumerate(rows, 1), file), maker=INSPECT, is_long=True)


def _sample(sample: Json, model: str, repeated: bool) -> dict[str, str]:
    def words(value: object) -> str:
        text = as_text(value)
        return as_text(dig(sample, "attachments", text.removeprefix("attachment://")) or text)

    name, target = as_text(sample["id"]), sample.get("target")
    row = {"id": f"{name}:{sample['epoch']}", "cluster": name} if repeated else {"id": name}
    row |= {
        "system": model,
        "source": words(sample["input"]),
        "text": words(dig(sample, "output", "choices", 0, "message")),
        "reference": "\n".join(map(as_text, target)) if isinstance(target, list) else as_text(target),
    }
    for scorer, score in (sample.get("scores") or {}).items():
        value = score["value"]
        parts = {f"{scorer}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {scorer: value}
        for part, grade in parts.items():
            row[SCORE + part] = INSPECT_GRADES.get(as_text(grade), as_text(grade))
            row[REASON + part] = words(score.get("explanation"))
    return row | _others(sample.get("metadata") or {}, row)


def _others(values: Json, row: dict[str, str]) -> dict[str, str]:
    """An `expected` among them is a model answer, and not people's label of this one."""
    taken = {*row, "cluster", "expected", "rival"}
    return {f"metadata.{name}" if name.lower() in taken else name: cell for name, cell in cells_of(values).items()}


def promptfoo_sheet(whole: Json, file: str) -> Sheet:
    with _understood(file, PROMPTFOO):
        results = sorted(whole["results"]["results"], key=lambda each: (int(each["testIdx"]), int(each["promptIdx"])))
        prompts = list(dict.fromkeys(dig(each, "prompt", "label") for each in results))
        rows = [_result(each, prompts) for each in results]
    return replace(from_records(enumerate(rows, 1), file), maker=PROMPTFOO, is_long=True)


def _result(result: Json, prompts: list[Any]) -> dict[str, str]:
    """Where prompts are compared, the source is the test's variables alone."""
    provider, values = result["provider"].get("label") or result["provider"]["id"], result.get("vars") or {}
    prompt = f" prompt {prompts.index(dig(result, 'prompt', 'label')) + 1}" if prompts[1:] else ""
    source = as_text(dig(result, "prompt", "raw"))
    if prompts[1:]:
        source = "\n".join(f"{name}: {as_text(value)}" for name, value in values.items())
    row = {
        "id": str(int(result["testIdx"]) + 1),
        "system": provider + prompt,
        "source": source,
        "text": as_text(dig(result, "response", "output")),
    }
    seen: Counter[str] = Counter()
    verdicts = dig(result, "gradingResult", "componentResults") or []
    for verdict in verdicts if result.get("failureReason") != _PROVIDER_FAILED else ():
        kind = dig(verdict, "assertion", "metric") or dig(verdict, "assertion", "type") or "assertion"
        seen[kind] += 1
        name = kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"
        row |= {SCORE + name: "pass" if verdict["pass"] else "fail", REASON + name: as_text(verdict.get("reason"))}
    return row | _others(values, row)
