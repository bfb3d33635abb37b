import csv
import io
import json
import re
import zipfile

import openpyxl
import pytest

from support import BETTER, change, make, pairs, simulated
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.materials import sheet
from voirdire.materials.build import build_items

HEAD = ["id", "source", "text", "rival"]
ROWS = [
    ["007", "Größe; „zitiert“", 'He said, "go".\nThen **he** left -- ', "  =SUM(A1) – so…"],
    ["008", "二", "two, too", "`code`"],
]


def items(folder):
    files = Files(folder)
    return build_items(load_design(files), files)[0]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets, padded=False, merged=(), formats=None):
    book = openpyxl.Workbook()
    for rows in sheets:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
        for cell in page["A"] if padded else ():
            if str(cell.value).isdigit():
                cell.value, cell.number_format = int(cell.value), "000"
        for cells in merged:
            page.merge_cells(cells)
        for cell, shown in (formats or {}).items():
            page[cell].number_format = shown
    book.save(data := io.BytesIO())
    return data.getvalue()


def table(folder, name, data, text=""):
    change(
        make(folder, rest=BETTER + text) / "design.toml", 'pairs = "pairs.csv"', f'pairs = "{"t" if text else name}"'
    )
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


SAVED = {
    "clean.csv": delimited([HEAD, *ROWS]),
    "excel.csv": "\ufeff" + delimited([HEAD, *ROWS], delimiter=";").replace("\n", "\r\n"),
    "hint.csv": "sep=;\n" + delimited([HEAD, *ROWS], delimiter=";"),
    "headers.csv": delimited([[" ID", "Source ", "TEXT", " Rival "], *ROWS]),
    "title.csv": delimited([["Vendor texts, March", "", "", ""], [], HEAD, ["", "", "", ""], *ROWS, [], [" ", ""]]),
    "trailing.csv": delimited([[*row, "", ""] for row in (HEAD, *ROWS)]),
    "reordered.csv": delimited([row[::-1] for row in (HEAD, *ROWS)], quoting=csv.QUOTE_ALL),
    "tabs.tsv": delimited([HEAD, *ROWS], delimiter="\t"),
    "lines.jsonl": "\r\n".join(json.dumps(dict(zip(HEAD, row, strict=True))) for row in ROWS) + "\r\n\r\n",
    "book.xlsx": workbook([["Read me"]], [["A title"], [], HEAD, *ROWS]),
    "numbers.xlsx": workbook([HEAD, *ROWS], padded=True),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_it_is_really_saved_gives_the_same_verbatim_items(tmp_path, name):
    assert [[it.id, it.source, it.text, it.rival] for it in items(table(tmp_path, name, SAVED[name]))] == ROWS


def test_a_declared_encoding_is_read(tmp_path):
    folder = table(
        tmp_path, "u.txt", SAVED["tabs.tsv"].encode("utf-16"), '[texts.t]\nfile = "u.txt"\nencoding = "utf-16"'
    )
    assert [item.source for item in items(folder)] == [row[1] for row in ROWS]


def test_quotes_in_an_unquoted_tab_separated_file_are_text(tmp_path):
    assert items(table(tmp_path, "t.tsv", 'text\trival\n"Go," he said.\tno\n'))[0].text == '"Go," he said.'


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("t.csv", "id,text,rivel\n1,a,b\n", 'no column "rival". Did you mean "rivel"?'),
        ("t.csv", "id,text,rival\n1,a, and so,b\n", "t.csv, line 2: this row has 4 cells"),
        ("t.csv", 'id,text,rival\n1,a,b\n2,"open,b\n', "t.csv, line 3: a quote is left open"),
        ("t.csv", "id,text,rival\n1,a,b\n1,c,d\n", 't.csv, line 3: the id "1" is taken, by t.csv, line 2'),
        ("t.csv", "id,text,rival\n1,,b\n", 't.csv, line 2: the cell under "text" is blank'),
        ("t.csv", "id,text,Text,rival\n1,a,a,b\n", 'two columns are called "text"'),
        ("t.csv", "id,text,rival,expected\n1,a,b,left\n", 'expected is "left"'),
        ("t.csv", "id,text,rival\n1,Größe,b\n".encode("cp1252"), "t.csv, line 2: this is not utf-8 text"),
        ("t.csv", "id,text,rival\n", "no rows"),
        ("t.csv", "", "The file is empty"),
        ("t.csv", "text,rival\n" + "x" * 1_000_001 + ",b\n", "over the limit"),
        ("t.jsonl", '{"text": "a", "rival": "b"}\n[1]\n', "t.jsonl, line 2"),
        ("t.csv", "cluster,text,rival\nd1,a,b\n,c,d\n", "line 3: the cluster is blank"),
        ("t.xlsx", workbook([["text", "rival"], ["a", "#N/A"]]), 'row 2: the cell under "rival" shows the error #N/A'),
        ("t.xlsx", workbook([["text", "rival"], ["a", "=A2"]]), "a formula that was never calculated"),
        ("t.xlsx", b"not a workbook", "not an xlsx workbook"),
        ("t.xlsx", workbook([HEAD, *ROWS], [HEAD, *ROWS]), "all have these columns"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_an_unreadable_table_gets_its_cause(cli, tmp_path, name, data, said):
    assert said in cli("check", table(tmp_path, name, data), status=2).err


def test_too_many_rows_are_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 11)
    assert "over the limit of 11 rows" in cli("check", make(tmp_path), status=2).err


def test_cleaning_is_set_for_each_source(tmp_path):
    text = "[texts.t]\nfile = 't.csv'\nnormalise = true\nstrip = ['\\*\\*']"
    assert items(table(tmp_path, "t.csv", SAVED["clean.csv"], text))[0].text == 'He said, "go".\nThen he left —'


def test_candidates_meet_in_all_pairs_or_a_baseline_and_share_their_rows_cluster(tmp_path):
    rows = pairs(2, third=lambda n: f"THIRD {n}", domain=lambda n: "law")
    every = items(make(tmp_path, rows=rows, arm='candidates = ["text", "rival", "third"]'))
    assert [it.names for it in every[:3]] == [("text", "rival"), ("text", "third"), ("rival", "third")]
    assert [(it.cluster, it.fields) for it in every] == [(f"r{n // 3}", {"domain": "law"}) for n in range(6)]
    based = items(make(tmp_path, rows=rows, arm='candidates = ["text", "third"]\nbaseline = "rival"'))
    assert [it.names for it in based[:2]] == [("text", "rival"), ("third", "rival")]


def test_a_sample_is_seeded_and_stratified(tmp_path):
    def drawn(seed):
        rows = pairs(40, domain=lambda n: "law" if n < 30 else "art")
        return items(make(tmp_path, rows=rows, arm='sample = { size = 8, by = "domain" }', top=f"seed = {seed}"))

    assert [it.fields["domain"] for it in drawn(1)] == ["law"] * 6 + ["art"] * 2
    assert drawn(1) == drawn(1) != drawn(2)


@pytest.mark.parametrize(
    ("rule", "votes"), [("skip", [16, 0, 2, 0]), ("loses", [16, 2, 2, 0]), ("text-loses", [16, 2, 2, 0])]
)
def test_identical_pairs_and_blank_cells_are_decided_without_a_call(run, tmp_path, rule, votes):
    rows = pairs(10)
    rows[0]["rival"], rows[1]["text"] = rows[0]["text"], " "
    results = run(make(tmp_path, simulated(accuracy=1), rows=rows, arm=f'blank = "{rule}"'))
    assert list(results["arms"]["main"]["votes"].values()) == votes
    assert results["spend"]["attempts"] == 16


def test_an_expected_column_scores_accuracy(run, tmp_path):
    rows = pairs(8, expected=lambda n: "Rival" if n < 2 else "text")
    results = run(make(tmp_path, simulated() + "pulls = [{ toward = 'text' }]", rows=rows))
    assert results["arms"]["main"]["accuracy"] == {"right_votes": 12, "votes": 16, "right_units": 6, "units": 8}


def test_a_quotation_that_runs_over_two_rows_does_not_join_them(tmp_path):
    found = items(table(tmp_path, "t.tsv", 'text\trival\tnote\n"Go,\tLeave,\nand stay."\tand remain.\n'))
    assert [(it.text, it.rival) for it in found] == [('"Go,', "Leave,"), ('and stay."', "and remain.")]


def test_a_workbook_is_read_as_it_looks(tmp_path):
    rows = [["A title"], ["cluster", "source", "text", "rival", "check"], ["d1", "eins", 0.15, "a", "#N/A"]]
    rows += [[None, None, 0.125, "b", "=1+1"], ["d2", "zwei", "c_x0020_c_x000A_c", "d"], [], ["d3", "drei", 0.125, "e"]]
    merged = ["A1:E1", "A3:A4", "B3:B4", *(f"{column}5:{column}6" for column in "ABCD")]
    saved = workbook(rows, merged=merged, formats={"C3": "0%_)", "C4": "#,##0.0%", "C7": "0 %"})
    assert [(it.cluster, it.source, it.text) for it in items(table(tmp_path, "t.xlsx", saved))] == [
        ("d1", "eins", "15%"),
        ("d1", "eins", "12.5%"),
        ("d2", "zwei", "c_x0020_c\nc"),
        ("d3", "drei", "13 %"),
    ]


def test_a_candidate_that_is_never_shown_is_refused(cli, tmp_path):
    make(tmp_path, rows=pairs(8, third=lambda n: ""), arm='candidates = ["text", "rival", "third"]\nblank = "skip"')
    assert '"third" is blank in every row' in cli("check", tmp_path, status=2).err


def test_edits_borrow_only_from_the_arms_own_rows(tmp_path):
    rows = pairs(12, text=lambda n: f"{'Ja' if n % 2 else 'Yes'} {n}.", language=lambda n: ("en", "de")[n % 2])
    arm = 'operator = "o"\nwhere = { language = "de" }'
    found = items(make(tmp_path, rest='[operators.o]\nmechanical = "addition"', rows=rows, arm=arm))
    assert [item.rival.count("Ja") for item in found] == [2] * 6


def test_a_hidden_sheet_is_passed_over_and_a_placeholder_is_no_value(cli, tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook([HEAD, *ROWS], [["text", "rival"], ["a", "=A2"]])))
    book.worksheets[1].sheet_state = "hidden"
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(zeroed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>0</v>", old.read(name)))
    assert openpyxl.load_workbook(zeroed, data_only=True).worksheets[2]["B2"].value == 0
    assert "never calculated" in cli("check", table(tmp_path, "t.xlsx", zeroed.getvalue()), status=2).err


def test_a_sample_covers_the_clusters_however_unequal(tmp_path):
    rows = pairs(60, cluster=lambda n: min(n, 7))
    assert len({item.cluster for item in items(make(tmp_path, rows=rows, arm="sample = { size = 8 }"))}) == 8


def test_an_empty_dose_is_refused(cli, tmp_path):
    make(tmp_path, rest='[operators.o]\nbasis = "MQM"\ntypes = "t"\ndoses = { low = [] }')
    assert "operators.o.doses.low" in cli("check", tmp_path, status=2).err
