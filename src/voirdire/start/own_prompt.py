"""A user's judge prompt as a juror's `prompt`: its placeholders in our spelling, and the way to read its answer."""

import re
from dataclasses import dataclass, field

from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.sheet import column_name
from voirdire.start.request import TableRequest, in_every_case, read_meaning
from voirdire.start.survey import Survey

_NAME = r"(\w[\w ]*?(?:\.\w+)*)"
_DOUBLE, _SINGLE = rf"\{{\{{ *{_NAME} *\}}\}}", rf"\$?(?<!\{{)\{{ *{_NAME} *\}}"
_NOT_A_VERDICT = re.compile(r"(?i)reason|explan|rational|comment|critique|feedback|justif|analysis|thought|confidence")
_SLOTS = {"A": "A", "1": "A", "B": "B", "2": "B", "C": "N", "TIE": "N"}
_WORD_PAIRS = (("pass", "fail"), ("correct", "incorrect"), ("yes", "no"), ("true", "false"))


def placeholders_in(prompt: str) -> list[str]:
    return list(dict.fromkeys(map(column_name, re.findall(_style(prompt), prompt))))


def _style(prompt: str) -> str:
    return _DOUBLE if re.search(_DOUBLE, prompt) else _SINGLE


@dataclass
class Converted:
    """The keys of the juror's `prompt`, and what was assumed."""

    keys: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def convert(prompt: str, table: Survey, request: TableRequest) -> Converted:
    made = Converted()
    shown = ["text"] if request.single else ["a", "b"]
    ours = _our_names(placeholders_in(prompt), shown, table, request, made)
    parts = re.split(_style(prompt), prompt)
    words, names = parts[::2], [ours[column_name(name)] for name in parts[1::2]]
    if names and _style(prompt) == _SINGLE and "{{" in prompt:
        # A Python format string doubles the braces that it means to send.
        words = [each.replace("{{", "{").replace("}}", "}") for each in words]
    text = words[0] + "".join(f"{{{{ {name} }}}}{after}" for name, after in zip(names, words[1:], strict=True))
    if set(shown) <= set(names):
        made.keys["user"] = text
    else:
        added = [*(["source"] if table.source and "source" not in names else []), *shown]
        made.keys |= {"system": text, "user": "\n\n".join(f"<{name}>\n{{{{ {name} }}}}\n</{name}>" for name in added)}
        made.notes.append("Your prompt has no place for the text, so it is the system message, and the text follows.")
    _add_reading(" ".join(words), request, made)
    _add_meanings(" ".join(words), request, made)
    return made


def _our_names(
    used: list[str], shown: list[str], table: Survey, request: TableRequest, made: Converted
) -> dict[str, str]:
    ours = {
        name: name for name in (*table.columns, *shown, "source", "question", "format") if name not in ("id", "cluster")
    }
    if "question" not in table.columns and table.source and not request.question:
        ours["question"] = "source"
    ours |= {table.source: "source"} if table.source else {}
    ours |= {column: role for role, column in table.spec.columns.items() if role in ("source", "reference")}
    named = [name for name in used if name in table.candidates]
    ours |= dict(zip(named, shown, strict=False))
    unknown, unfilled = (
        [name for name in used if name not in ours],
        [each for each in shown if each not in map(ours.get, used)],
    )
    if len(named) > len(shown) or len(unknown) not in (0, len(unfilled)):
        raise BadInput(
            f"{request.prompt}: its placeholders {', '.join(used)} do not fit the table. Name the column to "
            "judge with --candidate. Call the text to judge "
            f"{' and '.join(f'{{{each}}}' for each in shown)}, and name any other by its column: "
            f"{', '.join(table.columns)}."
        )
    if unknown:
        made.notes.append(f"In your prompt, the text to judge goes in place of {' and '.join(unknown)}.")
    return ours | dict(zip(unknown, unfilled, strict=False))


def _add_reading(prompt: str, request: TableRequest, made: Converted) -> None:
    keys = [key for key in dict.fromkeys(re.findall(r'"(\w+)"\s*:', prompt)) if not _NOT_A_VERDICT.search(key)]
    keys = [key for key in keys if key in ("pass", "score", "preference", "verdict")] or keys
    if (
        request.single
        and not (request.scale or request.pattern)
        and re.search(r"(?i)\b[01] *(-|–|to|and) *([3-9]|10|100)\b", prompt)
    ):
        raise BadInput(
            f"{request.prompt} seems to ask for a score. Give its range, as in --scale 1-5, or --scale 0-1 "
            "for pass or fail."
        )
    if (
        request.scale
        and request.scale != (0, 1)
        and not request.labels
        and not re.search(r"(?i)\d|scor|rat(e|ing)|\{\{ format", prompt + made.keys["user"])
    ):
        raise BadInput(
            f"{request.prompt} does not seem to ask for a score. For pass or fail, give --single in place of --scale."
        )
    if request.pattern:
        made.keys["pattern"] = request.pattern
    elif len(keys) == 1:
        made.keys["json_key"] = keys[0]
        made.notes.append(f'The answer is read from the JSON key "{keys[0]}".')
    elif keys:
        raise BadInput(
            f"{request.prompt} asks for the JSON keys {', '.join(keys)}. Say where the verdict is with "
            f'--pattern, such as \'"{keys[0]}": *"?(\\w+)\'.'
        )
    elif pattern := _pattern_for(prompt, request):
        made.keys["pattern"] = pattern
        made.notes.append(
            f"The verdict is found in each reply by the pattern {pattern} . If that is wrong, give --pattern."
        )
    elif "{{ format }}" not in made.keys["user"]:
        made.keys["user"] += "\n\n{{ format }}"
        made.notes.append(
            "Your prompt does not say how to answer, so a request for JSON is added. To send it unchanged, "
            "give --pattern."
        )


def _add_meanings(prompt: str, request: TableRequest, made: Converted) -> None:
    given = {verdict: read_meaning(meaning) for verdict, meaning in request.labels.items()}
    if not (given or request.single):
        offered = re.findall(r"\[\[(\w+)\]\]", prompt)
        given = {verdict: _SLOTS[verdict.upper()] for verdict in offered if verdict.upper() in _SLOTS}
    if given and not made.keys.keys() & {"pattern", "json_key"}:
        raise BadInput("--label needs to know where the verdict stands. Give --pattern too.")
    if given:
        made.keys["labels"] = in_every_case(given)
        made.notes.append(
            f"Its verdicts are read so: {', '.join(f'{said} = {meant}' for said, meant in given.items())}."
        )
    elif request.single and not request.scale and re.search(r"(?i)\b(yes|true)\b", prompt):
        made.notes.append(
            "YES AND TRUE COUNT AS A PASS. If your prompt asks about a fault, start again with --label "
            "yes=fail --label no=pass, or the same for true and false."
        )


def _pattern_for(prompt: str, request: TableRequest) -> str | None:
    if re.search(r"\[\[[^\[\]]+\]\]", prompt):
        return r"\[\[([^\[\]]+)\]\]"
    if not request.single:
        return None
    if request.scale and request.scale != (0, 1):
        number = r"(-?\d+(?:\.\d+)?)"
        return (
            rf"(?i)\b(?:score|rating|grade|result)\b[\s:=*\]]*(?:is )?{number}|\A\W*?{number}(?: ?/ ?\d+)?\W*(?:\n|\Z)"
        )
    for yes, no in _WORD_PAIRS:
        if all(re.search(rf"\b{word.upper()}\b", prompt) for word in (yes, no)):
            return rf"\b({yes.upper()}|{no.upper()})\b|(?i:\A\W*({yes}|{no})\b)"
    for yes, no in _WORD_PAIRS:
        if re.search(rf"(?i)\b{yes}\b.{{0,40}}\b(or|otherwise|else)\b.{{0,40}}\b{no}\b", prompt):
            return rf"(?im)(?:^|:)\W*({yes}|{no})\b"
    return None
