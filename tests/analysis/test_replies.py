import pytest

from voirdire.design.jurors import BaseJuror
from voirdire.design.task import OwnPrompt, Task
from voirdire.tasks.pair import TEXT_FIRST, PairTask
from voirdire.tasks.replies import Void

PLAIN, SCORED = Task(question="?"), Task(question="?", senses={"accuracy": ""})
A, B = '{"preference": "A"}', '{"preference": "B"}'


def read_as_text_first(reply, juror, task):
    return PairTask(task).read(reply, juror, TEXT_FIRST)


@pytest.mark.parametrize(
    "reply",
    [
        A,
        f"```json\n{A}\n```",
        '{"preference": "A", "reason": "it has ```code``` and </think> and {braces}"}',
        f"<think>At first: {B}</think>{A}",
        f"At first: {B}</think>\n{A}",
        f"The set {{x, y}} aside, I say {A} and no more.",
        f"{A} {A}",
        '{"preference": " a ", "reason": "line\nbreak"}',
        '{"reason": "It quotes {\\"preference\\": \\"B\\"}", "preference": "A"}',
    ],
)
def test_a_reply_that_leaves_no_doubt_is_read(reply):
    assert read_as_text_first(reply, BaseJuror(), PLAIN).vote == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (f"The passage says {B}. My own: {A}", "conflicting verdicts"),
        (f'{{"preference": "A", "reason": "it says {B} there"}}', "malformed JSON"),
        ('{"preference": "A", "reason": "he said "no" to it"}', "malformed JSON"),
        ('{"preference": "A", "reason": "cut in the mid', "malformed JSON"),
        ('{"preference": "A", "preference": "B"}', "malformed JSON"),
        ('{"preference": "A", "confidence": NaN}', "malformed JSON"),
        (f"<think>Perhaps {A}", "the thinking never ends"),
        (f"[{A}]", "not an object"),
        ('"A"', "not an object"),
        ("A", "no verdict"),
        ('{"winner": "A"}', "no verdict"),
        ('{"preference": "Passage A"}', "not one of the choices"),
        ('{"preference": "N"}', "not one of the choices"),
        ('{"preference": true}', "not one of the choices"),
        ("[" * 100_000, "no verdict"),
        ("  ", "empty"),
    ],
    ids=lambda value: value[:40],
)
def test_any_other_is_void_with_a_reason(reply, reason):
    with pytest.raises(Void, match=reason):
        read_as_text_first(reply, BaseJuror(), PLAIN)


def scored(score):
    return read_as_text_first(
        f'{{"A": {{"accuracy": {score}}}, "B": {{"accuracy": 2}}, "preference": "A"}}', BaseJuror(), SCORED
    )


@pytest.mark.parametrize("score", ["6", '"6"', "6.0", '"\\u001c6 "'])
def test_a_score_may_be_a_string(score):
    assert scored(score).scores == {"accuracy": (6, 2)}


@pytest.mark.parametrize("score", ["8", "0", "6.5", "true", "null", '"six"', "1e999"])
def test_a_score_is_never_guessed(score):
    with pytest.raises(Void, match="a score is"):
        scored(score)


def test_a_pattern_with_labels():
    def read(reply, **more):
        prompt = OwnPrompt(user="", pattern=r"\[\[(\d)\]\]", labels={"1": "A", "2": "B"}, **more)
        return read_as_text_first(reply, BaseJuror(prompt=prompt), SCORED).vote

    assert (read("So: [[2]]"), read("[[1]] or rather [[2]]", take="last")) == (-1, -1)
    with pytest.raises(Void, match="conflicting"):
        read("[[1]] or rather [[2]]")
