"""Random histories of runs, interruptions, outages, batches, amendments, copies and restores."""

import json
import os
import random
import re
import shutil
from contextlib import suppress
from decimal import Decimal

import pytest

import voirdire
from support import PRICE, batch_output, completion, make, pairs, prompt_of, right_choice, row_of, write_table

DESIGN = """
[arms.two]
pairs = "two.csv"
[stages]
one = { arms = "main" }
two = { arms = "two" }
[findings]
control = { test = "sign-flip", arm = "main" }
second = { test = "sign-flip", arm = "two" }
[claims.answer]
all = "second"
[gates.g]
requires = "control"
otherwise = "%s"
[dispatch]
concurrency = %d
"""


class Life:
    """One experiment in a workspace, and a judge that gives each call the same vote whenever it is asked."""

    def __init__(self, seed, cli, service, root):
        self.luck, self.cli, self.service, self.root = random.Random(seed), cli, service, root
        self.good_rows, self.cap = self.luck.choice([5, 5, 8]), Decimal(self.luck.choice(["0.06", "0.2", "0.2"]))
        self.ceiling, self.down, self.copies = Decimal(self.luck.choice(["0.05", "0.15"])), {}, []
        self.highest_ceiling, self.workspace = self.ceiling, root / "w"
        self.rest = DESIGN % (self.luck.choice(["stop", "void"]), self.luck.choice([1, 4]))
        self.folder = self.frozen(self.workspace / "e", self.ceiling)
        (self.workspace / "voirdire.toml").write_text(f"daily_cap = {self.cap}")
        service.reply = self.reply

    def frozen(self, folder, ceiling):
        juror = self.service.juror(more=f"{PRICE}\nmax_input_tokens = 200", max_tokens=50)
        make(folder, juror, self.rest, rows=8, ceiling=ceiling)
        write_table(folder / "two.csv", pairs(6, source=lambda n: "SECOND"))
        self.cli("freeze", folder)
        return folder

    def vote(self, body):
        right = row_of(body) < self.good_rows or "SECOND" in prompt_of(body)
        return completion(json.dumps({"preference": "A" if (right_choice(body) == "A") == right else "B"}))

    def reply(self, body):
        event = self.down.pop(len(self.service.requests), None)
        if event == "copy":
            self.copy()
        return (event, {}) if isinstance(event, int) else self.vote(body)

    def run(self, event=None, requests=1):
        """The event is a status for some requests to get, or "copy"."""
        soon = len(self.service.requests) + self.luck.randint(1, 16)
        self.down = dict.fromkeys(range(soon, soon + requests), event)
        assert self.cli("run", self.folder, status=None).status in (0, 1, 3)

    def interrupt(self):
        self.run(402)

    def outage(self):
        self.run(502, self.luck.choice([1, 2, 5, 40]))

    def copy_while_running(self):
        self.run("copy")

    def batch(self):
        def line(body):
            self.service.billed += Decimal("0.001")
            return (500, {}) if fate == "down" else self.vote(body)

        fate = self.luck.choice(["read", "read", "down", "abandon"])
        with suppress(voirdire.Unfinished):
            output = batch_output(self.folder, line)
            self.cli("batch", *(["abandon", self.folder] if fate == "abandon" else ["read", self.folder, output]))

    def raise_ceiling(self):
        self.highest_ceiling += Decimal("0.02")
        design = self.folder / "design.toml"
        design.write_text(re.sub(r"ceiling = .*", f"ceiling = {self.highest_ceiling}", design.read_text()))
        self.cli("amend", self.folder, "--reason", "more money")

    def drop_bad_rows(self):
        if "<7>" in (self.folder / "pairs.csv").read_text() and self.results()["arms"]["main"]["votes"]["text"]:
            write_table(self.folder / "pairs.csv", pairs(5))
            self.cli("amend", self.folder, "--reason", "bad rows")

    def copy(self):
        self.copies.append(shutil.copytree(self.folder, self.root / f"copy{len(self.copies)}"))

    def restore(self):
        if self.copies:
            shutil.rmtree(self.folder)
            shutil.copytree(self.luck.choice(self.copies), self.folder)

    def results(self):
        return self.cli("report", self.folder, "--json").json


@pytest.mark.parametrize("seed", range(int(os.environ.get("VOIRDIRE_SEEDS", "12"))))
def test_no_history_passes_a_cap_voids_a_vote_or_escapes_the_registration(cli, service, tmp_path, seed):
    life = Life(seed, cli, service, tmp_path)
    cli("run", unamended := life.frozen(tmp_path / "unamended", 1), status=None)
    truth, service.billed = json.loads((unamended / "results.json").read_text("utf-8")), Decimal(0)
    steps = [life.interrupt, life.interrupt, life.outage, life.outage, life.batch, life.raise_ceiling]
    steps += [life.drop_bad_rows, life.drop_bad_rows, life.copy, life.copy_while_running, life.restore]
    for step in [life.interrupt, *life.luck.choices(steps, k=8), life.run]:
        step()
        day, results = cli("status", life.workspace, "--json").json["day"], life.results()
        assert service.billed <= min(life.cap, life.highest_ceiling)
        assert service.billed <= Decimal(day["spent_usd"]) + Decimal(day["held_usd"])
        assert not results["notes"]["void_reasons"]
        for table in ("findings", "claims"):
            held = {name for name, each in results[table].items() if each["outcome"] == "holds"}
            assert all(truth[table][name]["outcome"] == "holds" for name in held)
