"""The host against a stand-in guest that breaks the protocol."""

import signal
import sys
import threading

import pytest

from runbook_sandbox import Sandbox, SandboxError, Spec, answers, session
from runbook_sandbox.backends.launch import Launch
from runbook_sandbox.guest.protocol import MAX_REQUESTS, PREFIX, encode

READY = encode({"kind": "ready"})


@pytest.fixture
def with_guest(monkeypatch, tmp_path):
    def with_guest(reply):
        code = (
            f"import os, time; os.write(1, {READY!r}); os.read(0, 1);"
            f"os.write(1, {reply!r}); time.sleep(60)"
        )
        launch = Launch([sys.executable, "-IS", "-c", code], {}, signal.SIGKILL)
        monkeypatch.setitem(session.LAUNCHERS, "stand-in", lambda *_: launch)
        return Sandbox(Spec("stand-in", tmp_path))

    return with_guest


@pytest.mark.parametrize(
    "reply",
    [
        PREFIX.pack(2, 1 << 31),
        PREFIX.pack(1 << 31, 0),
        PREFIX.pack(2, 0) + b"[]",
        PREFIX.pack(2, 0) + b"\xff{",
        encode({"kind": "progress", "text": "forged"}),
        encode({"kind": "result", "id": 99}),
        encode({"kind": "result", "id": 0, "exit_code": "0"}),
        encode({"kind": "result", "id": 0, "exit_code": 0, "stopped": "\x1b[2J"}),
    ],
    ids=["body", "header", "list", "bytes", "kind", "id", "code", "reason"],
)
def test_a_malformed_frame_ends_the_sandbox(with_guest, reply):
    with with_guest(reply) as sandbox:
        with pytest.raises(SandboxError, match=r"failed|malformed"):
            sandbox.run("true")
        assert not sandbox.alive


def test_the_host_holds_the_output_limit_itself(with_guest):
    with with_guest(encode({"kind": "result", "id": 0, "exit_code": 0}, b"x" * 99)) as sandbox:
        assert sandbox.run("true", max_output=3).output == "xxx"


def test_the_host_holds_the_time_limit_itself(with_guest, monkeypatch):
    monkeypatch.setattr(session, "GRACE_SECONDS", 0.1)
    with with_guest(b"") as sandbox, pytest.raises(SandboxError, match="stopped answering"):
        sandbox.run("true", seconds=0.1)


def test_a_flood_of_requests_ends_the_sandbox(with_guest, monkeypatch):
    monkeypatch.setattr(answers, "SLOT_SECONDS", 0.2)
    handled, release = [], threading.Event()
    flood = b"".join(encode({"kind": "request", "id": n}, b"{}") for n in range(100))
    with with_guest(flood) as sandbox:
        sandbox.on_request = lambda request: handled.append(request) or release.wait(10)
        with pytest.raises(SandboxError, match="too many requests"):
            sandbox.run("true")
    release.set()
    assert 0 < len(handled) <= MAX_REQUESTS
