"""Proxies, certificates and headers. The proxy is real, and it and the TLS mock are on loopback."""

import os
import resource
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import trustme

from support import PRICE, ROOT, Service, discerning, make, spawn

KEY, PASSWORD = "sk-test-0123456789", "proxy-password"
JUROR = f'{PRICE}\napi_key_env = "JUDGE_KEY"'


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """No name is ever looked up."""
    for variable in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("JUDGE_KEY", KEY)
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **more):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up(host, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def secure(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("judge.test", "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    mock = Service(tls=context)
    yield mock
    mock.close()


@pytest.fixture
def proxy(port, tmp_path, monkeypatch):
    """Gives what it has been asked."""
    options = ["--hostname", "127.0.0.1", "--port", str(port), "--basic-auth", f"user:{PASSWORD}", "--log-level", "e"]
    options += [
        "--plugins",
        "loopback_proxy.OneName",
        "--num-acceptors",
        "1",
        "--num-workers",
        "1",
        "--data-dir",
        str(tmp_path),
    ]
    monkeypatch.setenv("HTTPS_PROXY", f"http://user:{PASSWORD}@127.0.0.1:{port}")
    with (
        (log := tmp_path / "proxy.log").open("w") as file,
        subprocess.Popen([sys.executable, "-m", "proxy", *options], cwd=ROOT / "tests", stderr=file) as running,
    ):
        while running.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield log.read_text
        running.terminate()


def by_name(mock, more=JUROR):
    return mock.juror(more=more).replace("127.0.0.1", "judge.test")


def test_a_run_goes_through_a_proxy_that_sees_no_key_and_loopback_goes_direct(
    cli, run, secure, proxy, tmp_path, monkeypatch
):
    assert run(make(tmp_path / "direct", secure.juror(more=JUROR)))["status"] == "complete"
    assert "asked" not in proxy()
    assert run(make(tmp_path / "proxied", by_name(secure)))["arms"]["main"]["votes"]["text"] == 24
    assert "CONNECT" in proxy() and KEY not in proxy()
    assert (secure.headers[-1]["Authorization"], "Proxy-Authorization" in secure.headers[-1]) == (
        f"Bearer {KEY}",
        False,
    )

    cli("freeze", folder := make(tmp_path / "refused", by_name(secure)))
    monkeypatch.setenv("HTTPS_PROXY", os.environ["HTTPS_PROXY"].replace(PASSWORD, "wrong-password"))
    said = cli("run", folder, status=3).err
    assert "the proxy refused it with HTTP 407" in said and "wrong-password" not in said
    assert b"wrong-password" not in (folder / "record.sqlite").read_bytes()
    monkeypatch.setenv("NO_PROXY", "judge.test")
    assert "its name cannot be found" in cli("run", folder, status=3).err


def test_plain_http_is_never_given_to_a_proxy(cli, service, proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", os.environ["HTTPS_PROXY"])
    cli("freeze", folder := make(tmp_path / "e", by_name(service)))
    assert "its name cannot be found" in cli("run", folder, status=3).err and "asked" not in proxy()


def test_a_failed_connection_names_its_cause(cli, secure, service, port, tmp_path, monkeypatch):
    def cause(name, juror):
        cli("freeze", make(tmp_path / name, juror))
        stopped = cli("run", tmp_path / name, "--json", status=3)
        assert stopped.json["spend"]["usd"] == "0.0000"
        return stopped.err

    monkeypatch.delenv("SSL_CERT_FILE")
    assert "its certificate is not trusted" in cause("untrusted", secure.juror()) and not secure.requests
    assert "TLS handshake failed" in cause("plain", service.juror().replace("http:", "https:"))
    assert "nothing listens there" in cause("dead", service.juror().replace(str(service.port), str(port)))
    monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{port}")
    assert "the proxy cannot be reached" in cause("proxy", by_name(secure))


def test_too_many_open_files_are_named(cli, service, tmp_path):
    service.delay = 3
    cli("freeze", make(tmp_path, service.juror(), "[dispatch]\nconcurrency = 100", 50))
    with spawn("run", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))) as running:
        said = running.communicate()[1]
    assert (running.returncode, "too many open files" in said, "ulimit" in said) == (3, True, True)
    assert "Traceback" not in said


def test_extra_headers_come_from_the_environment_and_never_enter_the_record(cli, service, tmp_path, monkeypatch):
    cli("freeze", make(tmp_path, service.juror(more=f'{PRICE}\nheaders_env = {{ X-Gateway = "GATEWAY" }}')))
    assert "set the environment variable GATEWAY" in cli("run", tmp_path, status=2).err
    monkeypatch.setenv("GATEWAY", "Bearer gateway-secret")
    service.reply = lambda body: discerning(body) | {"echo": "gateway-secret"}
    cli("run", tmp_path)
    assert service.headers[0]["X-Gateway"] == "Bearer gateway-secret"
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"gateway-secret" in path.read_bytes()]
    make(tmp_path / "astray", by_name(service, f'{PRICE}\nheaders_env = {{ X-Key = "OPENAI_API_KEY" }}'))
    assert "OPENAI_API_KEY goes only to" in cli("check", tmp_path / "astray", status=2).err
