import tomllib

import jsonschema
import pytest

import voirdire
from support import BETTER, ROOT, change, make, simulated

HOSTED = (
    '[jurors.j]\nprovider = "openai-compatible"\nbase_url = "https://llm.example/v1"\nmodel = "m"\nmax_tokens = 9\n'
)
PRICED = HOSTED + "price = { input = 1, output = 1 }\n"


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"top": "limitation = []"}, 'design.toml: limitation: unknown key. Did you mean "limitations"?'),
        ({"rest": BETTER + "alhpa = 0.05"}, 'findings.better.alhpa: unknown key. Did you mean "alpha"?'),
        (
            {"rest": BETTER.replace('"main"', '"mian"')},
            'findings.better.arm: there is no arm "mian". Did you mean "main"?',
        ),
        ({"rest": BETTER.replace("sign-flip", "signflip")}, 'Did you mean "sign-flip"?'),
        ({"rest": BETTER + "alpha = 5"}, "findings.better.alpha: this should be less than"),
        ({"rest": BETTER + 'where = { jurer = "sim" }'}, 'no factor "jurer". Did you mean "juror"?'),
        ({"rest": BETTER + 'where = { juror = "sin" }'}, 'no juror is "sin". Did you mean "sim"?'),
        ({"rest": BETTER + 'where = { order = "text-first" }'}, "cannot be narrowed by order"),
        ({"rest": BETTER + 'minus = { juror = "sim" }'}, "minus selects some of the same votes"),
        ({"rest": BETTER + '[claims.a]\nall = "b"\n[claims.b]\nall = "a"'}, "rest on each other"),
        ({"rest": BETTER + '[claims.a]\nall = "beter"'}, 'Did you mean "better"?'),
        ({"rest": '[findings.r]\ntest = "rate"\nof = "void"'}, "give min, above, max or below"),
        (
            {"jurors": PRICED.replace("max_tokens", "max_token")},
            'jurors.j.max_token: unknown key. Did you mean "max_tokens"?',
        ),
        (
            {"jurors": HOSTED + "price = { input = 1, ouput = 1 }"},
            'jurors.j.price.ouput: unknown key. Did you mean "output"?',
        ),
        ({"jurors": HOSTED}, "a hosted juror needs price"),
        ({"jurors": PRICED + 'api_key_env = "OPENAI_API_KEY"'}, "OPENAI_API_KEY goes only to"),
        ({"jurors": PRICED + 'api_key_env = "sk-pasted-by-mistake"'}, "not the key itself"),
        ({"jurors": PRICED.replace("https://", "https://me:word@")}, "may hold no password"),
        ({"jurors": PRICED + "options = { n = 5 }"}, "options may not set n"),
        ({"jurors": simulated() + '[jurors.sim.prompt]\nuser = "{{ a }}"'}, "must show {{ b }}"),
        (
            {"jurors": simulated() + '[jurors.sim.prompt]\nuser = "{{ a }} {{ b }} {{ sorce }}"'},
            'Did you mean "source"?',
        ),
        (
            {"jurors": simulated() + '[jurors.sim.prompt]\nuser = "{{ a }} {{ b }} {{ id }}"'},
            "{{ id }}, which is nothing",
        ),
        ({"jurors": simulated() + '[jurors.sim.prompt]\nuser = "{{ a }}{{ b }}{% if a %}"'}, "nothing more"),
        ({"rest": '[conditions.c]\npreamble = "{text_slot} is new."'}, "Did you mean {{ text_slot }}?"),
        ({"jurors": PRICED.replace("openai-compatible", "ollama")}, 'set provider = "openai-compatible"'),
        ({"ceiling": "-1"}, "budget.ceiling"),
        ({"ceiling": "$2"}, "design.toml: this is not valid TOML"),
        ({"arm": "sample = { size = 99 }"}, "it asks for 99 rows, and 12 can be used"),
        ({"top": 'jury = ["P1"]'}, "there is no voirdire.toml"),
    ],
)
def test_a_mistake_is_named_with_its_mend(cli, tmp_path, parts, said):
    ran = cli("check", make(tmp_path, **parts), status=2)
    assert said in ran.err
    assert "sk-pasted" not in ran.err


def test_a_mistake_in_an_included_file_names_that_file(cli, tmp_path):
    (tmp_path / "shared.toml").write_text('[operators.o]\nmechanical = ["number"]\nnuetral = true')
    ran = cli("check", make(tmp_path / "e", top='include = "../shared.toml"'), status=2)
    assert ran.err.startswith('../shared.toml: operators.o.nuetral: unknown key. Did you mean "neutral"?')


def test_a_design_saved_on_windows_is_the_same_design(cli, tmp_path):
    clean = cli("check", make(tmp_path), "--json").json
    design = tmp_path / "design.toml"
    design.write_bytes(b"\xef\xbb\xbf" + design.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("check", tmp_path, "--json").json == clean


def test_a_newer_format_is_refused(cli, tmp_path):
    change(make(tmp_path) / "design.toml", "format = 1", "format = 2")
    assert "Upgrade voirdire" in cli("check", tmp_path, status=2).err


def test_a_failure_is_one_json_object_too(cli, tmp_path):
    assert "has no design.toml" in cli("check", tmp_path, "--json", status=2).json["error"]


def test_the_schema_accepts_the_examples_and_refuses_a_typo(cli):
    schema = cli("schema").json
    assert schema == voirdire.design_schema()
    designs = [tomllib.loads(path.read_text("utf-8")) for path in (ROOT / "src").rglob("design.toml")]
    assert len(designs) >= 4
    for design in designs:
        jsonschema.validate(design, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(designs[0] | {"titel": ""}, schema)
