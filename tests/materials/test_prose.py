import json
from difflib import SequenceMatcher

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import change, make, shared
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.design.materials import Text
from voirdire.materials.clean import apply, clean_prose, normalise
from voirdire.materials.measure import word_count
from voirdire.materials.overlap import overlap
from voirdire.materials.profile import compare
from voirdire.materials.sources import Sources

BOOK = (
    "\ufeffThe Project Gutenberg EBook of Nothing\r\n\r\n*** START OF THIS PROJECT GUTENBERG EBOOK NOTHING ***\r\n\r\n"
    "Produced by a model\r\n\r\nTHE LONG ROAD\r\n\r\nII\r\n\r\n"
    "“We trav-\r\nersed the ﬁelds,”[1] said the carter--and\r\nit’s true.\r\n\r\n"
    "    A verse stays\r\n      as it is.\r\n\r\n[1] A footnote of\r\ntwo lines.\r\n\r\n"
    "The pre- and post-war road was long. The road was dry.\r\n\r\n"
    "*** END OF THIS PROJECT GUTENBERG EBOOK NOTHING ***\r\nA licence.\r\n"
)
MENDED = 'repairs = [{ find = "trav- ersed", replace = "traversed" }]\nhyphens = ["pre- and"]\n'


def book(folder, text=MENDED, passage=""):
    rest = (
        f'[texts.book]\nfile = "book.txt"\n{text}\n[texts.other]\nfile = "other.txt"\n[passages.p]\n'
        f'text = "book"\n{passage}'
    )
    make(folder, rest=rest)
    change(folder / "design.toml", 'pairs = "pairs.csv"', 'items = [{ id = "SECRET-ID", text = "p", rival = "other" }]')
    (folder / "book.txt").write_bytes(BOOK.encode())
    (folder / "other.txt").write_text("Another wording of it, by the carter.")
    return folder


def sources(folder):
    files = Files(folder)
    return Sources(load_design(files), files)


def real(folder, rest):
    return sources(make(folder, rest=rest.replace("TEXTS", shared("data", "texts").as_posix())))


def test_a_gutenberg_file_is_stripped_unwrapped_and_normalised(tmp_path):
    assert sources(book(tmp_path)).passage("p") == (
        '"We traversed the fields," said the carter—and it\'s true.\n\n    A verse stays\n      as it is.\n\n'
        "The pre- and post-war road was long. The road was dry."
    )


def test_check_shows_the_repairs_and_the_counts(cli, tmp_path):
    assert 'Repair in book: "trav- ersed" → "traversed"' in cli("check", book(tmp_path)).said
    counts = cli("check", tmp_path, "--json").json["materials"]["texts"]["book"]["counts"]
    assert [counts[kind] for kind in ("quotes", "apostrophes", "dashes", "ligatures", "repairs")] == [2, 1, 1, 1, 1]


def test_a_landmark_is_found_across_lines_and_styles_of_quote(tmp_path):
    assert (
        sources(book(tmp_path, passage='start = "carter--and\\nit’s"\nthrough = "true."')).passage("p")
        == "carter—and it's true."
    )


@pytest.mark.parametrize(
    ("text", "passage", "status", "said"),
    [
        ("", "", 1, '"trav- ersed" looks like a scan artefact'),
        (MENDED.split("\n")[0], "", 1, 'hyphens = ["pre- and"]'),
        (MENDED, 'start = "said the cartre"', 2, 'The nearest matches: ...We traversed the fields," said the carter'),
        (MENDED, 'start = "road was"', 2, "occurs 2 times"),
        (MENDED, 'start = "was dry"\nbefore = "We trav"', 2, "ends before it starts"),
        (MENDED, "words = [100, 500]", 1, "it has 26 words, outside its band of 100 to 500"),
        (MENDED + 'names = ["carter"]', "", 1, 'names "carter"'),
        (
            MENDED + 'encoding = "ascii"',
            "",
            2,
            "book.txt, line 1: this is not ascii text. Name its encoding in design.toml: texts.book.encoding",
        ),
    ],
)
def test_what_would_unblind_or_mislead_fails_the_build(cli, tmp_path, text, passage, status, said):
    assert said in cli("check", book(tmp_path, text, passage), status=status).said


def test_no_name_of_a_file_an_arm_or_an_item_reaches_a_juror(cli, tmp_path):
    call = cli("check", book(tmp_path), "--prompt", 1, "--json").json
    assert "traversed" in call["user"]
    assert not [
        name for name in ("SECRET-ID", "book", "main", ".txt", "rival") if name in call["system"] + call["user"]
    ]


@settings(max_examples=400)
@given(st.text("ab1 \n\t\u00a0-–—‐“’«…ﬁ\u0301\u00ad\u2000e.") | st.text())
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


@given(st.text("aB1 \n-“[].I", max_size=80))
def test_the_log_of_a_cleaning_replays_it(raw):
    cleaning, text = clean_prose(raw, Text(file="f"), ""), raw
    for step in cleaning.steps:
        text = apply(text, step.changes)
    assert text == cleaning.text


def test_the_profile_flags_what_shows_at_a_glance():
    profile = compare("The colour of the centre. He travelled far.", "The color of the center—he traveled far.")
    assert profile.flags == ["only one passage has '—'", "one passage has British spelling, the other American"]
    assert profile.text.spelt_otherwise_there == ["centre", "colour", "travelled"]
    assert (profile.text.sentences, profile.text.sentence_mean, profile.text.sentence_sd) == (2, 4, 1)
    assert compare("One way of putting it.", "Another way, of sorts!").flags == []


@given(*[st.lists(st.sampled_from("abc"), max_size=40)] * 2, st.integers(1, 5))
def test_overlap_is_what_a_plain_search_finds(one, other, n):
    found = overlap(" ".join(one), " ".join(other), n)
    runs = [{tuple(words[at : at + n]) for at in range(len(words) - n + 1)} for words in (one, other)]
    assert found.shared == len(runs[0] & runs[1])
    assert found.longest_run == SequenceMatcher(None, one, other, autojunk=False).find_longest_match().size


@pytest.mark.parametrize(
    ("file", "start", "split", "end", "words"),
    [
        ("ru", "Я сидел в березовой", "Листва на березах была еще почти вся зелена", "одним охотникам.", [225, 243]),
        (
            "garnett",
            "I was sitting in a birch",
            "The leaves on the birches were still almost all green",
            "known to sportsmen.",
            [299, 308],
        ),
        (
            "bernstein",
            "I was sitting in a birch",
            "The leaves on the birches were almost all green yet",
            "to hunters only.",
            [285, 303],
        ),
    ],
)
def test_the_halves_of_the_tryst(tmp_path, file, start, split, end, words):
    tryst = real(
        tmp_path,
        f'[texts.t]\nfile = "TEXTS/tryst/{file}.txt"\n[passages]\n'
        f'a = {{ text = "t", start = "{start}", before = "{split}" }}\n'
        f'b = {{ text = "t", start = "{split}", through = "{end}" }}\n',
    )
    assert [word_count(tryst.passage(half)) for half in "ab"] == words
    assert "Gutenberg" not in tryst.text("t")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("bet/seltzer", "bet/koteliansky-murry", [2304, 816]),
        ("bet/garnett", "bet/koteliansky-murry", [27, 24]),
        ("tryst/garnett", "tryst/bernstein", [16, 18]),
    ],
)
def test_the_overlap_of_real_translations(cli, one, other, expected):
    found = cli(
        "overlap", shared("data", "texts", f"{one}.txt"), shared("data", "texts", f"{other}.txt"), "--json"
    ).json
    assert [found["shared"], found["longest_run"]] == expected


def test_the_overlap_gate_passes_independent_passages_and_refuses_a_revision(cli, tmp_path):
    texts = "".join(f'[texts.{n}]\nfile = "TEXTS/tryst/{n}.txt"\n' for n in ("garnett", "bernstein"))
    first = (
        '[passages]\ng = { text = "garnett", before = "I cannot say how long" }\n'
        'b = { text = "bernstein", before = "I can not say how long" }\n'
    )
    real(tmp_path, texts + first + '[overlaps.o]\ntext = "g"\nagainst = "b"\n')
    found = cli("check", tmp_path, "--json").json["materials"]["overlaps"]["o"]["b"]
    assert (found["shared"], found["longest_run"]) == (0, 9)
    real(tmp_path, texts + 'blind = true\n[overlaps.o]\ntext = "garnett"\nagainst = "bernstein"\n')
    assert (
        cli("check", tmp_path, status=1)
        .err.strip()
        .endswith("share 16 runs of 12 tokens, and the gate allows 0. The longest has 18.")
    )


@pytest.mark.parametrize("apostrophe", ["'", "’"])
def test_the_landmark_audit_finds_three_real_errors_and_none_in_garnett(cli, tmp_path, apostrophe):
    facts = {
        "hours": "five hours before",
        "noon": f"twelve o{apostrophe}clock(?! midnight),? I (regain|shall obtain)",
        "gospel": "Gospel",
        "years": "fifteen years",
    }
    rest = '[texts]\ng = { file = "TEXTS/bet/garnett.txt" }\nkm = { file = "TEXTS/bet/koteliansky-murry.txt" }\n'
    rest += '[landmark_audits.bet]\ntranslations = ["g", "km"]\n[landmark_audits.bet.facts]\n'
    real(
        tmp_path,
        rest + "".join(f'{name} = {{ type = "fact", pattern = {json.dumps(p)} }}\n' for name, p in facts.items()),
    )
    checked = cli("check", tmp_path, "--json", status=1).json
    audit = checked["materials"]["landmark_audits"]["bet"]
    assert (list(audit["g"]["flags"]), list(audit["km"]["flags"])) == ([], ["hours", "noon", "gospel"])
    assert [each["code"] for each in checked["problems"]] == ["unadjudicated"] * 3
    change(
        tmp_path / "design.toml",
        'type = "fact"',
        'type = "fact", adjudications.km = { damage = true, reason = "wrong" }',
    )
    assert [each["code"] for each in cli("check", tmp_path, "--json").json["problems"]] == ["flawed-reference"] * 3


def test_latin_1_cp932_and_arabic_are_read(cli, tmp_path):
    texts = real(
        tmp_path,
        '[texts]\nhapgood = { file = "TEXTS/gentlefolk/hapgood.txt", encoding = "latin-1" }\n'
        'ar = { file = "TEXTS/hulwan/ar.txt" }\n'
        "ja = { file = 'TEXTS/spider/ja.txt', encoding = 'cp932', title = ['蜘蛛の糸', '芥川龍之介', '一'], "
        "strip = ['(?s)^-{20,}.*?^-{20,}', '《.*?》|｜|［＃.*?］'] }\n",
    )
    assert "Márya Dmítrievna Kalítin" in texts.text("hapgood")
    assert texts.text("ja").startswith("ある日の事でございます。御釈迦様は極楽の蓮池のふちを")
    assert 1000 < word_count(texts.text("ja")) < 2000
    assert "حكى الحارث بن همام" in texts.text("ar")
    files = [shared("data", "texts", "gentlefolk", f"{name}.txt") for name in ("garnett", "hapgood")]
    assert "--encoding-b" in cli("overlap", *files, status=2).err
    assert cli("overlap", *files, "--encoding-b", "latin-1", "--json").json["longest_run"] == 14


@pytest.mark.parametrize(
    ("declared", "printed"),
    [("O’Quill", "O’Quill"), ("O'Quill", "O’Quill"), ("Müll", "Mu\u0308ll"), ("Aa-Bb", "Aa–Bb"), ("Aa Bb", "Aa\nBb")],
)
@pytest.mark.parametrize("normalise", ["true", "false"])
def test_a_name_is_found_however_it_is_set(cli, tmp_path, declared, printed, normalise):
    book(tmp_path, f'names = ["{declared}"]\nnormalise = {normalise}\nlayout = "verse"')
    (tmp_path / "book.txt").write_text(f"It was put into English by {printed}.", "utf-8")
    assert "Remove it with a strip pattern" in cli("check", tmp_path, status=1).err


def test_check_shows_what_a_guess_took_out_of_a_passage(cli, tmp_path):
    book(tmp_path, "", 'start = "How old"\nbefore = "Later"')
    text = "It began[1].\n\nHow old…\nare you?\n\n17.\n\n[2] was on the wall.\n\nSo young.\n\nLater[3], he left."
    (tmp_path / "book.txt").write_text(text, "utf-8")
    assert 'footnote (2): "17. | [2] was on the wall."' in cli("check", tmp_path, status=None).said
