"""The local jurors on DEMETR's critical errors: `python demetr.py FOLDER`, where FOLDER has its JSON files."""

import argparse
import json
import tempfile
from pathlib import Path

import voirdire

FILES = {"negation": "critical_id8_negation", "antonym": "critical_id7_antonym", "addition": "critical_id6_addition"}
HEAD = """format = 1
title = "Local jurors on DEMETR"
evaluates = "jury"
task.question = "Which translation is more accurate?"
[jurors]
MiniLM = { provider = "local", model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2" }
LaBSE = { provider = "local", model = "sentence-transformers/LaBSE" }
[jurors.mDeBERTa]
provider = "local"
model = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
metric = "entailment"
"""
ARM = """[arms.{kind}]
pairs = "{kind}.jsonl"
role = "damage"
source = "src_sent"
text = "mt_sent"
rival = "pert_sent"
where = {{ pert_check = "true" }}
sample = {{ size = {rows}, by = "lang_tag" }}
"""
RULE = """[findings.{kind}-{juror}]
test = "count"
arm = "{kind}"
where = {{ juror = "{juror}" }}
descriptive = true
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--rows", type=int, default=200)
options = parser.parse_args()
with tempfile.TemporaryDirectory() as name:
    design = HEAD
    for kind, file in FILES.items():
        rows = json.loads((options.data / f"{file}.json").read_text("utf-8"))
        Path(name, f"{kind}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        design += ARM.format(kind=kind, rows=options.rows)
        design += "".join(RULE.format(kind=kind, juror=juror) for juror in ("MiniLM", "LaBSE", "mDeBERTa"))
    Path(name, "design.toml").write_text(design)
    experiment = voirdire.Experiment(name)
    experiment.freeze()
    for finding, figures in experiment.run()["findings"].items():
        print(f"{finding:20} {figures['units']}, 95% interval {figures['interval']}")
