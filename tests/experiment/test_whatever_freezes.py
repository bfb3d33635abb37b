"""Whatever `freeze` accepts, verifies after a run: on designs and tables written as users type them."""

import csv
import io
import json
import os
import random
from dataclasses import replace

import pytest

from support import change, make, pairs
from voirdire.materials import rows

CELLS = [
    "Plain words.",
    " spaced ",
    'a "quote"',
    "two\nlines",
    "cr\rlf\r\n",
    "tab\there",
    "a,b;c",
]
CELLS += ["é é", "😀", "\u2028", "007", "=1+1", "{{ a }}", "\ufeff", "\x85", "\x1c"]
JSON_CELLS = [None, float("nan"), float("inf"), 1.50, 12, True, ["x", 1, float("nan")], {"k": None}, ""]


class Typist(random.Random):
    def number(self, value):
        return self.choice(
            [
                f"{value}",
                f'"{value}"',
                f'" {value} "',
                f"{value}.0",
                f'"{value}.0"',
                f"+{value}",
                f'"+{value}"',
                f"{value}e0",
            ]
        )

    def truth(self):
        return self.choice(["true", "false", '"true"', '"False"', '"yes"', '"off"', "1", "0", '"1"', "1.0"])

    def names(self, name):
        return self.choice([f'"{name}"', f'["{name}"]', f"'{name}'", f'["{name}", "{name}"]'])

    def saved(self, text):
        text = text.replace("\n", self.choice(["\n", "\r\n", "\r"]))
        return text.encode(self.choice(["utf-8", "utf-8-sig"]))

    def design(self, table, juror):
        optional = [
            f"task.allow_none = {self.truth()}",
            f"task.show_source = {self.truth()}",
            f"task.instructions = {json.dumps(self.choice(CELLS), ensure_ascii=False)}",
            f"task.scale = [{self.number(0)}, {self.number(5)}]",
            f"seed = {self.number(3)}",
            "conditions.told.preamble = ''' Told\nabout {{ genre }}. '''",
            f"arms.main.sample.size = {self.number(6)}",
            f"arms.main.jurors = {self.names('mine')}",
            f"findings.better.arm = {self.names('main')}",
            "findings.better.alpha = " + self.choice(["0.10", "1e-1", '"0.1"', '".1"']),
            "findings.better.where.genre = " + self.choice(["1", "[1, 0]", '"1"']),
            "findings.better.cluster = " + self.choice(['"genre"', '"cell"']),
            f"dispatch.retries = {self.choice([self.number(1), 'true'])}",
            f"dispatch.timeout = {self.number(30)}",
            f"dispatch.shuffle = {self.truth()}",
            f"repeats.calls = {self.number(2)}",
        ]
        lines = [
            "format = 1",
            'title = "Typed"',
            f"task.question = {json.dumps('Which? ' + self.choice(CELLS), ensure_ascii=False)}",
            f'arms.main.pairs = "{table}"',
            f'arms.main.blank = "{self.choice(["skip", "loses", "text-loses"])}"',
            'findings.better.test = "sign-flip"',
            f"budget.ceiling = {self.number(2)}",
            *self.sample(optional, 5),
            juror.replace("max_tokens = 200", f"max_tokens = {self.number(200)}"),
            self.choice(["", f"temperature = {self.number(1)}", 'options = { seed = 1, top_p = 0.50, stop = ["x"] }']),
        ]
        return self.saved("\n".join(lines) + "\n")

    def table(self):
        kind = self.choice(["csv", "tsv", "jsonl"])
        odd = CELLS + (JSON_CELLS if kind == "jsonl" else [""])
        columns = ["source", "text", "rival", "genre", *self.sample(["id", "cluster", "expected", "Some Note"], 2)]
        rows = []
        for n in range(9):
            plain = {
                "source": f"Quelle {n}",
                "text": f"GOOD {n}",
                "rival": f"POOR {n}",
                "genre": self.choice([n % 2, f" {n % 2}"]),
                "id": self.choice([n, f" r{n}"]),
            }
            plain |= {
                "cluster": self.choice([n // 2, f"c{n} "]),
                "expected": self.choice(["Text", " rival", "TIE", ""]),
                "Some Note": "x",
            }
            strange = {self.choice(["source", "text", "rival", "Some Note"]): self.choice(odd)}
            rows.append({name: (plain | strange)[name] for name in columns})
        rows.insert(self.randrange(9), dict.fromkeys(columns))
        if kind == "jsonl":
            return "t.jsonl", self.saved(
                "".join(json.dumps(row, ensure_ascii=self.random() < 0.5) + "\n" for row in rows)
            )
        file = io.StringIO()
        writer = csv.writer(file, delimiter="\t" if kind == "tsv" else self.choice(",;"), lineterminator="\n")
        writer.writerows([[self.choice([name, name.title()]) for name in columns], *(row.values() for row in rows)])
        return f"t.{kind}", self.saved(file.getvalue())


def test_whatever_freezes_verifies(cli, service, tmp_path):
    seeds, ran = range(int(os.environ.get("VOIRDIRE_SEEDS", "40"))), 0
    for seed in seeds:
        typist, folder = Typist(seed), tmp_path / str(seed)
        folder.mkdir()
        name, data = typist.table()
        (folder / name).write_bytes(data)
        (folder / "design.toml").write_bytes(typist.design(name, service.juror()))
        frozen = cli("freeze", folder, status=None)
        assert "The verifier" not in frozen.err, f"seed {seed}"
        if not frozen.status:
            assert cli("run", folder, "--json").json["withdrawn"] == [], f"seed {seed}"
            ran += 1
    assert ran > len(seeds) / 3


@pytest.mark.parametrize("command", [["check"], ["freeze"], ["amend", "--reason", "more"]])
def test_the_verifier_reads_a_design_before_anything_is_spent(cli, tmp_path, monkeypatch, command):
    if command[0] == "amend":
        cli("freeze", make(tmp_path))
    make(tmp_path, rows=pairs(12, cluster=lambda n: n % 6))
    read = rows._table_rows
    monkeypatch.setattr(rows, "_table_rows", lambda *given: [replace(row, cluster=row.id) for row in read(*given)])
    assert "The verifier reads this design otherwise" in cli(*command, tmp_path, status=1).err


def test_nan_is_an_empty_cell(cli, tmp_path):
    change(make(tmp_path) / "design.toml", "pairs.csv", "t.jsonl")
    (tmp_path / "t.jsonl").write_text('{"text": null, "rival": null}\n{"text": "Words.", "rival": NaN}\n')
    assert 't.jsonl, line 2: the cell under "rival" is blank' in cli("freeze", tmp_path, status=2).err
