"""The docs cannot drift: their references are generated, and their examples are run."""

import re
import runpy
import shlex
import shutil
import tomllib
from urllib.parse import urlsplit

import pytest
import tomli_w
import typer

import voirdire
from support import ROOT, make, needs, pairs, shared
from vendors import check_request
from voirdire.cli import app
from voirdire.jurors.encoders import has_light, has_torch
from voirdire.materials.mechanical import MECHANISMS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "examples").glob("*/README.md"))]


def text(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def blocks(markdown, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", markdown)


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Runs Markdown's commands in a copy of the tutorial's folder, and looks for the output that it shows.

    TOML is the newest design, or a workspace.
    """
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "tables", tmp_path / "tables"))

    def commands(markdown):
        said = ""
        for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", markdown):
            if language == "toml":
                newest = max(tmp_path.glob("tables/*/design.toml"), key=lambda path: path.stat().st_mtime, default=None)
                with (newest or tmp_path / "tables" / "voirdire.toml").open("w", encoding="utf-8") as file:
                    file.write(block)
            for line in block.splitlines() if language == "sh" else ():
                program, *arguments = shlex.split(line)
                assert program == "voirdire"
                said += " " + cli(*arguments).said
            for line in block.splitlines() if language == "text" and said else ():
                assert " ".join(line.split()) in said
        return said

    return commands


def section(title):
    return next(part for part in text("tutorial.md").split("\n## ") if part.startswith(title))


WITH_MODELS = ["Which of these", "Can this judge", "Does the judge agree", "Is this week"]
WITHOUT = {
    "Using a paid": "second is the better",
    "Judging one": "told no two texts apart",
    "What share": "People would pass",
    "Is the cheaper": "which is the margin",
    "Does telling": "label-hurts",
}


def test_every_section_of_the_tutorial_is_run():
    assert text("tutorial.md").count("\n## ") == len([*WITH_MODELS, *WITHOUT])


@pytest.mark.parametrize("title", WITHOUT)
def test_the_tutorial(follow, title):
    assert WITHOUT[title] in follow(section(title))


@pytest.mark.models
@pytest.mark.xdist_group("models")
@pytest.mark.parametrize("title", WITH_MODELS)
def test_the_tutorial_with_a_local_model(follow, title):
    needs(has_light() or has_torch(), "the extra `light` or `local`")
    assert "```text" in section(title) and "Verified yes" in follow(section(title))


OTHER_PAGES = {
    "method.md": "163/262144",
    "money.md": "leaves $3.7500",
    "import-export.md": "as CSV and as JSON Lines",
    "tier-d.md": "2187/4096",
    "disclosure.md": "426 calls",
}


@pytest.mark.parametrize("page", OTHER_PAGES)
def test_the_commands_of_the_other_pages(follow, page):
    assert OTHER_PAGES[page] in follow(text(page))


def test_no_other_page_has_commands():
    with_commands = {page.name for page in PAGES if blocks(page.read_text("utf-8"), "sh")}
    assert with_commands == {"README.md", "tutorial.md", *OTHER_PAGES}


def test_the_help_lists_every_command(cli):
    assert set(re.findall(r"(?m)^  (\w+)  ", cli("--help").out)) == set(typer.main.get_command(app).commands)


def test_ci_calls_the_readmes_test_command():
    _, tests = blocks(PAGES[0].read_text("utf-8"), "sh")[:2]
    assert tests in (ROOT / ".ci" / "run").read_text()


def test_the_designs_on_the_other_pages(cli, service, tmp_path):
    prompt, column, person = blocks(text("jurors.md"), "toml")
    scored = pairs(6, comet_text=lambda n: 0.9, comet_rival=lambda n: 0.8)
    cli("freeze", make(tmp_path / "scored", column, rows=scored))
    assert "End with [[1]]" in cli("check", make(tmp_path, service.juror() + prompt + person), "--prompt", 1).out
    (tmp_path / "e.toml").write_text(blocks(text("materials.md"), "toml")[2], "utf-8")
    rows = [pairs(1)[0] | {"id": "7", "text": "He did not sell it."}]
    make(
        tmp_path,
        rest='[operators.o]\nbasis = "MQM"\ntypes = "dropped-negation"',
        rows=rows,
        arm='operator = "o"\nedits = "e.toml"',
    )
    assert "He sold it." in cli("check", tmp_path, "--prompt", 1).out
    (smallest,) = blocks(PAGES[0].read_text("utf-8"), "toml")
    assert tomllib.loads(smallest)["arms"]["main"]["pairs"] == "pairs.csv"
    (make(tmp_path) / "design.toml").write_text(smallest)
    cli("freeze", tmp_path)


@pytest.mark.parametrize("name", ["flash", "azure", "bedrock", "vertex"])
def test_the_services_page(cli, run, service, tmp_path, monkeypatch, name):
    """Each example freezes as it stands, and runs with a mock on loopback for its host."""
    juror = tomllib.loads("".join(blocks(text("services.md"), "toml")))["jurors"][name]
    cli("freeze", make(tmp_path / "as-written", tomli_w.dumps({"jurors": {name: juror}})))
    path = urlsplit(juror.get("base_url", "/v1")).path
    juror["base_url"] = service.url.removesuffix("/v1") + path
    monkeypatch.setenv(juror.get("api_key_env", "OPENROUTER_API_KEY"), "a-test-key")
    assert run(make(tmp_path / "mocked", tomli_w.dumps({"jurors": {name: juror}})))["status"] == "complete"
    assert (service.paths[0], service.headers[0]["Authorization"]) == (f"{path}/chat/completions", "Bearer a-test-key")
    check_request(juror["provider"], service.requests[0])


def test_the_book_example(cli, tmp_path):
    for name, file in (("ru", "ru"), ("en", "garnett")):
        shutil.copy(shared("data", "texts", "gentlefolk", f"{file}.txt"), tmp_path / f"{name}.txt")
    head = 'format = 1\ntitle = "A book"\ntask.question = "?"\njurors.sim.provider = "simulated"\n'
    (tmp_path / "design.toml").write_text(head + blocks(text("materials.md"), "toml")[1], "utf-8")
    prompt = cli("check", tmp_path, "--prompt", "arm=damage,item=G01").out
    assert ("в самую глубь лазури.\n</source>" in prompt, "depths of blue.\n</passage_A>" in prompt) == (True, True)
    cli("rehearse", tmp_path)


def test_the_python_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(*blocks(text("python.md"), "python"), {})
    assert re.fullmatch(r"voirdire\|.*\n(holds|fails) \d+/\d+\n", capsys.readouterr().out)


def test_the_references_are_current():
    for page, write in runpy.run_path(str(ROOT / "docs" / "reference.py"))["PAGES"].items():
        assert text(page) == write(), "run python docs/reference.py"


def test_the_lists_in_the_docs_are_whole():
    audit = "".join(path.read_text("utf-8") for path in (ROOT / "src" / "voirdire").rglob("*.py"))
    listed = {
        "method.md": re.findall(r'Problem\(\s*"([\w-]+)"', audit),
        "materials.md": MECHANISMS,
        "python.md": [*voirdire.__all__, *(name for name in vars(voirdire.Experiment) if not name.startswith("_"))],
    }
    assert not [name for page, names in listed.items() for name in names if f"`{name}" not in text(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]
