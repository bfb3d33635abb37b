import pytest

from support import change, make, pairs, shared, write_table
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.design.materials import Segments
from voirdire.materials.build import build_items
from voirdire.materials.romanise import romaniser
from voirdire.materials.segments import chunks


def cut(shape, **rule):
    """In a shape, v is verse, d a differing locus and . any other."""
    loci = [{"verse": "yes" * (mark == "v"), "x": "", "y": "d" * (mark == "d")} for mark in shape]
    spec = Segments(table="t", differ=("x", "y"), **{"size": 4, "min_tail": 3, "max_size": 5} | rule)
    return [(chunk.start, chunk.end, chunk.label) for chunk in chunks(loci, spec)]


@pytest.mark.parametrize(
    ("shape", "rule", "expected"),
    [
        (".....", {}, [(0, 5, "G01")]),
        ("......", {}, [(0, 4, "G01")]),
        (".......", {}, [(0, 4, "G01"), (4, 7, "G02")]),
        ("....v.vv...", {}, [(0, 4, "G01"), (8, 11, "G02")]),
        ("d...dd..d..d", {"min_differing": 2}, [(0, 4, None), (4, 8, "G01"), (8, 12, "G02")]),
    ],
)
def test_the_segment_rule(shape, rule, expected):
    assert cut(shape, **rule) == expected


def segmented(folder, rest, top=""):
    change(make(folder, rest=rest, top=top) / "design.toml", 'pairs = "pairs.csv"', 'segments = "s"')
    return folder


def test_texts_are_aligned_by_line_and_a_misalignment_is_named(cli, tmp_path):
    rest = (
        '[texts]\na = { file = "a.txt" }\nb = { file = "b.txt" }\n[segments.s]\ntexts = { text = "a", '
        'rival = "b" }\nsize = 2\njoin = "\\n"'
    )
    segmented(tmp_path, rest)
    (tmp_path / "a.txt").write_text("one\ntwo\n\nthree\nfour\n")
    (tmp_path / "b.txt").write_text("1\n2\n3\n4\n")
    assert "<passage_A>\nthree\nfour\n" in cli("check", tmp_path, "--prompt", "item=G02").out
    (tmp_path / "b.txt").write_text("1\n2\n3\n")
    assert "text has 4, rival has 3" in cli("check", tmp_path, status=2).err


def test_a_real_maqama_is_split_and_romanised(tmp_path):
    rest = (
        f"[texts.ar]\nfile = '{shared('data', 'texts', 'hulwan', 'ar.txt')}'\nlayout = 'lines'\nnormalise = false\n"
        "strip = ['^# \\|.*', '~~', '^#', ' ?(PageV\\d+P\\d+|ms\\d+)']\n"
        "[segments.s]\ntexts = { source = 'ar', text = 'ar' }\nsplit = '(?<!\\.\\s+)\\.(?!\\s+\\.)'\n"
        "verse = '\\.\\s+\\.'\nmin_tail = 8\nmax_size = 14\n"
        "[operators.o]\nmechanical = ['derangement']"
    )
    change(
        segmented(tmp_path, rest, 'romanise = "arabic"') / "design.toml",
        'segments = "s"',
        'segments = "s"\noperator = "o"',
    )
    files = Files(tmp_path)
    items, log = build_items(load_design(files), files)
    loci = log.segments["s"].loci
    assert loci[1]["source"] == "ونيطت بي العمائم"
    assert any(locus["verse"] for locus in loci)
    assert len(items) >= 5
    assert items[0].fields["romanised"].split("\n")[1] == "wnyṭt by ālʿmāʾm"
    assert not [
        item.id
        for item in items
        if "." in item.source or any("\u0600" <= c <= "\u06ff" for c in item.fields["romanised"])
    ]


def test_the_arabic_table_reads_vowels_and_a_users_table_has_no_exceptions(tmp_path):
    assert romaniser("arabic", Files(tmp_path))("كِتَابٌ مُعَلِّمُونَ") == "kitābun muʿal:imūna"
    (tmp_path / "t.toml").write_text('"д" = "d"\n"а" = "a"\n"да" = "YES"', "utf-8")
    own = romaniser("t.toml", Files(tmp_path))
    assert own("да, ад 1") == "YES, ad 1"
    with pytest.raises(Exception, match='no entry for "б"'):
        own("б")


def test_a_table_of_loci_keeps_its_clusters_and_may_say_no_under_verse(cli, run, tmp_path):
    rows = pairs(
        8, cluster=lambda n: f"d{n // 4}", verse=lambda n: ("no", "FALSE", "0", "")[n % 4], expected=lambda n: "text"
    )
    rule = '[segments.s]\ntable = "pairs.csv"\nsize = 2\n[findings.p]\ntest = "sign-flip"\nalpha = 0.25'
    write_table(segmented(tmp_path, rule) / "pairs.csv", rows)
    results = run(tmp_path)
    assert (results["findings"]["p"]["p"], results["arms"]["main"]["accuracy"]["right_units"]) == ("1/4", 4)
    change(tmp_path / "design.toml", "size = 2", "size = 3")
    assert 'G02 has both "d0" and "d1" under cluster' in cli("check", tmp_path, status=2).err


def test_a_group_in_the_divider_is_no_locus_and_a_blind_text_is_none_either(cli, tmp_path):
    rest = '[texts]\na = { file = "a.txt" }\nb = { file = "b.txt" }\n'
    segmented(tmp_path, rest + '[segments.s]\ntexts = { text = "a", rival = "b" }\nsize = 1\nsplit = "(;|,)"')
    (tmp_path / "a.txt").write_text("one; two, three")
    (tmp_path / "b.txt").write_text("eins, zwei; drei")
    assert "<passage_A>\ntwo\n" in cli("check", tmp_path, "--prompt", "item=G02").out
    change(tmp_path / "design.toml", '"b.txt"', '"b.txt", blind = true')
    assert '"b" is a blind comparator' in cli("check", tmp_path, status=2).err
