"""When a stage may start, and the order in which its calls go."""

import re

import pytest

from support import BETTER, make, prompt_of, right_choice

WAITING_FOR_A_PERSON = """
[jurors.reader]
provider = "person"
[arms.later]
pairs = "pairs.csv"
jurors = "mine"
[stages]
one = { arms = "main" }
two = { arms = "later" }
[gates.sound]
requires = "better"
"""


@pytest.mark.parametrize(
    ("otherwise", "sent"),
    [('"stop"', 0), ('"void"', 0), ('"label"\nfigures = "arms.later"', 12)],
    ids=["stop", "void", "label"],
)
def test_a_pending_gate_holds_the_next_stage_if_it_could_end_the_run(run, service, tmp_path, otherwise, sent):
    rest = f"{BETTER}{WAITING_FOR_A_PERSON}otherwise = {otherwise}"
    results = run(make(tmp_path, service.juror(), rest, rows=6, arm='jurors = "reader"'), status=3)
    assert results["gates"]["sound"]["state"] == "pending"
    assert (len(service.requests), results["stages"]["two"]["owed"]) == (sent, 12 - sent)


def test_shuffled_calls_go_in_an_order_that_the_seed_decides(run, service, tmp_path):
    def order(name, seed, shuffle):
        service.requests.clear()
        top = f"seed = {seed}\ndispatch.shuffle = {shuffle}"
        run(make(tmp_path / name, service.juror(), rows=6, top=top))
        return [(int(re.search(r"<(\d)>", prompt_of(body))[1]), right_choice(body)) for body in service.requests]

    planned, shuffled = order("plain", 1, "false"), order("shuffled", 1, "true")
    assert planned == [(row, slot) for row in range(6) for slot in "AB"]
    assert shuffled != planned
    assert sorted(shuffled) == planned
    assert order("same seed", 1, "true") == shuffled
    assert order("other seed", 2, "true") not in (planned, shuffled)
