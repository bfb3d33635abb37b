"""A script answers here, so every juror is marked `scripted`, and every result SIMULATED."""

import json
import socket
from contextlib import contextmanager
from fractions import Fraction

import pytest

from support import BETTER, answers, make, pairs, simulated, spawn, write_table
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.serve.assignments import Assignments

PEOPLE = "".join(f'[jurors.{name}]\nprovider = "person"\nscripted = true\n' for name in ("one", "two"))
MARKUP = '<img src=x onerror="document.title=1"></textarea>{{ 7*7 }}'


@contextmanager
def serving(folder, port):
    with spawn("serve", folder, "--port", port, "--json") as server:
        try:
            yield json.loads(server.stdout.readline())["links"]
        finally:
            server.kill()


@pytest.fixture
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def answer(page):
    """By keyboard: the two scores, the preference, and Enter. Returns the passages as they stood."""
    shown = page.locator("#a").text_content(), page.locator("#b").text_content()
    page.keyboard.type("62a" if "GOOD" in shown[0] else "26b")
    page.locator("textarea").fill(MARKUP)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return shown


def progress(page):
    return int(page.locator("#progress").text_content().split()[0])


def test_two_people_answer_at_once_through_double_submits_and_a_restart(cli, browser, port, tmp_path):
    rows = [row | {"text": f"{row['text']} {MARKUP}", "id": f"secret-{row['id']}"} for row in pairs(5)]
    cli(
        "freeze",
        make(
            tmp_path, PEOPLE + simulated(accuracy=1), BETTER, rows=rows, task='senses = { accuracy = "It is right." }'
        ),
    )
    assert "one (10 calls), two (10 calls)" in cli("run", tmp_path, status=3).err
    pages = {name: browser.new_context().new_page() for name in ("one", "two")}
    seen = {name: [] for name in pages}
    with serving(tmp_path, port) as links:
        for name, page in pages.items():
            page.goto(links[name])
        one, two = pages.values()
        assert links["one"].startswith("http://127.0.0.1:")
        assert not [word for word in ("secret", "rival", "text-first") if word in one.content() + one.url]
        assert (one.locator("img").count(), one.title()) == (0, "Compare two passages")
        assert one.request.get(links["one"][:-1]).status == one.request.post(links["one"] + "x").status == 404
        form = {"ticket": one.locator("[name=ticket]").input_value(), "preference": "A", "A0": "1", "B0": "1"}
        assert "its answer was not saved" in one.request.post(links["two"], form=form).text()
        assert one.request.post(links["one"], form=form | {"A0": "99"}).status == 400
        for _ in range(3):
            for name, page in pages.items():
                seen[name].append(answer(page))
        one.request.post(links["one"], form=form)
        one.reload()
        assert (progress(one), progress(two)) == (3, 3)
    with serving(tmp_path, port) as again:
        assert again == links
        for _ in range(7):
            for name, page in pages.items():
                seen[name].append(answer(page))
        assert "That was the last one" in one.content()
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
    one.goto((tmp_path / "report.html").as_uri() + "#votes?juror=one")
    one.locator("dialog tbody a").first.click()
    assert (json.loads(one.locator("dialog pre").first.text_content())["reason"], one.locator("img").count()) == (
        MARKUP,
        0,
    )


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
        seen = [call.item.id for call in Assignments(History(record)).queues["one"]]
    assert seen == 4 * seen[:5]


def test_a_person_labels_thirty_and_the_report_gives_the_corrected_rate(cli, browser, port, tmp_path):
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
    page, passed = browser.new_page(), 0
    with serving(folder, port) as links:
        page.goto(links["rater"])
        assert "judge" not in page.inner_text("main").lower()
        for _ in range(30):
            is_right = "opens at 8" in page.inner_text("#text")
            passed += is_right
            page.keyboard.press("p" if is_right else "f")
            with page.expect_navigation():
                page.keyboard.press("Enter")
        assert "That was the last one" in page.inner_text("main")
    rate = cli("run", folder, "--json").json["corrected"]["judge"]
    assert (rate["labels"], sum(marked for _, _, marked in rate["strata"])) == (30, passed)
    assert Fraction(rate["low"]) < Fraction(7, 10) < Fraction(rate["high"]) < Fraction(rate["raw"])
    page.goto((folder / "report.html").as_uri())
    assert f"People would pass about {float(Fraction(rate['estimate'])):.0%} of all 150 rows" in page.inner_text("main")
