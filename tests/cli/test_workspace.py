import json
from pathlib import Path

import pytest
from PIL import Image

from runbook import Memory
from runbook.cli.workspace import sessions
from tests.support.agents import (  # noqa: F401
    QUESTION,
    SCREENSHOT,
    bubblewrap,
    eventually,
    no_sandbox,
    running,
    scripted,
    store,
    trace_of,
)
from tests.support.cli import runbook, runbook_json
from tests.support.sandboxes import backend  # noqa: F401
from tests.support.scripted_agent import in_order, submit

# ruff: noqa: F811

GOOD = submit("report-defect:1", note="There are five.")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Its path is too long for a socket's."""
    folder = tmp_path / ("long" * 30)
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield sessions.home()
    for session in sessions.live():
        sessions.ask(session["session"], {"tool": "stop"})


def start(store, *flags):
    return runbook_json("workspace", "start", QUESTION, "--store", store, *flags)


def last_trace(store):
    with Memory(store, "default") as memory:
        return trace_of(memory)


def test_a_session_from_start_to_evidence(store, backend, home):
    told = runbook("workspace", "start", QUESTION, "--store", store, "--sandbox", backend).stdout
    name = told.split()[1]
    assert home.stat().st_mode & 0o777 == 0o700
    (listed,) = runbook_json("workspace", "list")
    assert (listed["session"], listed["question"]) == (name, QUESTION)

    commands = ["search blocker --limit 1", r"touch /tmp/kept x; printf '\033[2J'"]
    output = runbook("workspace", "run", name, *commands).stdout
    for text in ("'blocker', 'critical'", "Read-only file system", "\\x1b[2J"):
        assert text in output
    assert runbook_json("workspace", "run", name, "ls /tmp/kept") == ["/tmp/kept"]
    picture = Path(runbook("workspace", "image", name, "report-defect:1").stdout.strip())
    with Image.open(picture) as saved, Image.open(SCREENSHOT) as original:
        assert saved.size == original.size
    refused = runbook("workspace", "submit", name, "{", status=1)
    assert "Not accepted" in refused.stderr
    evidence = runbook_json("workspace", "submit", name, stdin=json.dumps(GOOD.arguments))

    assert (evidence["mode"], evidence["note"]) == ("agent", "There are five.")
    trace = last_trace(store)
    assert told == f"session: {name}\n\n{trace.instructions}\n\n{trace.first_message}\n"
    assert [len(turn.calls) for turn in trace.turns] == [2, 1, 1, 1, 1]
    assert evidence["usage"]["model_calls"] == 5
    tokens = [turn.input_tokens for turn in trace.turns]
    assert tokens[0] == len(trace.instructions + trace.first_message) // 4 < tokens[1]
    assert (trace.setup["agent"], trace.setup["sandbox"]) == ("outside", backend)
    assert trace.setup["tokens"].startswith("estimated")
    assert not list(home.iterdir())
    eventually(lambda: not running(backend, store) and not running(None, home))


def test_quick_mode_tells_and_gives_what_a_query_does(store, scripted, no_sandbox):
    memory, model = scripted(in_order(GOOD))
    ids = ["report-defect", "log"]
    expected = memory.query(QUESTION, SCREENSHOT, "quick", 300, 0, ids).model_dump()
    flags = ["--image", SCREENSHOT, "--budget", 300, "--images", 0, "--id", ids[0], "--id", ids[1]]
    told = start(store, "--mode", "quick", *flags)
    name = told["session"]

    assert told["instructions"] == model.requests[0].system
    assert told["first_message"] == model.requests[0].user_text
    assert Path(told["image"]).is_file()
    assert "only `submit`" in runbook("workspace", "run", name, "ls", status=2).stderr
    runbook("workspace", "submit", name, stdin="", status=2)
    given = runbook_json("workspace", "submit", name, json.dumps(GOOD.arguments))
    assert given.keys() == expected.keys()
    assert all(given[field] == expected[field] for field in ("mode", "note", "items", "spans"))
    assert given["usage"]["model_calls"] == 1


def test_the_agents_limits_hold(store, bubblewrap, monkeypatch):
    monkeypatch.setenv("RUNBOOK_MAX_TURNS", "2")
    monkeypatch.setenv("RUNBOOK_COMMAND_SECONDS", "0.2")
    name = start(store)["session"]
    assert "time limit" in runbook("workspace", "run", name, "sleep 60").stdout
    assert "submit now" in runbook("workspace", "run", name, "ls", status=2).stderr
    assert "unusable" in runbook("workspace", "submit", name, "{}", status=1).stderr
    assert "unusable" in last_trace(store).error
    assert not sessions.live()


def test_the_submit_helper_ends_a_session(store, bubblewrap):
    command = f"submit '{json.dumps(GOOD.arguments)}'"
    output = runbook("workspace", "run", start(store)["session"], command).stdout
    assert "There are five." in output
    assert "agent mode · " in output


@pytest.mark.parametrize("ending", ["stop", "idle", "kill"])
def test_nothing_outlives_a_session(store, bubblewrap, home, ending):
    name = start(store, "--idle", 1 if ending == "idle" else 600)["session"]
    if ending == "stop":
        runbook("workspace", "stop", name)
    elif ending == "kill":
        (holder,) = running(None, home / name)
        holder.kill()
    eventually(lambda: not sessions.live() and not running(None, store) + running(None, home))
    assert not list(home.iterdir())
    assert ending == "kill" or ending in last_trace(store).error
    assert "no session" in runbook("workspace", "run", name, "ls", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 1, "No sandbox is available"),
        (["--id", "absent"], 1, "no trajectory 'absent'"),
        (["--image", "absent.png"], 2, "not an image"),
    ],
)
def test_a_start_that_fails_leaves_nothing(store, no_sandbox, home, flags, status, message):
    done = runbook("workspace", "start", QUESTION, "--store", store, *flags, status=status)
    assert message in done.stderr
    assert not list(home.iterdir())


def test_a_folder_that_others_can_enter_is_refused(home):
    home.chmod(0o755)
    assert "not private" in runbook("workspace", "list", status=1).stderr
    home.chmod(0o700)


def test_calls_after_the_start_load_nothing_heavy(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = runbook("workspace", "run", "abc", "ls", status=1).stderr.split()
    assert "typer" in imports
    assert not {"numpy", "docker", "sqlite3", "runbook.memory"} & set(imports)
