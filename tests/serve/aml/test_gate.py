import http.client
from contextlib import closing

import pytest

from runbook.bench.aml_client import auth_headers
from runbook.serve.aml import results
from runbook.serve.aml.app import build
from runbook.serve.aml.gate import Limits
from runbook.serve.aml.users import Users
from runbook.store import Store
from tests.support.agents import eventually
from tests.support.aml import KEY, served
from tests.support.cli import runbook

SEARCH = {"user_id": "ann", "query": "hush"}


@pytest.fixture
def keyless(tmp_path):
    return lambda **limits: served(build(Users(Store(tmp_path / "store")), limits=Limits(**limits)))


def begin(client, **headers):
    """A request whose body has not been sent."""
    connection = http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=30)
    connection.putrequest("POST", "/add")
    for name, value in headers.items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()
    return closing(connection)


@pytest.mark.parametrize("auth", ["bearer", "token", "x-api-key"])
def test_each_scheme_takes_only_the_key(client, auth):
    assert client.send("/search", SEARCH, auth_headers(KEY, auth)).status_code == 200
    for wrong in (KEY[:-1], f"{KEY}x", KEY.upper()):
        for path in ("/add", "/search", "/delete"):
            assert client.send(path, SEARCH, auth_headers(wrong, auth)).status_code == 401


def test_the_key_is_checked_before_the_body_and_not_for_health(client):
    for headers in ({}, {"Authorization": f"Basic {KEY}"}, {"X_Api_Key": "é"}):
        with begin(client, Content_Length=100, **headers) as connection:
            assert connection.getresponse().status == 401
    assert client.send("/health", headers={}).json() == {"status": "ok"}


def test_without_a_key_pages_and_tunnels_are_refused(keyless):
    with keyless() as client:
        for host in ("localhost:1", "[::1]:1", "127.0.0.1"):
            assert client.send("/search", SEARCH, {"Host": host}).status_code == 200
        for headers in ({"Host": "memory.example"}, {"Origin": "https://page.example"}):
            assert client.send("/search", SEARCH, headers).status_code == 403
        assert client.send("/search", SEARCH, {"Content-Type": "text/plain"}).status_code == 200


def test_a_large_body_is_refused_before_it_is_read(keyless):
    with keyless(body=1000) as client:
        with begin(client, Content_Length=1001) as connection:
            assert connection.getresponse().status == 413
        with begin(client, Transfer_Encoding="chunked") as connection:
            connection.send(b"3e9\r\n" + b" " * 1001 + b"\r\n")
            assert connection.getresponse().status == 413
        assert client.send("/add", b" " * 5_000_000).status_code == 413


@pytest.mark.parametrize("limits", [{"requests": 1}, {"body": 1000, "bodies": 1}])
def test_overload_gets_429_until_there_is_room(keyless, limits):
    with keyless(**limits) as client:
        with begin(client, Content_Length=1000):
            eventually(lambda: client.send("/search", SEARCH).status_code == 429)
            assert client.send("/search", SEARCH).headers["Retry-After"] == "1"
            assert client.send("/health").status_code == 200
        eventually(lambda: client.send("/search", SEARCH).status_code == 200)


def test_a_body_that_stalls_gives_up_its_place(keyless):
    with keyless(silence=0.1) as client, begin(client, Content_Length=10) as connection:
        assert connection.getresponse().status == 408


def test_a_crash_is_logged_without_the_payload(keyless, monkeypatch, caplog):
    def crash(memory, request, mode):
        raise KeyError(request.query)

    monkeypatch.setattr(results, "search", crash)
    with keyless() as client:
        reply = client.send("/search", SEARCH)
    assert reply.status_code == 500
    assert "KeyError" in caplog.text
    assert "hush" not in caplog.text + reply.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "RUNBOOK_SERVE_KEY"),
        (["--host", ""], "RUNBOOK_SERVE_KEY"),
        (["--mode", "quick"], "needs a model"),
        (["--retention-days", "nan"], "more than 0"),
    ],
)
def test_the_command_refuses_to_start(options, cause):
    assert cause in runbook("serve", "--port", "0", *options, status=2).stderr
