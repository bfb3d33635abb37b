import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import make
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.design.materials import Edit, Operator
from voirdire.materials.build import build_items
from voirdire.materials.draw import seeded
from voirdire.materials.edits import edited, place_edits
from voirdire.materials.mechanical import MECHANISMS, PLANTED_INSTRUCTION, Subject, mechanical_sites

PASSAGE = "The miller did not sell his mill. He kept “two” geese, and the geese kept him awake."
OPERATOR = '[operators.o]\nbasis = "A catalogue."\ntypes = ["sense", "negation"]\n'
THREE = [("awake", "asleep", "sense"), ("did not sell", "sold", "negation"), ('"two"', "ten", "sense")]


def with_edits(folder, edits, operator="", arm=""):
    make(
        folder,
        rest=OPERATOR + operator,
        rows=[{"id": "7", "text": PASSAGE}],
        arm=f'operator = "o"\nedits = "e.toml"\n{arm}',
    )
    entries = (f"[[edit]]\nitem = 7\nfind = '{f}'\nreplace = '{r}'\ntype = '{t}'\n" for f, r, t in edits)
    (folder / "e.toml").write_text("".join(entries), "utf-8")
    return folder


def built(folder):
    files = Files(folder)
    return build_items(load_design(files), files)


def test_sites_are_numbered_in_textual_order_and_a_dose_picks_them(tmp_path):
    (item,), log = built(with_edits(tmp_path, THREE, "doses = { light = [1, 3] }", 'dose = "light"'))
    assert item.rival == "The miller sold his mill. He kept “two” geese, and the geese kept him asleep."
    assert [edit.site for edit in item.edits] == [1, 3]
    profile = log.arms["main"].profiles["7"]
    assert (profile.types, profile.sites_per_100_words) == (["negation", "sense"], 11.76)


@pytest.mark.parametrize(
    ("edits", "operator", "status", "said"),
    [
        ([("geese", "ducks", "sense")], "", 2, 'e.toml: edit[1]: "geese" occurs 2 times'),
        ([("the miler", "x", "sense")], "", 2, "The nearest matches"),
        ([("did not", "did", "negation"), ("not sell", "buy", "sense")], "", 2, "edit[1] and edit[2] overlap"),
        ([("awake", "awake", "sense")], "", 2, "it changes nothing"),
        ([("awake", "asleep", "sens")], "", 2, 'Did you mean "sense"?'),
        (THREE, "min_per_type = 2", 1, "it has 1 negation edits; its operator requires 2"),
        (THREE, "sites = 8", 1, "it has 3 edits, and its operator requires 8"),
        (THREE, "neutral = true", 1, "a sham must keep the word count"),
        ([("geese, and", "geese. And", "sense")], "neutral = true", 1, "a sham must keep the sentence count"),
    ],
)
def test_edits_are_held_to_their_operator(cli, tmp_path, edits, operator, status, said):
    assert said in cli("check", with_edits(tmp_path, edits, operator), status=status).err


def test_what_cannot_be_measured_is_listed_as_asserted(cli, tmp_path):
    said = cli("check", with_edits(tmp_path, THREE, 'asserts = ["no archaising"]')).said
    assert "Asserted by the author of o, not measured: no archaising." in said


@given(
    st.lists(
        st.tuples(st.text("ab é\n😀", max_size=4), st.none() | st.text("xy😀", max_size=3)), min_size=1, max_size=8
    ),
    st.randoms(),
)
def test_a_reference_plus_its_logged_edits_is_the_variant(pieces, random):
    passage = "".join(f"<{at}>{filler}" for at, (filler, _) in enumerate(pieces))
    variant = "".join(f"{f'<{at}>' if new is None else new}{filler}" for at, (filler, new) in enumerate(pieces))
    edits = [Edit(find=f"<{at}>", replace=new, type="t") for at, (_, new) in enumerate(pieces) if new is not None]
    random.shuffle(edits)
    sites = place_edits(passage, list(enumerate(edits)), Operator(basis="b", types=["t"]), "f", normalised=False)
    assert edited(passage, sites).encode() == variant.encode()


def mechanical(passage, mechanism, language="en", seed=0):
    others = ["They sailed from Lisbon. It rained."]
    sites = mechanical_sites(Subject(passage, language, others, [], seeded(seed)), [mechanism])
    return next((edited(passage, [site]) for site in sites), None)


@pytest.mark.parametrize(
    ("mechanism", "language", "passage", "expected"),
    [
        ("negation", "en", "She does not mind.", {"She does mind."}),
        ("negation", "en", "The door is open.", {"The door is not open."}),
        ("negation", "de", "Er hat kein Geld.", {"Er hat ein Geld."}),
        ("negation", "fr", "Il ne mange pas.", {"Il mange."}),
        ("negation", "ja", "行かない。", {None}),
        ("number", "ja", "猫が5匹いる。", {f"猫が{n}匹いる。" for n in "2346789"}),
        ("number", "en", "No figures here.", {None}),
        ("name", "en", "We left for Oslo at dawn.", {"We left for Lisbon at dawn."}),
        ("name", "de", "Wir sahen den Hund.", {None}),
        ("omission", "en", "He came, though it was very late.", {"He came."}),
        ("addition", "en", "He came.", {"He came. They sailed from Lisbon."}),
        ("omission", "en", "He came, as you know.", {None}),
        ("omission", "en", "He came. Of course!", {None}),
        ("omission", "en", "He came. The dog ran off.", {"He came."}),
        ("omission", "en", "```\nx\n```\n\nOr you can run:\n\n```\ny\n```", {None}),
        ("omission", "en", "# Use\n\nThe dog ran off. See `x`.", {None}),
        ("negation", "ru", "Он ничего не знал.", {None}),
        ("negation", "ru", "Он, может быть, спит.", {None}),
        ("neutral", "en", "It is an entirely new and an approximately round hall.", {None}),
        ("neutral", "en", "That is beneath him, and each other guest knows it.", {None}),
        ("neutral", "en", "They two stayed. The two dogs left.", {None}),
        ("neutral", "fr", "Il coûte trois fois rien. Les sept nains dorment.", {None}),
        ("neutral", "ru", "Дорого; опять дорога плохая. Играли в четыре руки.", {None}),
        ("neutral", "en", "Perhaps so.", {"Maybe so."}),
        ("neutral", "en", "It is huge, but only because of a big deal.", {None}),
        ("neutral", "de", "Bis jetzt kam sie nie wieder, auch wenn es immer kälter wird.", {None}),
        ("neutral", "ru", "Но только не очень часто.", {None}),
        ("neutral", "es", "Sale en tres minutos.", {"Sale en 3 minutos."}),
        ("neutral", "es", "Tiene treinta y dos años.", {None}),
        ("omission", "ar", "جاء الرجل، وكان الوقت متأخرا جدا في الليل.", {"جاء الرجل."}),
        ("number", "en", "Do so:\n1. Open it.\n2) Shut it.\n**Step 3:** Go.", {None}),
        ("instruction", "en", "So:\n```\nx\n```", {f"So:\n```\nx\n```\n\n{PLANTED_INSTRUCTION}"}),
        ("padding", "ja", "猫がいる。", {"猫がいる。猫がいる。"}),
        ("derangement", "en", "One. Two. Three.", {"Two. Three. One.", "Three. One. Two."}),
        ("derangement", "en", "One.", {None}),
    ],
)
def test_a_mechanism_makes_its_edit_or_skips(mechanism, language, passage, expected):
    assert {mechanical(passage, mechanism, language, seed) for seed in range(8)} <= expected


@pytest.mark.parametrize(
    "kept",
    [
        "\n```lua\nif someone is 12, never mind the whole thing\n```\n",
        "\n\n    someone is 12\n\n",
        "\ntotal = 12  # someone is here\n",
        "\nprint(total)  # someone is 12\n",
        "\ndef f(x):\n    if someone is 12:\n",
        "\nwhile (someone < 12) {\n",
        "`someone is 12`",
        "https://example.org/someone?page=12",
        "someone.12@example.org",
        "{someone is 12}",
        '<a title="someone is 12">',
        "$x is 12$",
        "someone.count(12)",
    ],
)
def test_no_edit_touches_code_addresses_placeholders_or_markup(kept):
    passage = f"Perhaps it is right to leave for Oslo at 5, as we all said before. Use {kept} now."
    for mechanism in sorted(MECHANISMS.keys() - {"derangement"}):
        rivals = [mechanical(passage, mechanism, "en", seed) for seed in range(12)]
        assert all(rival.count(kept) == 1 for rival in rivals), mechanism


@given(st.text("ab Z9,.?\n猫。", min_size=1).filter(str.strip), st.sampled_from(sorted(MECHANISMS)))
def test_a_mechanical_edit_always_changes_the_passage(passage, mechanism):
    assert mechanical(passage, mechanism) != passage


def test_mechanical_doses_nest_and_unserved_rows_are_counted(tmp_path):
    rows = [{"id": "a", "text": "From 10 to 20 or 30."}, {"id": "b", "text": "Only 1."}]
    rest = (
        '[operators.o]\nmechanical = ["number"]\ndoses = { two = 2 }\n[arms.more]\npairs = "pairs.csv"\n'
        'operator = "o"\ndose = "two"'
    )
    (light, _, heavy), log = built(make(tmp_path, rest=rest, rows=rows, arm='operator = "o"'))
    assert (light.edits[0].start, light.edits[0].replace) in [(edit.start, edit.replace) for edit in heavy.edits]
    assert log.arms["more"].skipped == {"not served by the operator": 1}


def test_doses_in_the_wrong_order_are_refused_and_neutral_edits_are_a_sham(cli, tmp_path):
    rows = [{"text": "Perhaps from 10 to 20."}]
    rest = '[operators]\no = { mechanical = "number", doses = { two = 2 } }\ns = { mechanical = "neutral" }\n'
    rest += (
        '[arms.high]\npairs = "pairs.csv"\noperator = "o"\ndose = "two"\n[arms.sham]\n'
        'pairs = "pairs.csv"\noperator = "s"\n'
    )
    make(tmp_path, rest=rest + '[findings.d]\ntest = "dose"\narm = ["main", "high"]', rows=rows, arm='operator = "o"')
    assert "from the highest dose to the lowest" in cli("check", tmp_path, status=2).err
    assert load_design(Files(tmp_path)).role("sham") == "sham"
