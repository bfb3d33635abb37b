"""The report in real browsers, at a desk's width and a phone's. Every juror here is simulated or a mock."""

from base64 import b64decode

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

import voirdire
from browsers import PHONE
from support import BETTER, make, make_single, pairs, simulated

OPEN_EVERY_COUNT = """
const links = [...document.querySelectorAll("main a[href^='#votes?count=']")].filter((a) => /^[\\d,]+$/.test(a.text));
return (async () => {
  const listed = new Map();
  for (const link of links) {
    if (listed.has(link.hash)) continue;
    await new Promise((done) => { addEventListener("hashchange", done, { once: true }); link.click(); });
    const more = document.querySelector("#view > button");
    while (!more.hidden) more.click();
    listed.set(link.hash, document.querySelectorAll("#view tbody").length);
  }
  return links.map((link) => [link.hash, link.text, listed.get(link.hash)]);
})();
"""


def _run(folder):
    experiment = voirdire.Experiment(folder)
    experiment.freeze()
    experiment.run()
    return folder / "report.html"


def _build(kind, folder):
    if kind in ("tier-d", "disclosure"):
        voirdire.init(folder, example=kind)
        voirdire.Experiment(folder).rehearse()
        return folder / "rehearsal" / "report.html"
    if kind == "single":
        return _run(make_single(folder, simulated(accuracy=0.8), BETTER, task="scale = [1, 5]"))
    jurors = simulated("sharp", accuracy=1) + simulated("slot", accuracy=0.3, slot=0.9)
    rows = pairs(60, topic=lambda n: ["C++", "C", "a&b=c"][n % 3])
    return _run(make(folder, jurors, BETTER + 'by = ["topic", "juror"]\n', rows=rows))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    built = {}
    return lambda kind: built.get(kind) or built.setdefault(kind, _build(kind, tmp_path_factory.mktemp("r") / kind))


def listed(tab, count):
    tab.until(lambda: len(tab.all("#view tbody")) == count)


@pytest.mark.parametrize("kind", ["tier-d", "disclosure", "groups", "single"])
def test_every_count_equals_the_list_that_it_opens(tab, report, kind):
    assert tab.open(report(kind)).fits()
    opened = tab.js(OPEN_EVERY_COUNT)
    assert len(opened) > 3
    assert [each for each in opened if int(each[1].replace(",", "")) != each[2]] == []
    assert tab.js("return performance.getEntriesByType('resource')") == []


def test_the_first_screen_has_the_answer_the_judges_standing_and_the_cost(new_tab, report):
    tab = new_tab().open(report("tier-d"))
    assert tab.js("return document.querySelector('.first').getBoundingClientRect().bottom") <= 800
    for words in ("SIMULATED", "were asked: “Which passage", "detects heavy damage", "be trusted?", "for 60 requests"):
        assert words in tab.seen(".first")
    for words in ("Does the jury detect deliberate", "Scope:", "recomputed independently", "voirdire|version:1"):
        assert words in tab.seen(".first")


def test_a_count_leads_to_a_unit_with_both_orders_its_edits_and_its_prompt(tab, report):
    tab.open(report("tier-d")).click(".picture td:nth-child(2) a")
    tab.shows("the intact text, then the intact text", "#view")
    assert "the edited copy" not in tab.seen("#view table")
    assert tab.js("const list = document.querySelector('#view .scroll'); return list.scrollWidth <= list.clientWidth")
    tab.click("#view tbody a")
    tab.shows("The marked edits", "#view")
    assert (len(tab.all(".pair mark")), len(tab.all(".edits li")), len(tab.all(".order"))) == (16, 8, 2)
    item = tab.seen("#view h2").split(" on ")
    prompt = voirdire.Experiment(report("tier-d").parent.parent).prompt(f"arm=heavy,juror={item[0]},item={item[1]}")
    assert prompt["user"] in tab.texts("#view pre")
    assert tab.js("const view = document.getElementById('view'); return view.scrollWidth <= view.clientWidth")


def test_a_source_is_shown_only_where_the_juror_saw_it(tab, report):
    tab.open(report("disclosure").as_uri() + "#votes?is.arm=main&is.condition=I0").click("#view tbody a")
    tab.shows("The juror was not shown the source.", "#view")
    assert len(tab.all("#view .passage")) == 2
    tab.open(report("disclosure").as_uri() + "#votes?is.arm=main&is.condition=IS").shows("in all", "#view")
    tab.click("#view tbody a")
    tab.shows("Source", "#view")
    directions = [each.value_of_css_property("direction") for each in tab.all("#view .passage")]
    assert directions == ["rtl", "ltr", "ltr"]


def test_a_list_marks_each_unit_that_was_not_registered(tab, report):
    tab.open(report("disclosure").as_uri() + "#votes?is.arm=placebo&is.stage=placebo-told")
    listed(tab, 27)
    assert all("SIMULATED UNREGISTERED" in unit for unit in tab.texts("#view tbody"))


def test_a_single_judgment_shows_a_prompt_with_its_own_text_alone(new_tab, report):
    tab = new_tab().open(report("single").as_uri() + "#votes?finding=better")
    tab.click("#view tbody a")
    tab.shows("Judged alone", "#view")
    prompts = tab.texts(".order details:last-child pre")
    assert [("GOOD" in each, "POOR" in each) for each in prompts] == [(True, False), (False, True)]


def test_filters_narrow_a_list_and_the_address_and_back_keep_them(tab, report):
    tab.open(report("groups")).click("nav a[href='#votes?']")
    listed(tab, 120)
    Select(tab.one("[name=only]")).select_by_value("changed with the order")
    changed = len(tab.all("#view tbody"))
    assert 20 < changed < 60
    assert "sharp" not in tab.seen("#view table")
    Select(tab.one("[name=sort]")).select_by_value("item")
    items = tab.texts("#view tbody a")
    assert items == sorted(items, key=lambda item: int(item[1:]))
    tab.click("#view tbody:last-child a")
    tab.one(".order")
    tab.click("#back")
    listed(tab, changed)
    assert tab.js("return document.getElementById('view').scrollTop") > 100
    tab.driver.refresh()
    listed(tab, changed)
    Select(tab.one("[name=only]")).select_by_value("")
    tab.one("[name=search]").send_keys("passage <17>")
    listed(tab, 2)


def test_a_group_keeps_every_sign_of_its_name(new_tab, report):
    tab = new_tab().open(report("groups"))
    for level, first in (("C%2B%2B", "r0"), ("C", "r1"), ("a%26b%3Dc", "r2")):
        tab.click(f"main a[href$='is.topic={level}']")
        listed(tab, 40)
        assert first in tab.texts("#view tbody a")
        tab.press(Keys.ESCAPE)
        tab.until(lambda: "closed" in tab.driver.current_url)


@pytest.mark.parametrize("address", ["unit?call=gone", "votes?finding=gone", "votes?count=__proto__", "votes?is.arm=x"])
def test_a_stale_link_says_so(new_tab, report, address):
    new_tab().open(f"{report('groups').as_uri()}#{address}").shows("This link leads nowhere", "#view")


def test_keys_scroll_the_votes_and_not_the_page_behind(tab, report):
    tab.open(report("groups")).one("nav a[href='#votes?']").send_keys(Keys.ENTER)
    listed(tab, 120)
    behind = tab.js("return scrollY")
    tab.press(Keys.PAGE_DOWN)
    tab.until(lambda: tab.js("return document.getElementById('view').scrollTop") > 100)
    assert tab.js("return scrollY") == behind
    assert (
        tab.one("dialog header").rect["y"] + tab.one("dialog header").rect["height"] <= tab.one("#view").rect["y"] + 1
    )


def test_on_a_phone_a_passed_gate_keeps_its_headings(new_tab, report):
    tab = new_tab(PHONE).open(report("tier-d"))
    cells = tab.driver.find_elements(By.XPATH, "//td[normalize-space() = 'the run is void']")
    labels = [tab.js("return getComputedStyle(arguments[0], '::before').content", each) for each in cells]
    assert labels
    assert all(label != "none" for label in labels)


def test_a_plot_is_saved_as_svg(new_tab, report, tmp_path):
    tab = new_tab().open(report("tier-d"))
    _, _, encoded = tab.one(".picture a[download]").get_attribute("href").partition(",")
    (tmp_path / "plot.svg").write_bytes(b64decode(encoded))
    tab.open(tmp_path / "plot.svg")
    assert "8 planted errors (heavy)" in tab.texts("text")
    assert len(tab.all("rect")) == 1 + 3 * 3
