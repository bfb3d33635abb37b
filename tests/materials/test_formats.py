"""Each kind of file gives the items that a clean table does."""

import io
import json
import sys
import zipfile

import openpyxl
import pytest
from translate.convert import po2tmx, po2xliff
from translate.storage import pypo, xliff2

from support import ROOT, items_of, make, shared, write_table
from voirdire.design.files import Files
from voirdire.design.load import load_design

TOOLS = ROOT / "tests" / "fixtures" / "tools"
SIMULATED = ("--juror", "simulated:,accuracy=0.9")
ROWS = [
    (
        f"The ferry {n} did not reach the town on day {n + 2}.",
        f'Die Fähre {n} hat die Stadt am Tag {n + 2} "nicht" erreicht, & das ist <sehr> schade.',
        f"Das Boot {n} kam am Tag {n + 2} nicht in der Stadt an.",
    )
    for n in range(12)
]
SYSTEMS = {"Vendor-A": 1, "Vendor-B": 2}


def dump(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def long_rows(system="model"):
    return [
        {"seg": n, "src": row[0], system: name, "hyp": row[at]}
        for name, at in SYSTEMS.items()
        for n, row in enumerate(ROWS)
    ]


def long_table(folder):
    write_table(folder / "long.csv", long_rows()[:12] + long_rows()[:11:-1])
    return ["--from", folder / "long.csv"]


def long_with_roles(folder):
    roles = ("id=seg", "source=src", "system=who", "text=hyp")
    return ["--from", dump(folder / "long.jsonl", long_rows("who")), *(f"--column={each}" for each in roles)]


def aligned(folder, ending="\n", last="\n"):
    for name, at in {"test.src": 0, **SYSTEMS}.items():
        (folder / f"{name}.txt").write_bytes((ending.join(row[at] for row in ROWS) + last).encode())
    return [f"--from={folder / name}.txt" for name in ("test.src", *SYSTEMS)]


def aligned_by_windows(folder):
    return aligned(folder, "\r\n", "\r\n\r\n")


def a_table_each(folder):
    for name, at in SYSTEMS.items():
        dump(folder / f"{name}.jsonl", [{"source": row[0], "output": row[at]} for row in ROWS[:: 1 if at == 1 else -1]])
    return [f"--from={folder / name}.jsonl" for name in SYSTEMS]


def wide_rows():
    return [dict(zip(("source", *SYSTEMS), row, strict=True)) for row in ROWS]


def two_parts(folder):
    write_table(folder / "one.csv", wide_rows()[:5])
    write_table(folder / "two.csv", wide_rows()[5:], delimiter=";")
    return ["--from", folder / "one.csv", "--from", folder / "two.csv"]


def array(folder):
    (folder / "t.json").write_text(json.dumps({"version": 1, "data": wide_rows()}, indent=2))
    return ["--from", folder / "t.json"]


def messages(folder):
    def chat(asked, answer):
        parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": answer}]
        return [{"role": "user", "content": asked}, {"role": "assistant", "content": parts, "weight": 1}]

    rows = [{name: chat(row[0], row[at]) for name, at in SYSTEMS.items()} for row in ROWS]
    return ["--from", dump(folder / "t.jsonl", rows)]


def nested(folder):
    rows = [{"in": {"q": row["src"]}, "by": {"name": row["model"]}, "out": [{"t": row["hyp"]}]} for row in long_rows()]
    roles = ("source=in.q", "system=by.name", "text=out.0.t")
    return ["--from", dump(folder / "t.jsonl", rows), *(f"--column={each}" for each in roles)]


def catalogue(at):
    store = pypo.pofile()
    store.settargetlanguage("de")
    for row in ROWS:
        store.addsourceunit(row[0]).target = row[at]
    return bytes(store)


def translated(folder, suffix, write):
    for name, at in SYSTEMS.items():
        (folder / f"{name}{suffix}").write_bytes(write(at))
    return [f"--from={folder / name}{suffix}" for name in SYSTEMS]


def po(folder):
    return translated(folder, ".po", catalogue)


def po_edited_on_two_systems(folder):
    return translated(folder, ".po", lambda at: catalogue(at).replace(b"\n", b"\r\n", 25))


def xliff(folder):
    def write(at):
        po2xliff.convertpo(io.BytesIO(catalogue(at)), written := io.BytesIO(), None)
        return written.getvalue()

    return translated(folder, ".xlf", write)


def xliff_2(folder):
    def write(at):
        store = xliff2.Xliff2File()
        for row in ROWS:
            store.addsourceunit(row[0]).target = row[at]
        return bytes(store)

    return translated(folder, ".xliff", write)


def tmx(folder):
    def write(at):
        store = po2tmx.tmx.tmxfile()
        po2tmx.po2tmx().convertfiles(io.BytesIO(catalogue(at)), store, "en", "de")
        return bytes(store)

    return translated(folder, ".tmx", write)


def header_with_a_line_break(folder):
    write_table(folder / "t.csv", [{"A note,\nif any": ""} | row for row in wide_rows()])
    return ["--from", folder / "t.csv"]


@pytest.mark.parametrize(
    "saved",
    [
        long_table,
        long_with_roles,
        aligned,
        aligned_by_windows,
        a_table_each,
        two_parts,
        array,
        messages,
        nested,
        po,
        po_edited_on_two_systems,
        xliff,
        xliff_2,
        tmx,
        header_with_a_line_break,
    ],
)
def test_each_format_gives_the_same_items_under_the_systems_own_names(cli, run, tmp_path, saved):
    cli("init", folder := tmp_path / "e", *saved(tmp_path), *SIMULATED)
    assert [(item.source, item.text, item.rival) for item in items_of(folder)] == ROWS
    assert run(folder)["findings"]["best"]["winner"] == "Vendor-A"


def test_a_rerun_takes_a_new_file_for_each_old_one(cli, run, tmp_path):
    cli("init", old := tmp_path / "old", *po(tmp_path), *SIMULATED)
    run(old)
    again = [(tmp_path / f"{name}.po").rename(tmp_path / f"new{at}.po") for name, at in SYSTEMS.items()]
    assert "one --from for each" in cli("init", tmp_path / "new", "--like", old, "--from", again[0], status=2).err
    made = cli("init", tmp_path / "new", "--like", old, "--from", again[0], "--from", again[1], "--json").json
    assert (made["calls"], made["adopted"]) == (0, 40)


def outputs(system, n):
    hour = 8 if system == "large" or n % 2 else 11
    return f"Shop {n} is not open at night, and it opens at {hour} in the morning." + " Come early." * (
        system == "large"
    )


@pytest.mark.parametrize("names", [["promptfoo.json"], ["inspect-large.eval", "inspect-small.json"]])
def test_other_tools_outputs_are_candidates(cli, tmp_path, names):
    said = cli("init", tmp_path, *(f"--from={TOOLS / name}" for name in names), *SIMULATED).said
    expected = [(f"When does shop {n} open?", outputs("large", n), outputs("small", n)) for n in range(1, 7)]
    assert [(item.source, item.text, item.rival) for item in items_of(tmp_path)] == expected
    assert "better response" in said and "translation" not in said


@pytest.mark.parametrize(
    ("name", "arm", "juror", "passes"),
    [
        ("inspect-large.eval", "main", "model_graded_qa", 6),
        ("inspect-small.json", "main", "model_graded_qa", 3),
        ("promptfoo.json", "openai:chat:small", "llm-rubric", 3),
        ("promptfoo.json", "openai:chat:small", "contains", 6),
    ],
)
def test_other_tools_verdicts_are_imported(cli, tmp_path, name, arm, juror, passes):
    votes = cli("import", TOOLS / name, tmp_path, "--json").json["arms"][arm]["jurors"][juror]["votes"]
    assert votes == {"pass": passes, "fail": 6 - passes, "void": 0}


@pytest.mark.parametrize("pattern", [[], ["--pattern", r"Output \((a|b)\) is better"]])
def test_llmbars_file_is_imported_as_it_is(cli, tmp_path, pattern):
    results = cli("import", shared("data", "llmbar", "GPT-4-CoT.json"), tmp_path, *pattern, "--json").json
    right = results["arms"]["main"]["jurors"]["GPT-4-CoT"]["accuracy"]
    assert (right["right_votes"], right["right_units"]) == (189, 90)


def test_mt_benchs_winners_are_read_in_both_orders(cli, tmp_path):
    winners = [("model_1", "model_1")] * 3 + [("model_2", "model_2"), ("model_1", "model_2"), ("tie", "error")]
    rows = [
        {"question_id": n, "model_1": "x", "model_2": "y", "g1_winner": one, "g2_winner": other, "judge": ["j", "v2"]}
        for n, (one, other) in enumerate(winners)
    ]
    arm = cli("import", dump(tmp_path / "t.jsonl", rows), tmp_path / "e", "--json").json["arms"]["x against y"]
    assert arm["jurors"]["j"]["units"] == {"for": 3, "against": 1, "split": 1, "incomplete": 1}
    assert arm["slots"] == {"first": 6, "second": 4}


def test_a_file_that_mt_benchs_own_tool_wrote_gives_the_verdicts_that_its_mock_gave(cli, tmp_path):
    arm = cli("import", TOOLS / "fastchat.jsonl", tmp_path / "e", "--json").json["arms"]["x against y"]
    assert arm["jurors"]["gpt-4"]["units"] == {"for": 3, "against": 1, "split": 1, "incomplete": 1}
    assert arm["slots"] == {"first": 6, "second": 4}


def test_mqm_is_weighed_as_published_and_its_marks_reach_no_juror(cli, tmp_path):
    table = shared("data", "mqm", "mqm_ted_ende.tsv")
    chosen = ("--candidate", "ref", "--candidate", "Facebook-AI", "--candidate", "Nemo")
    assert "on 529 of 529 rows" in cli("init", tmp_path, "--from", table, *chosen, *SIMULATED).said
    items = items_of(tmp_path)
    assert not any("<v>" in item.source + item.text + item.rival for item in items)
    means = [
        sum(float(item.fields[f"mqm_{name}"]) for item in items) / len(items) for name in ("ref", "online-w", "nemo")
    ]
    assert [round(mean, 2) for mean in means] == [0.91, 1.12, 2.14]
    assert load_design(Files(tmp_path)).people.lower_is_better


def test_scores_that_are_merely_called_mqm_are_not_taken_to_count_errors(cli, tmp_path):
    rows = [{"source": f"S {n}.", "one": f"A {n}.", "two": f"B {n}.", "mqm one": -1, "mqm two": -5} for n in range(20)]
    write_table(table := tmp_path / "t.csv", rows)
    options = ("--candidate", "one", "--candidate", "two", "--ask", "agree", "--column", "expected=mqm_*", *SIMULATED)
    said = cli("init", tmp_path / "e", "--from", table, *options).said
    assert "HIGHER number is the better" in said
    assert not load_design(Files(tmp_path / "e")).people.lower_is_better


def test_a_nested_number_stays_a_number_and_half_an_emoji_is_marked(run, tmp_path):
    make(tmp_path, rest="")
    dump(tmp_path / "t.jsonl", [{"text": {"n": 1}, "rival": {"n": "1"}}, {"text": "Hi \ud83d", "rival": "Hi"}])
    (tmp_path / "design.toml").write_text((tmp_path / "design.toml").read_text().replace("pairs.csv", "t.jsonl"))
    assert [(each.text, each.rival) for each in items_of(tmp_path, "main")] == [
        ('{"n": 1}', '{"n": "1"}'),
        ("Hi \ufffd", "Hi"),
    ]
    assert run(tmp_path)["status"] == "complete"


def broken_workbook(path, old, new):
    book = openpyxl.Workbook()
    for row in [("source", *SYSTEMS), *ROWS]:
        book.active.append(row)
    book.save(whole := io.BytesIO())
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return path


def test_whole_merged_columns_are_read(cli, tmp_path):
    merged = b'</sheetData><mergeCells><mergeCell ref="E1:XF1048576"/></mergeCells>'
    cli("init", tmp_path / "e", "--from", broken_workbook(tmp_path / "t.xlsx", b"</sheetData>", merged), *SIMULATED)
    assert len(items_of(tmp_path / "e")) == 12


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"src.txt": "a\nb\nc\n", "one.txt": "a\nb\n"}, "src.txt has 3, one.txt has 2"),
        ({"src.txt": "a\n", "one.csv": "text\na\n"}, "Give files of one kind"),
        ({"t.tsv": "source\ttext\nx\tone\rtwo\ny\tthree\n"}, "line 2: a stray carriage return"),
        ({"t.csv": "id,source,system,text\n1,s,a,x\n1,s,b,y\n1,s,a,z\n"}, "line 4: line 2 has the same id"),
        ({"t.csv": "id,source,system,text\n1,s,a,x\n1,s,A,y\n"}, 'both "a" and "A"'),
        ({"t.xlf": "<xliff><file>"}, "not XLIFF that can be read"),
        ({"t.eval": "text"}, "not a finished log of Inspect AI"),
        ({"t.json": '{\n"a": [{"x": 1}],\n"b": [{"x": 2}]}'}, "several lists of objects: a, b"),
        ({"t.json": '[\n{"source": "a"},\n]'}, "t.json, line 3: this is not JSON"),
    ],
)
def test_what_cannot_be_read_names_its_cause(cli, tmp_path, files, said):
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    assert (
        said in cli("init", tmp_path / "e", *(f"--from={tmp_path / name}" for name in files), *SIMULATED, status=2).err
    )


def test_a_workbook_that_the_library_dislikes_has_a_mend(cli, tmp_path):
    book = broken_workbook(tmp_path / "t.xlsx", b"<pageMargins ", b'<pageMargins extra="1" ')
    assert "save it again" in cli("init", tmp_path / "e", "--from", book, *SIMULATED, status=2).err


def test_a_missing_extra_names_its_install_command(cli, tmp_path, monkeypatch):
    options = po(tmp_path)
    monkeypatch.setitem(sys.modules, "translate.storage.pypo", None)
    assert "pip install '.[formats]'" in cli("init", tmp_path / "e", *options, *SIMULATED, status=2).err


def test_lines_that_end_in_cr_alone_are_named_as_the_cause(cli, tmp_path):
    files = aligned(tmp_path)
    (tmp_path / "Vendor-A.txt").write_bytes("\r".join(row[1] for row in ROWS).encode())
    assert "ends its lines with CR alone" in cli("init", tmp_path / "e", *files, *SIMULATED, status=2).said
