"""What a gate withholds is not shown until the gate has passed."""

from support import BETTER, PRICE, change, make

GATED = """
[arms.control]
pairs = "pairs.csv"
[stages]
one = { arms = "main" }
two = { arms = "control" }
[findings.sound]
test = "sign-flip"
arm = "control"
[gates.calibrated]
requires = "sound"
otherwise = "withhold"
figures = ["better", "arms.main"]
"""


def test_a_pending_gate_withholds_complete_figures_until_it_passes(cli, run, service, tmp_path):
    # A stage reserves $0.042 and spends $0.012, so the ceiling pays for the first only.
    juror = service.juror(more=f"{PRICE}\nmax_input_tokens = 400")
    results = run(make(tmp_path, juror, BETTER + GATED, rows=6, ceiling="0.05"), status=3)
    assert (results["stages"]["one"]["owed"], results["gates"]["calibrated"]["state"]) == (0, "pending")
    better, main = results["findings"]["better"], results["arms"]["main"]
    assert (better["outcome"], better["reason"], better["p"]) == ("undetermined", "withheld", None)
    assert (better["withheld"], main["withheld"], main["votes"]) == ("calibrated", "calibrated", None)

    change(tmp_path / "design.toml", "ceiling = 0.05", "ceiling = 2.00")
    cli("amend", tmp_path, "--reason", "more money")
    results = cli("run", tmp_path, "--json").json
    assert results["gates"]["calibrated"]["state"] == "passed"
    assert (results["findings"]["better"]["p"], results["arms"]["main"]["votes"]["text"]) == ("1/64", 12)
