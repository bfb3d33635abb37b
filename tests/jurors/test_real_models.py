"""Real models: metrics through sentence-transformers, and a small chat model behind llama.cpp."""

import csv
import importlib.util
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from fractions import Fraction
from pathlib import Path

import pytest

import voirdire
from support import BETTER, ROOT, answers, change, items_of, make, make_single, needs, shared, write_table
from voirdire.design.jurors import LocalJuror
from voirdire.design.task import Task
from voirdire.jurors.encoders import TorchEncoder, has_light
from voirdire.jurors.local import LocalClient
from voirdire.jurors.model_files import Wanted, locate
from voirdire.start.jury import LOCAL
from voirdire.tasks import task_of

pytestmark = [pytest.mark.models, pytest.mark.xdist_group("models")]
MINILM = LOCAL["cosine"]["model"]


def seat(folder, spec):
    needs(importlib.util.find_spec("sentence_transformers"), "the extra `local`")
    try:
        return LocalClient("j", LocalJuror(**spec), folder, task_of(Task(question="?")))
    except voirdire.Unfinished as absent:
        if spec["model"] == MINILM:
            needs(False, MINILM)
        pytest.skip(str(absent))


@pytest.fixture
def minilm(tmp_path):
    return seat(tmp_path, LOCAL["cosine"])


def test_an_error_at_the_end_of_an_overlong_sentence_is_not_truncated_away(minilm):
    source = "Am Morgen gingen wir langsam durch den Wald, " * 40 + "und am Abend kauften wir frisches Brot."
    text = "In the morning we walked slowly through the forest, " * 40 + "and in the evening we bought fresh bread."
    assert minilm.score(source, text) > minilm.score(source, text.replace("bought fresh bread", "repaired the tractor"))


def test_joined_sentences_are_aligned_and_an_omission_costs(minilm):
    source = "Der Hund bellte. Die Katze schlief. Im Hafen lag ein großes Schiff."
    whole = minilm.score(source, "The dog barked and the cat slept. A big ship lay in the harbour.")
    assert whole > 0.8 > minilm.score(source, "The dog barked. The cat slept.")


def test_a_model_by_name_or_by_folder_has_its_revision_recorded(minilm, run, tmp_path):
    TorchEncoder(locate(Wanted(MINILM, None), tmp_path, {})).model.save(str(tmp_path / "saved"))
    voirdire.init(tmp_path)
    design = (tmp_path / "design.toml").read_text()
    jurors = (
        f'[jurors]\nhub = {{ provider = "local", model = "{MINILM}" }}\n'
        f'disk = {{ provider = "local", model = "saved" }}\n'
    )
    change(tmp_path / "design.toml", design[design.index("[jurors.mine]") : design.index("[arms.main]")], jurors)
    results = run(tmp_path)
    (hub,), (disk,) = (results["spend"]["jurors"][name]["models"] for name in ("hub", "disk"))
    assert re.fullmatch(rf"{MINILM}@[0-9a-f]{{40}} saved@sha256:[0-9a-f]{{64}}", f"{hub} {disk}")
    assert results["arms"]["main"]["agreement"]["pairs"][0]["same"] == 8
    assert results["arms"]["main"]["units"]["split"] == 0
    assert results["notes"]["history"][0]["revisions"] == dict(each.split("@") for each in (hub, disk))


def test_a_model_is_fixed_at_the_freeze(minilm, cli, tmp_path, monkeypatch):
    import huggingface_hub

    cli("freeze", hub := make(tmp_path / "hub", f'[jurors.j]\nprovider = "local"\nmodel = "{MINILM}"', rows=5))
    download = huggingface_hub.hf_hub_download

    def moved_on(*arguments, revision=None, **options):
        return download(*arguments, revision=revision, **options) if revision else f"/{'f' * 40}/config.json"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", moved_on)
    assert list(cli("run", hub, "--json").json["spend"]["jurors"]["j"]["models"]) == [minilm.model]
    (saved := tmp_path / "disk" / "saved").mkdir(parents=True)
    cli("freeze", make(saved.parent, '[jurors.j]\nprovider = "local"\nmodel = "saved"', rows=5))
    (saved / "config.json").write_text("{}")
    assert "has changed since the design was frozen" in cli("run", saved.parent, status=1).err


def test_both_ways_of_running_a_model_give_the_same_scores(tmp_path):
    needs(has_light(), "the extra `light`")
    light, heavy = seat(tmp_path, LOCAL["cosine"]), seat(tmp_path, LOCAL["cosine"])
    heavy.encoder = TorchEncoder(locate(Wanted(MINILM, None), tmp_path, {}))
    assert type(light.encoder).__name__ == "LightEncoder"
    with (ROOT / "src" / "voirdire" / "examples" / "demo" / "passages.csv").open(encoding="utf-8") as file:
        cases = [(row["source"], row["text"]) for row in csv.DictReader(file)]
    cases += [
        ("渡し船は出た。  ＡＢＣ ﬁ 🙂", "غادرت  العبّارة.\tThen   <s> it\u00a0left"),
        ("Ja, " * 300, "Yes, " * 300),
    ]
    for source, text in cases:
        assert light.encoder.tokens(source + text) == heavy.encoder.tokens(source + text)
        assert light.score(source, text) == pytest.approx(heavy.score(source, text), abs=2e-6)


def test_jurors_that_share_a_model_never_use_it_at_once(minilm, run, tmp_path, monkeypatch):
    """A tokeniser keeps state, so an overlap spoils a score, but too seldom for the scores to show it."""
    encode, in_use, overlapped = type(minilm.encoder).encode, threading.Lock(), []

    def watched(*arguments, **options):
        overlapped.append(in_use.locked())
        with in_use:
            return encode(*arguments, **options)

    monkeypatch.setattr(type(minilm.encoder), "encode", watched)
    rows = [
        {"source": f"Der Hund bellte {n} Mal.", "text": f"The dog barked {n} times.", "rival": f"{n + 1} birds sang."}
        for n in range(6)
    ]
    jurors = "".join(f'[jurors.j{n}]\nprovider = "local"\nmodel = "{MINILM}"\n' for n in range(4))
    run(make(tmp_path / "e", jurors, f"{BETTER}[dispatch]\nconcurrency = 16", rows=rows))
    assert set(overlapped) == {False}


def test_the_turgenev_example_runs_on_the_real_books(minilm, cli, run, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "turgenev", tmp_path / "e")
    (folder / "books").symlink_to(shared("data", "texts"))
    materials = cli("check", folder, "--json").json["materials"]
    assert materials["overlaps"]["contamination"]["fell"] == {
        "shared": 0,
        "longest_run": 8,
        "run": None,
        "content_words": 3,
    }
    # The smallest model sits three times, so that no other has to be fetched.
    change(folder / "design.toml", "sentence-transformers/LaBSE", MINILM)
    change(folder / "design.toml", f'{LOCAL["entailment"]["model"]}", metric = "entailment"', f'{MINILM}"')
    results = run(folder)
    assert (results["status"], results["labels"], results["findings"]["heavy-detected"]["null"]) == (
        "complete",
        [],
        "1/512",
    )
    assert results["arms"]["heavy"]["votes"]["void"] == 0
    assert "No parity evidence" in (folder / "report.md").read_text()


def test_a_metric_that_judges_one_text_at_a_time_detects_negations(minilm, run, tmp_path):
    found = json.loads(shared("data", "demetr", "critical_id8_negation.json").read_text("utf-8"))
    rows = [
        {"source": each["src_sent"], "text": each["mt_sent"], "rival": each["pert_sent"]}
        for each in found
        if each["pert_check"]
    ]
    juror = f'[jurors.cosine]\nprovider = "local"\nmodel = "{MINILM}"\n'
    results = run(make_single(tmp_path, juror, BETTER, rows[::10], arm='role = "damage"'))
    assert (results["labels"], results["findings"]["better"]["outcome"]) == ([], "holds")
    assert results["findings"]["better"]["p_decimal"] < 1e-6


def test_a_metric_is_measured_against_expert_ratings(minilm, cli, run, tmp_path):
    systems, rows = ("Facebook-AI", "Nemo"), {}
    for line in shared("data", "mqm", "mqm_ted_ende.tsv").read_text("utf-8").splitlines():
        system, _, _, segment, _, source, target, *_ = re.sub("</?v>", "", line).split("\t")
        if system in systems:
            rows.setdefault(segment, {"id": segment, "source": source})[system] = target
    for line in shared("data", "mqm", "mqm_ted_ende.avg_seg_scores.tsv").read_text("utf-8").splitlines():
        system, score, segment = line.split()
        if system in systems and segment in rows:
            rows[segment][f"mqm {system}"] = score
    write_table(tmp_path / "ted.csv", list(rows.values()))
    cli(
        "init",
        tmp_path / "e",
        "--from",
        tmp_path / "ted.csv",
        "--ask",
        "agree",
        "--column",
        "expected=mqm_*",
        "--juror",
        "cosine",
        "--rows",
        "120",
    )
    against = run(tmp_path / "e")["against_people"]["cosine"]
    differing = [item for item in items_of(tmp_path / "e", "main") if item.text != item.rival]
    assert against["judged"] + against["ties"] == len(differing) == 90
    preferred = {system: sum(against["confusion"][system].values()) for system in systems}
    leads = [float(each.fields["mqm_facebook-ai"]) - float(each.fields["mqm_nemo"]) for each in differing]
    assert preferred == {"Facebook-AI": sum(lead > 0 for lead in leads), "Nemo": sum(lead < 0 for lead in leads)}
    said = cli("report", tmp_path / "e").said
    assert (
        f"cosine agreed with the people on {against['same']} of {against['judged']} pairs where they had a preference"
        in said
    )
    assert f"prefer more often would give {float(Fraction(against['constant'])):.0%}" in said


def test_the_demo(cli, tmp_path):
    seat(tmp_path, LOCAL["cosine"])
    results = cli("demo", tmp_path / "demo", "--json").json
    assert (results["status"], results["labels"], results["spend"]["attempts"]) == ("complete", [], 96)
    assert results["findings"]["detects"]["outcome"] == "holds"
    assert cli("demo", tmp_path / "demo", "--json").json == results
    quoted = re.search(r"```text\n(.*)", (ROOT / "README.md").read_text("utf-8"))[1]
    assert quoted in cli("demo", tmp_path / "demo").said


@pytest.fixture(scope="module")
def llama():
    server, model = os.environ.get("VOIRDIRE_LLAMA_SERVER"), os.environ.get("VOIRDIRE_GGUF")
    needs(server and model, "VOIRDIRE_LLAMA_SERVER and VOIRDIRE_GGUF")
    if not Path(model).is_file():
        pytest.skip(f"needs the chat model {model}, which could not be fetched")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [
        server,
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "1024",
        "-np",
        "1",
        "-t",
        "1",
        "--no-webui",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.1)
            yield (
                '[jurors.small]\nprovider = "openai-compatible"\n'
                f'base_url = "http://127.0.0.1:{port}/v1"\nmodel = "m"\ntemperature = 0\n'
            )
        finally:
            process.kill()


def test_a_small_chat_model_follows_the_slot_and_is_not_credited(llama, cli, tmp_path):
    voirdire.init(tmp_path)
    design = (tmp_path / "design.toml").read_text()
    change(
        tmp_path / "design.toml",
        design[design.index("[jurors.mine]") : design.index("[arms.main]")],
        llama + "max_tokens = 200\n",
    )
    cli("freeze", tmp_path)
    assert "it follows the slot, not the text" in cli("run", tmp_path).said
    results = json.loads((tmp_path / "results.json").read_text())
    assert (results["findings"]["better"]["outcome"], results["arms"]["main"]["votes"]["void"]) == ("fails", 0)


def test_a_spreadsheet_and_a_prompt_file_reach_a_verified_report_through_llama_cpp(llama, cli, tmp_path):
    write_table(tmp_path / "answers.csv", answers(10))
    prompt = (
        "Question: {question}\nReference: {reference}\nAnswer: {answer}\nIs the answer right? Reply with one "
        "word, yes or no."
    )
    (tmp_path / "judge.txt").write_text(prompt, "utf-8")
    url = re.search("http://.*/v1", llama)[0]
    juror = f"openai-compatible:m,base_url={url},temperature=0,max_tokens=80"
    options = [
        "--single",
        "--ask",
        "agree",
        "--column",
        "expected=Human",
        "--prompt",
        tmp_path / "judge.txt",
        "--juror",
        juror,
    ]
    cli("init", tmp_path / "e", "--from", tmp_path / "answers.csv", *options)
    cli("freeze", tmp_path / "e")
    assert "Verified yes" in cli("run", tmp_path / "e").said
    results = cli("report", tmp_path / "e", "--json").json
    assert (results["status"], results["labels"], results["against_people"]["m"]["judged"]) == ("complete", [], 10)


def test_llama_cpp_truncating_and_overflowing(llama, cli, tmp_path):
    rows = [{"text": "One.", "rival": "Two."}, {"text": "word " * 3000, "rival": "Two."}]
    cli("freeze", make(tmp_path, llama + "max_tokens = 3", BETTER + "descriptive = true", rows=rows))
    assert "cut off at 3 tokens" in cli("run", tmp_path, status=3).err
    change(tmp_path / "design.toml", "max_tokens = 3", "max_tokens = 300")
    cli("amend", tmp_path, "--reason", "More room.")
    reasons = cli("run", tmp_path, "--json").json["notes"]["void_reasons"]
    assert [("exceeds the available context" in reason, count) for reason, count in reasons.items()] == [(True, 2)]
