import compileall
import gc
import json
import socket
import sys
from dataclasses import dataclass
from functools import cache

import pytest
import typer.main
from hypothesis import settings

from browsers import DESK, PHONE, Tab, chromium, firefox
from support import ROOT, Service
from voirdire.audit import chances
from voirdire.cli import main
from voirdire.design.jurors import SERVICES
from voirdire.dispatch import batch_runner, pace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# Commands run in this process thousands of times, and need to be built only once.
typer.main.get_command = cache(typer.main.get_command)


def pytest_configure(config):
    """Where Python is told to write no bytecode, each command that is spawned would compile the package again."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(ROOT / "src", quiet=2)


def pytest_collection_finish():
    """The tests' libraries are large, and no collection need walk them again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    """Without a key, nothing can be sent to a hosted service."""
    for hosted in SERVICES.values():
        monkeypatch.delenv(hosted.key_variable, raising=False)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(pace, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(batch_runner, "_FIRST_POLL", 0.01)
    monkeypatch.setattr(batch_runner, "_TIME_TO_APPEAR", 0.01)
    monkeypatch.setattr(pace, "_CONNECTION_PATIENCE", 0.01)


@pytest.fixture(autouse=True)
def short_audits(monkeypatch, request):
    """Every freeze simulates juries. Where the audit is not the subject, a few runs do."""
    if request.path.parent.name != "audit" and request.path.stem not in ("test_examples", "test_docs"):
        monkeypatch.setattr(chances, "_MOST_RUNS", 20)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def said(self):
        return " ".join((self.out + self.err).split())


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process, and checks its exit status unless that is None."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["voirdire", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        ran = Ran(ended.value.code or 0, *capsys.readouterr())
        assert status in (None, ran.status), ran.err + ran.out[-2000:]
        return ran

    return run


@pytest.fixture
def run(cli):
    """Freezes and runs a folder, and returns the results."""

    def frozen_and_run(folder, status=0):
        cli("freeze", folder)
        return cli("run", folder, "--json", status=status).json

    return frozen_and_run


@pytest.fixture
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture
def service():
    mock = Service()
    yield mock
    mock.close()


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(each, marks=[pytest.mark.browsers, pytest.mark.xdist_group(each.__name__)])
        for each in (chromium, firefox)
    ],
)
def browser(request):
    """With the errors that its pages' scripts throw."""
    driver, errors = request.param(), []
    driver.set_script_timeout(240)
    driver.script.add_javascript_error_handler(errors.append)
    yield driver, errors
    driver.quit()


@pytest.fixture
def new_tab(browser):
    (driver, errors), tabs = browser, []
    errors.clear()
    yield lambda size=DESK: tabs.append(Tab(driver, size)) or tabs[-1]
    for each in tabs:
        each.close()
    assert not errors


@pytest.fixture(params=[DESK, PHONE], ids=["desk", "phone"])
def tab(new_tab, request):
    return new_tab(request.param)
