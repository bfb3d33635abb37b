"""What the public API returns has the shapes that `voirdire.types` documents."""

from typing import get_type_hints

from pydantic import TypeAdapter

import voirdire
from support import ROOT, make


def has_its_shape(function, *arguments, **options):
    shape, returned = get_type_hints(function)["return"], function(*arguments, **options)
    assert shape.__required_keys__ <= returned.keys() <= shape.__annotations__.keys()
    for key, kind in get_type_hints(shape).items():
        if key in returned and kind in (str, int, bool, float, list[str], dict[str, int], str | None):
            TypeAdapter(kind).validate_python(returned[key], strict=True)


def test_an_experiment_and_its_workspace(tmp_path, service):
    (tmp_path / "voirdire.toml").write_text("daily_cap = 5")
    experiment = voirdire.Experiment(make(tmp_path / "e", service.juror()))
    has_its_shape(experiment.seal, ["pairs.csv"])
    has_its_shape(experiment.prompt, "1")
    has_its_shape(experiment.check, runs=0)
    for name in ("review", "rehearse", "freeze", "write_batch", "abandon_batch", "run", "status", "report", "export"):
        has_its_shape(getattr(experiment, name))
    has_its_shape(experiment.read_batch, [])
    has_its_shape(experiment.verify, mutations=True)
    has_its_shape(voirdire.Workspace(tmp_path).status)
    has_its_shape(voirdire.Workspace(tmp_path).book, "1", "a notebook")


def test_what_needs_no_experiment(tmp_path):
    has_its_shape(voirdire.init, tmp_path / "e")
    has_its_shape(voirdire.init, tmp_path / "t", table=ROOT / "examples" / "tables" / "notices.csv")
    has_its_shape(voirdire.overlap, tmp_path / "e" / "pairs.csv", tmp_path / "e" / "design.toml")
    has_its_shape(voirdire.power, 9, 7, 0)
    has_its_shape(voirdire.plan_size)
    has_its_shape(voirdire.plan_size, sign=True)
