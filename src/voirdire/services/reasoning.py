"""Taking a model's reasoning out of its reply, so that no draft of a verdict is read as one."""

import json
import re
from itertools import chain

from voirdire.tasks.replies import Void

_TAGS = ("think", "thinking", "thought", "reasoning", "scratchpad", "seed:think")
_PAIRS = (
    *((f"<{tag}>", f"</{tag}>") for tag in _TAGS),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
)
# gpt-oss, with its channel tokens and with those dropped.
_ENDS = ("assistantfinal", "<|channel|>final")
_ANALYSIS_CHANNEL, _BARE_ANALYSIS = "<|channel|>analysis", re.compile(r"\s*analysis[^\sa-z:,.]")
_ANY_MARK = re.compile("|".join(map(re.escape, (*chain(*_PAIRS), *_ENDS, _ANALYSIS_CHANNEL))))


def without_reasoning(content: str) -> str:
    """Raises `Void` if the reasoning never ends."""
    if not (_ANY_MARK.search(content) or _BARE_ANALYSIS.match(content)) or _is_json(content):
        return content
    rest = content
    for opening, closing in _PAIRS:
        rest = _without_stretches(rest, opening, closing)
    # A chat template may have opened the reasoning before the reply began.
    marks = (*(closing for _, closing in _PAIRS), *_ENDS)
    rest = rest[max((rest.rindex(mark) + len(mark) for mark in marks if mark in rest), default=0) :]
    unended = _BARE_ANALYSIS.match(content) and not any(end in content for end in _ENDS)
    if unended or _ANALYSIS_CHANNEL in rest or any(opening in rest for opening, _ in _PAIRS):
        raise Void("the thinking never ends")
    return rest


def _without_stretches(text: str, opening: str, closing: str) -> str:
    kept, done = [], 0
    while (start := text.find(opening, done)) >= 0 and (end := text.find(closing, start + len(opening))) >= 0:
        kept.append(text[done:start])
        done = end + len(closing)
    return "".join(kept) + text[done:]


def _is_json(content: str) -> bool:
    try:
        json.loads(content, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
