import time
from collections import defaultdict

import pytest
from fastapi import FastAPI, Response

from runbook.bench.aml_check import Checker
from runbook.bench.aml_client import ServiceError, chunks, own_service
from runbook.store import Store
from tests.support.aml import KEY, said, served
from tests.support.cli import runbook, runbook_json
from tests.support.ports import dead_address


def toy(fault=None):
    """The least that keeps the contract, but for one fault."""
    app, stored = FastAPI(), defaultdict(dict)

    @app.get("/health")
    async def health():
        return Response(status_code=503 if fault == "sick" else 204)

    @app.post("/add")
    async def add(body: dict):
        if "user_id" not in body or (fault == "strict" and not body["messages"]):
            return Response(status_code=500 if fault == "crashes" else 422)
        own = stored[body["user_id"]]
        key = {"doubles": len(own), "overwrites": body["session_id"]}.get(fault, body["request_id"])
        own[key] = [str(each["content"]) for each in body["messages"]][
            : 20 if fault == "cuts" else None
        ]
        ids = {name: body[name] for name in ("request_id", "user_id", "session_id")}
        return {"success": True} | (
            {k: v.strip() for k, v in ids.items()} if fault == "trims" else ids
        )

    @app.post("/search")
    async def search(body: dict):
        if "user_id" not in body:
            return Response(status_code=422)
        users = list(stored.values()) if fault == "leaks" else [stored[body["user_id"]]]
        texts = [text for own in users for chunk in own.values() for text in chunk][::-1]
        texts = texts[: None if fault == "floods" else body["top_k"]]
        return {
            "data": [
                {"id": n if fault == "numbers" else str(n), "content": text}
                for n, text in enumerate(texts)
            ]
        }

    return app


def test_our_service_passes_and_is_left_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNBOOK_AML_KEY", KEY)
    with own_service(tmp_path / "store", key=KEY) as (url, _):
        outcomes = runbook_json("bench", "aml-check", url, "--multimodal", "--auth", "token")
        monkeypatch.setenv("RUNBOOK_AML_KEY", "wrong")
        refused = runbook("bench", "aml-check", url, status=1)
    assert [outcome["verdict"] for outcome in outcomes] == ["pass"] * 14
    assert not Store(tmp_path / "store").scope_names()
    assert "FAIL  Ids come back byte for byte. /add answered with status 401." in refused.stdout


@pytest.mark.parametrize(
    ("fault", "check", "verdict"),
    [
        ("sick", Checker.health, "FAIL"),
        ("trims", Checker.echo, "FAIL"),
        ("doubles", Checker.retry, "FAIL"),
        ("overwrites", Checker.chunks, "FAIL"),
        ("floods", Checker.top_k, "FAIL"),
        ("cuts", Checker.coding, "FAIL"),
        ("crashes", Checker.bad_request, "FAIL"),
        ("open", Checker.wrong_key, "FAIL"),
        ("strict", Checker.odd_input, "warn"),
    ],
)
def test_a_fault_fails_its_check_alone(fault, check, verdict):
    with served(toy(fault), KEY if fault == "open" else None) as client:
        outcomes = list(Checker(client).run())
    found = [(each.check, each.verdict) for each in outcomes if each.verdict in ("FAIL", "warn")]
    assert found == [(check.__doc__, verdict)]


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        ("leaks", [Checker.isolation, Checker.parallel]),
        ("numbers", [Checker.searchable, Checker.options, Checker.images]),
    ],
)
def test_a_wide_fault_fails_several(fault, checks):
    with served(toy(fault)) as client:
        failed = {
            each.check for each in Checker(client).run(multimodal=True) if each.verdict == "FAIL"
        }
    assert failed >= {check.__doc__ for check in checks}


def test_a_wrong_address_gets_one_sentence():
    with dead_address() as address:
        url = f"http://{address}"
        assert "does not answer" in runbook("bench", "aml-check", url, status=1).stderr
    assert "http(s)://" in runbook("bench", "aml-check", "nonsense", status=2).stderr


def test_the_client_retries_as_the_platform_does(monkeypatch):
    app, waits = FastAPI(), []
    replies = [(503, {}), (409, {}), (429, {"Retry-After": "7"}), (429, {}), (422, {}), (409, {})]

    @app.post("/{path}")
    async def fail():
        status, headers = replies.pop(0)
        return Response(status_code=status, headers=headers)

    with served(app, attempts=32) as client:
        monkeypatch.setattr(time, "sleep", waits.append)
        with pytest.raises(ServiceError, match="422"):
            client.add("r", "u", "s", [])
        with pytest.raises(ServiceError, match="409"):
            client.search("u", "q")
    assert waits == [0.5, 1, 7, 60]


def test_text_is_cut_at_20_messages_or_2000_words():
    messages = [said("word")] * 21 + [said("word " * 1999), said("word"), said("word " * 3000)]
    assert [len(chunk) for chunk in chunks(messages)] == [20, 2, 1, 1]
