"""The record holds what the person last saw on the screen, whatever they did to get there. A script is the person."""

import json

import pytest
from selenium.webdriver import Keys

from browsers import PHONE
from people import leave, person, progress, recorded, send, serving
from support import make, make_single, pairs

SENSES = 'senses = { accuracy = "It is right.", style = "It reads well." }\n'


class Study:
    def __init__(self, cli, folder, kind):
        self.cli, self.folder, self.is_pair = cli, folder, kind == "pair"
        self.first, self.second = ("B", "A") if self.is_pair else ("fail", "pass")

    def freeze(self, more="", **design):
        self.cli("freeze", (make if self.is_pair else make_single)(self.folder, person(more=more), rest="", **design))

    def given(self):
        """The verdict and the comment."""
        key = "preference" if self.is_pair else "pass"
        return {shown: (reply[key], reply["reason"]) for shown, reply in recorded(self.folder).items()}

    def verified(self):
        self.cli("run", self.folder, status=None)
        return self.cli("verify", self.folder, "--json").json["verified"]


@pytest.fixture(params=["pair", "single"])
def study(cli, tmp_path, request):
    return Study(cli, tmp_path, request.param)


def passages(page):
    return tuple(page.texts("#a, #b, #text"))


def on_screen(page):
    return tuple(page.js("const {preference, reason} = answer.elements; return [preference.value, reason.value]"))


def fill_in(page, choice, comment=""):
    page.click(f"[name=preference][value={choice}]")
    page.one("textarea").send_keys(comment)


def click_send(page):
    leave(page, lambda: page.click("#send"))


def test_back_leads_to_the_item_that_was_answered_and_corrects_it(study, new_tab, port):
    study.freeze()
    with serving(study.folder, port) as links:
        page = new_tab().open(links["one"])
        assert "This page is for one" in page.seen()
        item = passages(page)
        fill_in(page, study.first, "At first.")
        click_send(page)
        following = passages(page)
        assert following != item and on_screen(page) == ("", "")
        assert f"{study.first.capitalize()}; “At first.”" in page.seen("#last")
        page.driver.back()
        page.shows("You have answered this item")
        assert (passages(page), on_screen(page)) == (item, (study.first, "At first."))
        fill_in(page, study.second)
        assert page.seen("#unsent") == "Not sent yet."
        click_send(page)
        assert (passages(page), progress(page), on_screen(page)) == (following, 1, ("", ""))
        assert f"{study.second.capitalize()}; “At first.”" in page.seen("#last")
    assert study.given() == {item: (study.second, "At first.")}
    assert study.verified()
    study.cli("export", study.folder)
    attempt = json.loads((study.folder / "export" / "attempts.jsonl").read_text())
    assert f'"{study.first}"' in attempt["replaced_replies"] and f'"{study.second}"' in attempt["raw_reply"]


def test_an_answer_outlasts_a_failed_send_back_a_reload_and_a_restart(study, new_tab, port):
    study.freeze()
    with serving(study.folder, port) as links:
        page = new_tab().open(links["one"])
        before = passages(page)
        fill_in(page, study.second, "The one before.")
        click_send(page)
    item = passages(page)
    fill_in(page, study.first, "Keep this.")
    page.click("#send")
    page.shows("Not saved: the server cannot be reached", "#fault")
    page.driver.back()
    page.until(lambda: page.js("return history.state") is None)
    assert (passages(page), on_screen(page)) == (item, (study.first, "Keep this."))
    assert study.given() == {before: (study.second, "The one before.")}
    with serving(study.folder, port):
        page.driver.refresh()
        assert (passages(page), on_screen(page)) == (item, (study.first, "Keep this."))
        click_send(page)
        assert progress(page) == 2
    assert study.given() == {before: (study.second, "The one before."), item: (study.first, "Keep this.")}


def test_the_second_of_two_tabs_is_told_and_may_then_replace_the_answer(study, new_tab, port):
    study.freeze()
    with serving(study.folder, port) as links:
        one, two = new_tab().open(links["one"]), new_tab().open(links["one"])
        item = passages(two)
        fill_in(one, study.first)
        click_send(one)
        fill_in(two, study.second)
        two.click("#send")
        two.shows("Not saved. This item was already answered", "#fault")
        assert study.first.capitalize() in two.seen("#saved") and on_screen(two) == (study.second, "")
        assert study.given() == {item: (study.first, "")}
        click_send(two)
    assert study.given() == {item: (study.second, "")}
    assert study.verified()


def test_enter_in_a_comment_makes_a_new_line(study, new_tab, port):
    study.freeze()
    with serving(study.folder, port) as links:
        page = new_tab().open(links["one"])
        item = passages(page)
        fill_in(page, study.second, f"One line.{Keys.ENTER}b{Keys.ENTER}f")
        assert (on_screen(page), study.given()) == ((study.second, "One line.\nb\nf"), {})
        leave(page, lambda: page.one("textarea").send_keys(Keys.CONTROL, Keys.ENTER))
    assert study.given() == {item: (study.second, "One line.\nb\nf")}


def test_ten_is_typed_as_ten(cli, study, new_tab, port, tmp_path):
    cases = [
        ([1, 10], "10319", [10, 3, 1, 9]),
        ([0, 10], "101 010", [10, 1, 0, 10]),
        ([-2, 2], "-21-10", [-2, 1, -1, 0]),
        ([0, 100], "\t".join(["10", "100", "0", "7"][: 3 + study.is_pair]), [10, 100, 0, 7]),
    ]
    page = new_tab()
    for number, (scale, keys, scores) in enumerate(cases):
        study.folder = tmp_path / str(number)
        study.freeze(
            task=SENSES.replace(" }", "}" if study.is_pair or scale[1] > 10 else ', tone = "It fits." }')
            + f"scale = {scale}"
        )
        with serving(study.folder, port) as links:
            page.open(links["one"])
            page.press(keys.replace("\t", Keys.TAB), "b" if study.is_pair else "")
            names = "[...new FormData(answer)].filter(([name]) => /^[AB]\\d|pref/.test(name))"
            seen = page.js(f"return {names}.map(([, value]) => value)")
            send(page)
        (reply,) = recorded(study.folder).values()
        if study.is_pair:
            stored = [reply[slot][sense] for sense in ("accuracy", "style") for slot in "AB"] + [reply["preference"]]
        else:
            stored = [*reply["criteria"].values(), reply["score"]]
        assert stored == seen == [*map(str, scores), "B"][: len(seen)] and len(seen) >= 3


def test_on_a_phone_long_passages_keep_their_place_and_scales_fit(study, new_tab, port):
    def long(word, padding):
        return " ".join(f"{word} sentence {n} of the tale goes on{padding}." for n in range(60))

    rows = [row | {"text": long("GOOD", ""), "rival": long("POOR", " and on and on")} for row in pairs(6)]
    study.freeze(rows=rows, task=SENSES + "scale = [0, 10]")
    top_of_30 = """const text = document.querySelector('.current .passage').firstChild, range = document.createRange();
        range.setStart(text, text.data.indexOf('sentence 30')); range.setEnd(text, range.startOffset + 1);
        return range.getBoundingClientRect().top"""
    with serving(study.folder, port) as links:
        page = new_tab(PHONE).open(links["one"])
        item = passages(page)
        assert page.fits()
        if study.is_pair:
            page.js("scrollBy(0, arguments[0] - 100)", page.js(top_of_30))
            assert page.js("return document.querySelector('#switch').getBoundingClientRect().top") == 0
            page.one("#switch [value=b]").click()
            assert page.one("#b").is_displayed() and not page.one("#a").is_displayed()
            assert page.seen("[aria-pressed=true]") == "Read B" and abs(page.js(top_of_30) - 100) < 60
        boxes = "[...row.querySelectorAll('label')].map((each) => each.getBoundingClientRect())"
        for row in page.js(f"return [...document.querySelectorAll('.choices')].map((row) => {boxes})"):
            assert len({box["top"] for box in row}) == 1 and min(box["width"] for box in row) >= 24
        for name in ("A0", "B0", "A1", "B1") if study.is_pair else ("A0", "A1"):
            page.click(f"[name={name}][value='10']")
        page.click("[name=preference]")
        assert page.seen("fieldset:has([name=preference]) legend").startswith("Which is more accurate?")
        click_send(page)
    reply = recorded(study.folder)[item]
    assert (reply.get("preference", reply.get("score")), reply.get("B", reply.get("criteria"))) == (
        "A" if study.is_pair else "0",
        {"accuracy": "10", "style": "10"},
    )


def test_after_finishing_nothing_can_be_changed(study, new_tab, port):
    study.freeze(rows=1)
    with serving(study.folder, port) as links:
        page = new_tab().open(links["one"])
        for _ in range(2):
            fill_in(page, study.first)
            click_send(page)
        stale = new_tab().open(page.one("#back").get_attribute("href"))
        leave(page, lambda: page.click("#finish button"))
        assert "saved and final" in page.seen()
        fill_in(stale, study.second)
        stale.click("#send")
        stale.shows("can no longer be changed", "#fault")
    assert set(study.given().values()) == {(study.first, "")}
    assert study.verified()
