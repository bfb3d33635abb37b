"""The audit warns of a sign test that takes the cells of one cluster for independent evidence."""

from fractions import Fraction

import pytest

import voirdire
from support import make, pairs


def warnings(folder, clusters, unit):
    rows = pairs(36, cluster=lambda n: f"c{n % clusters}")
    make(folder, rest=f'[findings.better]\ntest = "sign"\ncluster = "{unit}"\n', rows=rows)
    return [
        each for each in voirdire.Experiment(folder).check(runs=400)["problems"] if each["code"] == "dependent-cells"
    ]


def test_cells_that_share_clusters_draw_a_warning(tmp_path):
    (warning,) = warnings(tmp_path, clusters=3, unit="cell")
    assert (warning["id"], warning["blocks"]) == ("dependent-cells:better", False)
    assert Fraction(warning["figure"]) > Fraction(1, 20)


@pytest.mark.parametrize(("clusters", "unit"), [(6, "cluster"), (36, "cell")], ids=["whole clusters", "a cell each"])
def test_independent_observations_draw_none(tmp_path, clusters, unit):
    assert warnings(tmp_path, clusters, unit) == []
