"""Every cap above an experiment holds, whatever is done to its folder."""

import shutil
from decimal import Decimal

import pytest

from support import PRICE, discerning, make, spawn

# A call costs $0.001, and at worst as much.
TIGHT = {"more": f"{PRICE}\nmax_input_tokens = 200", "max_tokens": 50}


def restore(copy, folder):
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)


def copying_at(service, request, folder, copy):
    def reply(body):
        if len(service.requests) == request:
            shutil.copytree(folder, copy)
        return discerning(body)

    return reply


@pytest.mark.parametrize(("daily_cap", "ceiling"), [("0.03", "2"), ("5", "0.03")])
def test_a_restored_copy_frees_neither_the_days_cap_nor_the_ceiling(cli, run, service, tmp_path, daily_cap, ceiling):
    (workspace := tmp_path / "w").mkdir()
    (workspace / "voirdire.toml").write_text(f"daily_cap = {daily_cap}")
    service.reply = copying_at(service, 5, workspace / "e", tmp_path / "copy")
    run(make(workspace / "e", service.juror(**TIGHT), ceiling=ceiling))
    restore(tmp_path / "copy", workspace / "e")
    assert "Deferred" in cli("run", workspace / "e", status=3).err
    assert Decimal(cli("status", workspace, "--json").json["day"]["spent_usd"]) == service.billed == Decimal("0.024")


def test_nor_does_a_copy_of_a_run_that_was_later_killed(cli, service, tmp_path):
    (workspace := tmp_path / "w").mkdir()
    (workspace / "voirdire.toml").write_text("daily_cap = 0.03")
    cli("freeze", folder := make(workspace / "e", service.juror(**TIGHT)))
    copying = copying_at(service, 3, folder, tmp_path / "copy")

    def reply(body):
        if len(service.requests) == 20:
            process.kill()
        return copying(body)

    service.reply, process = reply, spawn("run", folder)
    process.communicate()
    restore(tmp_path / "copy", folder)
    cli("run", folder, status=3)
    assert Decimal(cli("status", workspace, "--json").json["day"]["spent_usd"]) >= service.billed == Decimal("0.020")


@pytest.mark.parametrize("inner", ["", "daily_cap = 9"])
def test_a_workspace_inside_another_is_under_both_caps(cli, run, service, tmp_path, inner):
    (tmp_path / "voirdire.toml").write_text("daily_cap = 0.05")
    (team := tmp_path / "team").mkdir()
    (team / "voirdire.toml").write_text(inner)
    run(make(team / "one", service.juror(**TIGHT)))
    cli("book", "0.001", team, "--note", "a notebook")
    cli("freeze", make(team / "two", service.juror(**TIGHT)))
    assert "the day's cap leaves $0.0250" in cli("run", team / "two", status=3).err
    for workspace in (tmp_path, team):
        day = cli("status", workspace, "--json").json["day"]
        assert (day["spent_usd"], day["held_usd"], day["headroom_usd"]) == ("0.0250", "0.0000", "0.0250")
    assert "The cap of $0.0500 leaves $0.0250" in cli("status", team / "two").said
