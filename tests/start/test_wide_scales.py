"""Scores from 0 to 100, in documents of unequal length, give tests very large totals."""

import pytest

from support import answers, write_table
from voirdire.analysis import significance


def written(cli, service, folder, sizes, scale, *options):
    documents = [f"d{number}" for number, size in enumerate(sizes) for _ in range(size)]
    rows = [
        {"cluster": document, "source": row["Question"], "a": row["Answer"], "b": f"{row['Answer']} It is so."}
        for document, row in zip(documents, answers(len(documents)), strict=True)
    ]
    write_table(folder / "t.csv", rows)
    juror = f"openai-compatible:m,base_url={service.url},input=0.15,output=0.6,max_tokens=200"
    arguments = "--ask", "best", "--scale", scale, "--juror", juror, "--budget", "20", *options
    return cli("init", folder / "e", "--from", folder / "t.csv", *arguments).said


@pytest.mark.parametrize(("scale", "stops_early"), [("0-100", False), ("1-5", True)])
def test_init_leaves_out_the_looks_that_could_not_be_taken(cli, service, tmp_path, scale, stops_early):
    said = written(cli, service, tmp_path, [8, 7, 6, 5] * 3 + [1, 2, 3, 4] * 10, scale, "--rows", "all")
    assert ("It stops when the answer is known" in said) == stops_early
    cli("freeze", tmp_path / "e")


def test_rows_are_not_said_to_be_cut_by_a_budget_that_covers_them(cli, service, tmp_path):
    assert "left out, as the question needs no more" in written(cli, service, tmp_path, [1] * 400, "1-5")


@pytest.mark.parametrize("clusters", [24, 54], ids=["fixed", "with looks"])
def test_rounded_totals_give_the_audit_nearly_the_same_chances(cli, service, tmp_path, monkeypatch, clusters):
    def chances():
        found = cli("check", tmp_path / "e", "--runs", "100", "--json").json["chances"]
        return [each["decimal"] for each in _leaves(found)]

    written(cli, service, tmp_path, [1 + n % 3 for n in range(clusters)], "1-20", "--rows", "all")
    rounded = chances()
    monkeypatch.setattr(significance, "_LARGE_TOTAL", 10**9)
    assert rounded == pytest.approx(chances(), abs=0.04)
    assert any(0 < each < 1 for each in rounded)


def _leaves(found):
    if "decimal" in found:
        return [found]
    return [leaf for part in found.values() if isinstance(part, dict) for leaf in _leaves(part)]
