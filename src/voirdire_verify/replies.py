"""Read a vote, and what it cost, from a raw reply."""

import itertools
import json
import re
from collections.abc import Callable
from decimal import ROUND_CEILING, Decimal
from typing import Any, NamedTuple

from .cells import Scale, higher, read_double
from .plan import Call, Scores, Version
from .record import Fault, Json, require
from .words import count_words, most_words

BAD_ENDS = ("length", "max_tokens", "model_context_window_exceeded", "error", "content_filter", "refusal")
BAD_ENDS += ("schema_enforcement_failed", "insufficient_system_resource")  # type: ignore[assignment]
GOOD_ENDS = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")
MARKS = {
    f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "scratchpad", "seed:think")
}
MARKS |= {"[THINK]": "[/THINK]", "◁think▷": "◁/think▷", "<|begin_of_thought|>": "<|end_of_thought|>"}
MARKS |= {"<|START_THINKING|>": "<|END_THINKING|>"}
REASONING_ENDS = ("assistantfinal", "<|channel|>final")
OPENING, CLOSING = (*MARKS, "<|channel|>analysis"), (*MARKS.values(), *REASONING_ENDS)
SLOTS = {"A": 1, "B": -1, "N": 0}
DEEP, LONG = 200, 640  # Every Python reads JSON that is nested less deep, and integers with fewer digits.


class Answer(NamedTuple):
    vote: int  # In a pair, +1 is for slot A.
    scores: Scores | None = None
    own: float | None = None  # A metric's own number.


def unique(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has a key twice")
    return found


def forbid(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) < LONG else Decimal(digits)


def fraction(digits: str) -> Decimal | None:
    return None if len(digits.lower().partition("e")[2].lstrip("+-")) > 15 else Decimal(digits)


BODY = json.JSONDecoder(parse_int=integer, parse_float=fraction)
CONTENT = json.JSONDecoder(object_pairs_hook=unique, parse_int=integer, parse_constant=forbid, strict=False)


def is_extreme(reply: bytes) -> bool:
    """Whether sound readers of JSON differ on it: it is very deep, or has a very long number or a raw surrogate."""
    if re.search(rb"\xed[\xa0-\xbf]", reply):
        return True
    depths = itertools.accumulate(1 if bracket in b"[{" else -1 for bracket in re.sub(rb"[^][{}]+", b"", reply))
    return max(depths, default=0) > DEEP or any(len(digits) >= LONG for digits in re.findall(rb"\d+", reply))


def shallow(text: str) -> str:
    """The same JSON, with null for what is nested too deep to matter."""
    parts: list[str] = []
    depth = at = 0
    for match in re.finditer(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', text, re.DOTALL):
        if match[0] in "[{" and (depth := depth + 1) == DEEP:
            parts += text[at : match.start()], "null"
        elif match[0] in "]}" and (depth := depth - 1) == DEEP - 1:
            at = match.end()
    return "".join(parts) + (text[at:] if depth < DEEP else "")


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path, or None. A service may send anything."""
    for key in path:
        if type(value) is dict:
            value = value.get(key)
        elif key == 0 and type(value) is list and value:
            value = value[0]
        else:
            return None
    return value


def read_body(reply: bytes) -> Any:
    try:
        text = reply.decode(json.detect_encoding(reply), "surrogatepass")
        try:
            return BODY.decode(text)
        except RecursionError:
            return BODY.decode(shallow(text))
    except ValueError:
        return None


def is_anthropic(line: Any) -> bool:
    return isinstance(line, dict) and "result" in line


def body_of(line: Any) -> Any:
    """The body in a line of a batch's output."""
    if is_anthropic(line):
        return dig(line, "result", "message" if dig(line, "result", "type") == "succeeded" else "error")
    return dig(line, "response", "body")


def check_line(line: Any, attempt: str, suffix: str, status: int | None) -> None:
    if is_anthropic(line):
        attempt, fits = attempt.replace(".", "_"), (dig(line, "result", "type") == "succeeded") == (status == 200)
    else:
        fits = dig(line, "response", "status_code") == status
    require(dig(line, "custom_id") == attempt + suffix, "its line of the batch is another attempt's")
    require(fits, "its status is not its line's")


def chat_content(body: Any, status: int | None, strict: bool = False) -> str:
    """The content, which is empty if the body makes the vote void."""
    if status != 200 or not isinstance(body, dict):
        return ""
    choice = dig(body, "choices", 0)
    errors = body.get("error") or dig(choice, "error") or dig(choice, "message", "refusal")
    finish = body.get("stop_reason") or dig(choice, "finish_reason")
    if errors or finish in BAD_ENDS or (strict and str(finish).lower() not in GOOD_ENDS):
        return ""
    content = dig(choice, "message", "content") if "choices" in body else body.get("content")
    if isinstance(content, list):
        parts = (part.get("text") for part in content if dig(part, "type") == "text")
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def was_cut(call: Call, juror: Json, tokens: int | None) -> bool:
    """Whether a server read too few tokens to have been given the whole prompt."""
    if juror["provider"] != "openai-compatible" or tokens is None or tokens < 512:
        return False
    system, user = call.filled().values()
    if 10 * tokens >= 9 * (most_words(system) + most_words(user)):
        return False
    return 10 * tokens < 9 * (count_words(system) + count_words(user))


def is_json(content: str) -> bool:
    try:
        CONTENT.decode(content)
    except RecursionError:
        return is_json(shallow(content))
    except ValueError:
        return False
    return True


def without_reasoning(content: str) -> str:
    """What remains, which is nothing if the reasoning never ended."""
    if is_json(content):
        return content
    if re.match(r"\s*analysis[^\sa-z:,.]", content) and not any(end in content for end in REASONING_ENDS):
        return ""
    for opening, closing in MARKS.items():
        kept, at = [], 0
        while (start := content.find(opening, at)) >= 0 and (end := content.find(closing, start)) >= 0:
            kept.append(content[at:start])
            at = end + len(closing)
        content = "".join(kept) + content[at:]
    rest = min((content.rpartition(mark)[2] for mark in CLOSING), key=len)
    return "" if any(mark in rest for mark in OPENING) else rest


def json_verdicts(content: str, key: str) -> list[Json]:
    tail = content.rpartition("</think>")[2]
    try:
        objects = [CONTENT.decode(content)]
    except (ValueError, RecursionError):
        require("<think>" not in tail, "unfinished thought")
        objects, end = [], 0
        for opening in re.finditer(r'\{(?=\s*")', tail):
            try:
                if opening.start() >= end:
                    found, end = CONTENT.raw_decode(tail, opening.start())
                    objects.append(found)
            except (ValueError, RecursionError):
                continue
    verdicts = [found for found in objects if isinstance(found, dict) and key in found]
    require(len(re.findall(rf'(?<!\\)"{re.escape(key)}"\s*:', tail)) <= len(verdicts), "an unreadable verdict")
    return verdicts


def score(value: Any, scale: list[int]) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", value):
        value = int(value.strip())
    require(type(value) in (int, float) and scale[0] <= value <= scale[1] and value == int(value), "a bad score")
    return int(value)


def written(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, default=str)


def is_turned(word: str, meaning: str, scale: Scale) -> bool:
    """Whether a label makes one grade of another."""
    before, after = scale.vote(word), scale.vote(meaning)
    return before is not None and after is not None and before != after


def verdicts(content: str, juror: str, version: Version) -> list[tuple[Any, Json]]:
    """Each verdict's word, labelled where it has to be, and its object."""
    prompt = version.jurors[juror]["prompt"]
    labels = {word: str(meaning) for word, meaning in prompt["labels"].items()} if prompt else {}

    def labelled(word: str, otherwise: str) -> str:
        if not version.single:
            return labels.get(word, otherwise)
        for form in (word, word.lower(), word.upper(), word.capitalize(), word.removesuffix(".0")):
            if form in labels:
                return labels[form]
        require(not any(is_turned(*entry, version.scale) for entry in labels.items()), "no label beside turned ones")
        return otherwise

    if juror in version.patterned:
        require("<think>" not in (tail := content.rpartition("</think>")[2]), "unfinished thought")
        found = [next(filter(None, m.groups()), "").strip() for m in re.finditer(prompt["pattern"], tail)]
        kept = {"all": found, "first": found[:1], "last": found[-1:]}[prompt["take"]]
        return [(labelled(word, word.upper()), {}) for word in kept]
    key = version.keys.get(juror) or (version.scale.key if version.single else "preference")
    objects = json_verdicts(content, key)
    if version.single or juror in version.keys:
        return [(labelled(word := written(found[key]), word), found) for found in objects]
    return [(found[key], found) for found in objects]


def choice(word: Any, verdict: Json, juror: str, version: Version) -> Answer:
    task = version.design["task"]
    slots = "ABN" if task["allow_none"] or juror in version.blind else "AB"
    require(isinstance(word, str) and word.strip().upper() in set(slots), "a bad choice")
    senses = task["senses"] if juror in version.scoring else ()
    scores = {sense: tuple(score(dig(verdict, slot, sense), task["scale"]) for slot in "AB") for sense in senses}
    return Answer(SLOTS[word.strip().upper()], scores or None)


def grades(word: str, verdict: Json, juror: str, version: Version) -> Answer:
    def vote(text: str) -> int:
        if (found := version.scale.vote(text)) is None:
            raise Fault("no grade")
        return found

    senses = version.design["task"]["senses"] if juror in version.scoring else ()
    scores: Scores = {sense: (vote(written(dig(verdict, "criteria", sense))),) for sense in senses}
    return Answer(vote(word), scores or None)


def measure(content: str, juror: str, version: Version) -> Answer:
    number, pass_at = dig(json_verdicts(content, "metric"), 0, "metric"), version.jurors[juror]["pass_at"]
    require(type(number) in (int, float, Decimal), "no number")
    own = float(Decimal(number))
    return Answer(version.scale.width * (pass_at is not None and own >= float(pass_at)), None, own)


def read_answer(content: str, juror: str, version: Version, strict: bool = False) -> Answer | None:
    """None is a void vote."""
    if not (content := without_reasoning(content) if strict else content):
        return None
    try:
        if juror in version.metrics:
            return measure(content, juror, version)
        read = grades if version.single else choice
        answers = [read(word, verdict, juror, version) for word, verdict in verdicts(content, juror, version)]
    except Fault:
        return None
    return answers[0] if answers and answers.count(answers[0]) == len(answers) else None


def agrees_with_cells(content: str, answer: Answer | None, call: Call, version: Version) -> bool:
    """Whether a column juror's reply, which gave this answer, says what the table holds."""
    cells = version.cells(call)
    if not version.single:
        a, b = map(read_double, cells)
        return (answer and answer.vote) == (None if a is None or b is None else higher(a, b))
    if call.juror in version.metrics:
        return (answer and answer.own) == read_double(cells[0])
    if version.jurors[call.juror]["prompt"]:
        return content == cells[0]
    try:
        return bool(dig(CONTENT.decode(content), version.scale.key) == cells[0])
    except (ValueError, RecursionError):
        return False


def as_count(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value < 10**12 else None
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        value = Decimal(value)
    if type(value) is not Decimal or not 0 <= value < 10**12:
        return None
    return int(value.to_integral_value(ROUND_CEILING)) if value else 0


def as_integer(value: Any) -> int | None:
    """A count, as format 1 read it."""
    return value if type(value) is int and value >= 0 else None


def count_tokens(usage: Any, reader: Callable[[Any], int | None] = as_count) -> tuple[int | None, int | None]:
    def count(key: str) -> int | None:
        return reader(usage.get(key))

    if not isinstance(usage, dict):
        return None, None
    read, written = count("prompt_tokens"), count("completion_tokens")
    if read is None and (read := count("input_tokens")) is not None:
        read += (count("cache_creation_input_tokens") or 0) + (count("cache_read_input_tokens") or 0)
        written = count("output_tokens")
    if read is None or written is None:
        return read, written
    rest = (count("total_tokens") or 0) - read
    return read, max(written, reader(dig(usage, "completion_tokens_details", "reasoning_tokens")) or 0, rest)


def billed(usage: Any) -> Decimal:
    parts = [usage["cost"]]
    if usage.get("is_byok") is True:
        parts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    return sum((Decimal(part).quantize(Decimal("1e-12"), ROUND_CEILING) for part in parts), Decimal(0))


def cache_tokens(usage: Any, tokens: int) -> tuple[int, int]:
    """Of so many input tokens, those read from a cache and those written to one."""

    def first(detail: str, *keys: str) -> int:
        for value in dig(usage, "prompt_tokens_details", detail), *map(usage.get, keys):
            if value is not None and (count := as_count(value)) is not None:
                return count
        return 0

    stored = min(first("cache_write_tokens", "cache_creation_input_tokens"), tokens)
    return min(first("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"), tokens - stored), stored


def priced(price: Json | None, read: int, written: int, batch: bool, cached: int = 0, stored: int = 0) -> Decimal:
    """`cached` and `stored` are the parts of `read` that came from a cache and that went into one."""
    if not price:
        return Decimal(0)
    plain = Decimal(price["input"])
    usd = (read - cached - stored) * plain + written * Decimal(price["output"])
    if cached:
        usd += cached * (plain if price["cached"] is None else Decimal(price["cached"]))
    if stored:
        usd += stored * (plain * Decimal("1.25") if price["cache_write"] is None else Decimal(price["cache_write"]))
    usd = usd / 10**6 + Decimal(price["request"])
    return usd * Decimal(price["batch"]) if batch else usd
