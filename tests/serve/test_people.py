"""A script answers here, so every juror is marked `scripted`, and every result SIMULATED."""

import json
from fractions import Fraction

from people import fetch, progress, send, serving
from support import BETTER, answers, make, pairs, simulated, write_table
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.serve.assignments import Assignments

PEOPLE = "".join(f'[jurors.{name}]\nprovider = "person"\nscripted = true\n' for name in ("one", "two"))
MARKUP = '<img src=x onerror="document.title=1"></textarea>{{ 7*7 }}'


def answer(page):
    """By keyboard: the two scores, the preference, and Enter. Returns the passages as they stood."""
    shown = tuple(page.texts("#a, #b"))
    page.press("62a" if "GOOD" in shown[0] else "26b")
    page.js("document.querySelector('textarea').value = arguments[0]", MARKUP)
    send(page)
    return shown


def test_two_people_answer_at_once_through_double_submits_and_a_restart(cli, new_tab, port, tmp_path):
    rows = [row | {"text": f"{row['text']} {MARKUP}", "id": f"secret-{row['id']}"} for row in pairs(5)]
    cli(
        "freeze",
        make(
            tmp_path, PEOPLE + simulated(accuracy=1), BETTER, rows=rows, task='senses = { accuracy = "It is right." }'
        ),
    )
    assert "one (10 calls), two (10 calls)" in cli("run", tmp_path, status=3).err
    pages = {name: new_tab() for name in ("one", "two")}
    seen = {name: [] for name in pages}
    with serving(tmp_path, port) as links:
        for name, page in pages.items():
            page.open(links[name])
        one, two = pages.values()
        assert links["one"].startswith("http://127.0.0.1:")
        assert not [word for word in ("secret", "rival", "text-first") if word in one.driver.page_source + links["one"]]
        assert (one.all("img"), one.driver.title) == ([], "Compare two passages")
        assert fetch(links["one"][:-1])[0] == fetch(links["one"] + "x", {"a": 1})[0] == 404
        form = {"ticket": one.one("[name=ticket]").get_attribute("value"), "preference": "A", "A0": "1", "B0": "1"}
        assert "its answer was not saved" in fetch(links["two"], form)[1]
        assert fetch(links["one"], form | {"A0": "99"})[0] == 400
        for _ in range(3):
            for name, page in pages.items():
                seen[name].append(answer(page))
        fetch(links["one"], form)
        one.driver.refresh()
        assert (progress(one), progress(two)) == (3, 3)
    with serving(tmp_path, port) as again:
        assert again == links
        for _ in range(7):
            for name, page in pages.items():
                seen[name].append(answer(page))
        assert "That was the last one" in one.seen()
    assert all(shown[5:] == [pair[::-1] for pair in shown[:5]] for shown in seen.values())
    results = cli("run", tmp_path, "--json").json
    assert (
        results["spend"]["attempts"],
        results["arms"]["main"]["units"]["for"],
        results["arms"]["main"]["drops"]["accuracy"],
    ) == (30, 15, "11/3")
    assert results["people"] == {
        "among_people": {"same": 5, "of": 5, "same_decided": 5, "decided": 5, "chance": "1"},
        "with_people": {"sim": {"same": 10, "of": 10, "same_decided": 10, "decided": 10, "chance": "1"}},
    }
    assert results["labels"] == ["SIMULATED"]
    assert "not independent" in (tmp_path / "report.md").read_text()
    assert cli("verify", tmp_path, "--json").json["verified"]
    cli("export", tmp_path)
    attempts = [json.loads(line) for line in (tmp_path / "export" / "attempts.jsonl").read_text().splitlines()]
    assert all(each["seconds"] > 0 for each in attempts if each["provider"] == "person")
    one.open((tmp_path / "report.html").as_uri() + "#votes?is.juror=one").click("dialog tbody a")
    one.one(".order")
    assert (json.loads(one.texts("dialog pre")[0])["reason"], one.all("img")) == (MARKUP, [])
    assert "System prompt" not in one.seen("dialog")


def test_serve_needs_a_person(cli, tmp_path):
    cli("freeze", make(tmp_path))
    assert "No juror is a person" in cli("serve", tmp_path, status=2).err


def test_damaged_links_are_explained(cli, tmp_path):
    cli("freeze", make(tmp_path, PEOPLE))
    (tmp_path / ".voirdire-links.json").write_text("[]")
    assert "is damaged. Delete it" in cli("serve", tmp_path, status=2).err


def test_an_item_does_not_come_again_until_all_the_others_have(cli, tmp_path):
    cli("freeze", make(tmp_path, PEOPLE, rows=5, task='[conditions]\nplain = {}\ntold = { preamble = "Told." }'))
    with Record(tmp_path) as record:
        seen = [call.item.id for call in Assignments(History(record)).queues["one"].values()]
    assert seen == 4 * seen[:5]


def test_a_person_labels_thirty_and_the_report_gives_the_corrected_rate(cli, new_tab, port, tmp_path):
    write_table(tmp_path / "answers.csv", answers(150))
    jurors = ["--juror", "simulated:,name=judge,lenient=0.8,accuracy=1", "--juror", "person:,name=rater,scripted=true"]
    cli(
        "init",
        folder := tmp_path / "e",
        "--from",
        tmp_path / "answers.csv",
        "--single",
        "--ask",
        "rate",
        "--to-label",
        "30",
        *jurors,
    )
    cli("freeze", folder)
    assert "rater (30 calls)" in cli("run", folder, status=3).err
    page, passed = new_tab(), 0
    with serving(folder, port) as links:
        page.open(links["rater"])
        assert "judge" not in page.seen().lower()
        for _ in range(30):
            is_right = "opens at 8" in page.seen("#text")
            passed += is_right
            page.press("p" if is_right else "f")
            send(page)
        assert "That was the last one" in page.seen()
    rate = cli("run", folder, "--json").json["corrected"]["judge"]
    assert (rate["labels"], sum(marked for _, _, marked in rate["strata"])) == (30, passed)
    assert Fraction(rate["low"]) < Fraction(7, 10) < Fraction(rate["high"]) < Fraction(rate["raw"])
    page.open(folder / "report.html")
    assert f"People would pass about {float(Fraction(rate['estimate'])):.0%} of all 150 rows" in page.seen()
