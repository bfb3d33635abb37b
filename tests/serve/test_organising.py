"""Gates, people who stop, and what each person is given. A script is the person."""

import csv
import re
import time
from collections import Counter

import pytest

from people import answer_some, fetch, form_for, main_of, person, recorded, serving
from support import BETTER, PRICE, change, make, make_single, pairs, simulated, write_table
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.record.versions import latest

GATED = f"""[arms.later]
pairs = "pairs.csv"
[stages]
first.arms = "main"
second.arms = "later"
{BETTER}
[gates.sees]
requires = "better"
otherwise = "stop"
"""
CONDITIONS = 'show_source = false\n[conditions]\nblind = {}\ntold = { preamble = "Source: {{ source }}" }'


def calls_of(folder, juror):
    with Record(folder) as record:
        return [call for call in latest(History(record)).plan.calls if call.juror == juror]


def problems(cli, folder):
    return {each["code"] for each in cli("check", folder, "--json", status=None).json["problems"]}


def soon(is_so):
    deadline = time.monotonic() + 30
    while not (found := is_so()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_serve_opens_a_gate_that_costs_nothing_and_spends_on_no_later_stage(cli, service, port, tmp_path):
    jurors = person() + simulated(accuracy=1) + service.juror()
    make(
        tmp_path, jurors, GATED.replace("[stages]", 'jurors = ["one", "mine"]\n[stages]'), rows=6, arm='jurors = "sim"'
    )
    cli("freeze", tmp_path)
    with serving(tmp_path, port) as links:
        soon(lambda: form_for(links["one"]))
        assert len(answer_some(links["one"])) == 12
    assert "It costs nothing" in links.told and "one: 5 of 12 answered" in links.told
    assert not service.requests
    assert cli("run", tmp_path, "--json").json["status"] == "complete"


@pytest.mark.parametrize("costly", [PRICE, 'api_key_env = "GATEWAY_KEY"'])
def test_at_a_gate_that_may_cost_the_organiser_is_told_what_to_run(cli, service, port, tmp_path, monkeypatch, costly):
    monkeypatch.setenv("GATEWAY_KEY", "key")
    cli("freeze", make(tmp_path, person() + service.juror(more=costly), GATED, rows=6, arm='jurors = "mine"'))
    with serving(tmp_path, port) as links:
        assert "Please come back" in main_of(links["one"])
        assert cli("status", tmp_path, "--json").json["awaited"] == {}
        assert not service.requests
        assert "one (12 calls)" in cli("run", tmp_path, status=3).err
        assert form_for(links["one"])
    assert f"voirdire run {tmp_path}" in links.told


@pytest.mark.parametrize("good", [True, False])
def test_answers_that_a_gate_has_read_cannot_be_changed(cli, port, tmp_path, good):
    cli("freeze", make(tmp_path, person(), GATED, rows=6))
    with serving(tmp_path, port) as links:
        link = links["one"]
        first = answer_some(link, 11, good)[0]
        assert "last item of this part" in main_of(link)
        again = form_for(f"{link}?item={first['ticket']}", not good)
        answer_some(link, 1, good)
        status, page = fetch(link, again)
        assert status == 409 and "can no longer be changed" in page
        assert ("has ended early" in main_of(link), "no need to come back" in main_of(link)) == (not good, not good)
        answer_some(link)
    assert cli("run", tmp_path, "--json").json["status"] == ("complete" if good else "stopped")


def test_results_end_the_time_for_changes(cli, port, tmp_path):
    cli("freeze", make(tmp_path, person(), rows=6))
    with serving(tmp_path, port) as links:
        first, second = (f"{links['one']}?item={form['ticket']}" for form in answer_some(links["one"])[:2])
        assert fetch(first, form_for(first, good=False))[0] == 200
        too_late = form_for(second, good=False)
        results = cli("run", tmp_path, "--json").json
        assert fetch(second, too_late)[0] == 409
    assert results["arms"]["main"]["votes"]["rival"] == 1
    assert cli("run", tmp_path, "--json").json["arms"] == results["arms"]
    assert "one went back and changed 1 of their answers" in (tmp_path / "report.md").read_text()


def test_one_who_stops_is_closed_while_the_others_go_on(cli, port, tmp_path):
    cli("freeze", make(tmp_path, person() + person("two"), BETTER + 'missing = "exclude"', rows=8))
    with serving(tmp_path, port) as links:
        answer_some(links["one"], 5)
        open_tab = form_for(links["one"])
        assert "one: 5 of 16 answered" in cli("status", tmp_path).said
        assert 'No person is called "on"' in cli("labels", "close", tmp_path, "on", status=2).err
        assert cli("labels", "close", tmp_path, "one", "--json").json["closed"] == 11
        assert fetch(links["one"], open_tab)[0] == 409 and "organiser has closed" in main_of(links["one"])
        assert len(answer_some(links["two"])) == 16
    results = cli("run", tmp_path, "--json").json
    assert (results["status"], results["findings"]["better"]["outcome"]) == ("complete", "holds")
    assert results["notes"]["void_reasons"] == {"closed by the organiser, without an answer": 11}


def test_the_organiser_hears_of_a_new_port_and_of_starting_again(cli, port, tmp_path):
    cli("freeze", make(tmp_path, person()))
    for _ in range(2):
        with serving(tmp_path, port) as links:
            answer_some(links["one"], 1)
        assert "no longer work" not in links.told
    with serving(tmp_path, 0) as links:
        old_page = form_for(links["one"])
        change(tmp_path / "design.toml", "A test", "Retitled")
        assert "start again" not in cli("amend", tmp_path, "--reason", "Title.").said
        change(tmp_path / "design.toml", "more accurate", "better")
        assert '2 answers of "one" are cast off' in cli("amend", tmp_path, "--reason", "Wording.").said
        assert fetch(links["one"], old_page)[0] == 409
    assert f"127.0.0.1:{port}, and links to that no longer work" in links.told


def test_a_wrong_link_and_a_trailing_slash_get_a_page(cli, port, tmp_path):
    cli("freeze", make(tmp_path, person()))
    with serving(tmp_path, port) as links:
        link = links["one"]
        assert form_for(link + "/") == form_for(link + "?item=nonsense") == form_for(link)
        for wrong in (link[:-1], link[:-1] + "/", link + "%C3%A9", link.partition("/juror")[0]):
            status, page = fetch(wrong)
            assert status == 404 and "ask the organiser" in page


def test_one_order_is_balanced_and_each_vote_is_a_unit(cli, port, tmp_path):
    jurors = person(more="one_order = true") + person("two", "one_order = true")
    cli("freeze", make(tmp_path, jurors, BETTER + '[findings.all]\ntest = "count"\nmin_for = 16', rows=8))
    one, two = ({call.item.id: call.order for call in calls_of(tmp_path, name)} for name in ("one", "two"))
    assert sorted(Counter(one.values()).values()) == [4, 4] and all(one[item] != two[item] for item in one)
    with serving(tmp_path, port) as links:
        assert "comes twice" not in main_of(links["one"])
        assert [len(answer_some(link)) for link in links.values()] == [8, 8]
    results = cli("run", tmp_path, "--json").json
    assert (results["findings"]["better"]["p"], results["findings"]["all"]["null"]) == ("1/256", "1/65536")
    report = (tmp_path / "report.md").read_text()
    assert "saw each pair once" in report and "both orders" not in report
    assert cli("rehearse", tmp_path, "--json").json["stages"] == results["stages"]


def test_a_person_who_only_likes_a_slot_shows_nothing_in_one_order(cli, port, tmp_path):
    cli("freeze", make(tmp_path, person(more="one_order = true"), rows=12))
    with serving(tmp_path, port) as links:
        while form := form_for(links["one"]):
            fetch(links["one"], form | {"preference": "A"})
    better = cli("run", tmp_path, "--json").json["findings"]["better"]
    assert (better["outcome"], better["positive"], better["negative"]) == ("fails", 6, 6)


def test_a_sample_is_shared_with_some_overlap(cli, port, tmp_path):
    people = '[people]\njurors = ["one", "two", "three"]\nsample = 16\noverlap = 4\n'
    people += '[findings.rate]\ntest = "corrected"\nabove = 0.5'
    rows = [{"id": row["id"], "text": row["text"]} for row in pairs(40)]
    jurors = "".join(map(person, ("one", "two", "three"))) + simulated(accuracy=1)
    cli("freeze", make_single(tmp_path, jurors, people, rows))
    parts = [{call.item.row for call in calls_of(tmp_path, name)} for name in ("one", "two", "three")]
    assert sorted(Counter(row for part in parts for row in part).values()) == [1] * 12 + [3] * 4
    with serving(tmp_path, port) as links:
        assert [len(answer_some(link)) for link in links.values()] == [8, 8, 8]
    assert cli("run", tmp_path, "--json").json["findings"]["rate"]["labelled"] == 16


@pytest.mark.parametrize(
    ("conditions", "raised"),
    [("[]", True), ('["told", "blind"]', True), ('["blind", "told"]', False), ('"told"', False)],
)
def test_check_knows_that_people_remember(cli, tmp_path, conditions, raised):
    make(tmp_path, person(more=f"conditions = {conditions}"), task=CONDITIONS)
    assert ("remembered-condition" in problems(cli, tmp_path)) == raised


def test_conditions_come_in_their_order_and_the_blind_answers_are_then_fixed(cli, port, tmp_path):
    jurors = person(more='conditions = ["blind", "told"]') + person("two", 'conditions = "told"')
    cli("freeze", make(tmp_path, jurors, rows=5, task=CONDITIONS))
    assert cli("labels", "write", tmp_path, "--json").json["files"] == {"labels/one.csv": 10, "labels/two.csv": 10}
    assert "Quelle" not in (tmp_path / "labels" / "one.csv").read_text()
    with serving(tmp_path, port) as links:
        link, told = links["one"], []
        while form := form_for(link):
            told.append("Quelle" in main_of(link))
            fetch(link, form)
            if len(told) == 1:
                second_thoughts = form_for(f"{link}?item={form['ticket']}", good=False)
            if len(told) == 10:
                assert fetch(link, second_thoughts)[0] == 409
        assert told == [False] * 10 + [True] * 10
        assert len(answer_some(links["two"])) == 10
    assert cli("run", tmp_path, "--json").json["arms"]["main"]["votes"]["text"] == 30


def test_an_own_prompt_is_shown_and_nothing_that_it_leaves_out(cli, port, tmp_path):
    prompt = 'prompt = { system = "Read as a child would.", user = "{{ a }} or {{ b }}? {{ format }}" }'
    cli("freeze", make(tmp_path, person(more=prompt)))
    with serving(tmp_path, port) as links:
        page = main_of(links["one"])
    cli("labels", "write", tmp_path)
    for shown in (page, (tmp_path / "labels" / "one.csv").read_text()):
        assert "Read as a child would.\n\n[Passage A] or [Passage B]?" in shown
        assert "GOOD" in shown and "Quelle" not in shown and "JSON" not in shown
    make(other := tmp_path / "other", person(more="prompt = { user = '{{ a }} {{ b }}', pattern = '([AB])' }"))
    assert "answers by the page's buttons" in cli("check", other, status=2).err


@pytest.mark.parametrize("marked", [True, False])
def test_differences_are_marked_in_both_passages_only_where_that_is_registered(cli, port, tmp_path, marked):
    rows = [{"text": "GOOD: the old <b> ferry left. 渡船走了", "rival": "POOR: the new red ferry left. 渡船来了"}]
    cli("freeze", make(tmp_path, person(more=f"mark_differences = {str(marked).lower()}"), rest="", rows=rows))
    cli("labels", "write", tmp_path)
    with serving(tmp_path, port) as links:
        page = main_of(links["one"])
        answer_some(links["one"])
    assert "Each pair comes twice" in page
    marks = {"GOOD", "old &lt;b&gt;", "走", "POOR", "new red", "来"}
    assert set(re.findall("<mark>(.*?)</mark>", page)) == (marks if marked else set())
    with (tmp_path / "labels" / "one.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert ("⟦new red⟧" in row["a"] + row["b"]) == marked
    assert (rows[0]["text"], rows[0]["rival"]) in recorded(tmp_path)


def test_a_sheet_that_is_sorted_so_that_a_failing_gate_comes_first_still_verifies(cli, tmp_path):
    rest = GATED.replace('arm = "main"', 'arm = "later"').replace('"stop"', '"void"').replace("pairs.csv", "later.csv")
    make(tmp_path, person(), rest, rows=6)
    write_table(tmp_path / "later.csv", [row | {"source": "Check."} for row in pairs(6)])
    cli("freeze", tmp_path)
    cli("labels", "write", tmp_path)
    with (sheet := tmp_path / "labels" / "one.csv").open(encoding="utf-8-sig") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["source"])
    write_table(sheet, [row | {"answer": "A"} for row in rows])
    assert cli("labels", "read", tmp_path, sheet, "--json").json["recorded"] == 24
    assert cli("run", tmp_path, "--json", status=1).json["status"] == "void"
    assert cli("verify", tmp_path, "--json").json["verified"]
