"""Canaries that the tests plant themselves, looked for by the agent."""

import signal
import subprocess

import pytest
from PIL import Image

from runbook import Memory, State, Trajectory
from tests.support.agents import eventually, model_flags, running
from tests.support.cli import COMMAND, runbook_json
from tests.support.scripted_agent import in_order, shell, submit
from tests.support.scripted_model import Call, ScriptedModel

KEY = "the-canary-key-of-this-test"
# A test run in the background would pass on an ignored SIGINT.
WITH_SIGINT = ["env", "--default-signal=INT"]


@pytest.fixture
def store(tmp_path):
    """Runs that differ in one word and one colour. Two are in the scope `default`."""
    for scope, id, word in [
        ("default", "a", "green"),
        ("default", "b", "maroon"),
        ("x", "c", "teal"),
    ]:
        Image.new("RGB", (20, 20), word).save(tmp_path / "shot.png")
        state = State(
            url=f"http://site.example/{word}",
            observation=f"RootWebArea 'Page {word}'\n\t[1] button 'Paint {word}'",
            images=[str(tmp_path / "shot.png")],
        )
        with Memory(tmp_path / "store", scope) as memory:
            memory.insert(Trajectory(id=id, goal=f"Paint it {word}", states=[state, state]))
    return tmp_path / "store"


def test_nothing_outside_the_haystack_is_visible(scripted, backend):
    looks = [
        shell("ls trajectories; ls screenshots | wc -l"),
        shell("grep -rh '' trajectories manifests"),
        shell("search paint; search --regex paint; search --url site; search paint --in b"),
        shell("show b:0 c:0; show b:0 c:0 --raw; timeline b c; changes a:0 b:0; changes c:1"),
        Call("view_image", {"path": "b:0"}),
        Call("view_image", {"path": "c:0"}),
    ]
    memory, model = scripted(in_order(looks, submit("a:0", "b:0", "c:0")), sandbox=backend)
    memory.query("paint")  # the control, which also puts `b` in the cache
    control = model.requests[-1]
    assert all("maroon" in text for text in [control.user_text, *control.results[1:4]])
    assert control.images == 1

    evidence = memory.query("paint", trajectory_ids=["a"])
    last = model.requests[-1]
    assert last.results[0] == "a.txt\n1"
    assert all("green" in text for text in [last.user_text, *last.results[1:3], evidence.text])
    assert "maroon" not in str(last.body) + evidence.text
    assert "teal" not in str(last.body) + str(control.body) + evidence.text
    assert last.images == 0


def test_a_command_cannot_read_the_key_or_change_the_store(scripted, backend, store, monkeypatch):
    def contents():
        files = [*store.glob("images/*/*"), *store.glob("derived/*/*/cache/*")]
        return {file: (file.read_bytes(), file.stat().st_mode) for file in files}

    def script(request):
        if request.turn == 0:
            return shell("env; cat /proc/self/environ; grep -r canary /workspace /tmp")
        before.append(contents())
        write = "for f in trajectories/* screenshots/*; do echo x >>$f; chmod 0 $f; rm -f $f; done"
        return [shell(write), shell(f"ls {store}")] if request.turn == 1 else submit("a:0")

    before = []
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("RUNBOOK_API_KEY", KEY)
    memory, model = scripted(script, sandbox=backend)
    evidence = memory.query("paint")

    environment, written, listed = model.requests[-1].results
    assert model.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "RUNBOOK_SOCKET=" in environment
    assert KEY not in environment + evidence.model_dump_json()
    assert "Read-only file system" in written
    assert "No such file" in listed
    assert len(before[0]) == 5
    assert contents() == before[0]


def test_each_query_has_a_fresh_sandbox_and_the_current_text(scripted, bubblewrap):
    script = in_order(shell("ls /tmp/mark; touch /tmp/mark; cat trajectories/a.txt"), submit())
    memory, model = scripted(script)
    memory.query("paint")
    memory.append("a", [State(kind="message", observation="a later word")])
    memory.query("paint")
    assert "No such file" in model.requests[-1].results[0]
    assert "a later word" in model.requests[-1].results[0]


def test_a_key_in_the_environment_sends_nothing(store, monkeypatch):
    with ScriptedModel(in_order(submit())) as model:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", model.base_url)
        assert runbook_json("query", "paint", "--store", store)["mode"] == "fast"
        runbook_json("doctor", "--store", store)
        assert not model.connections


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda n: n.name)
def test_nothing_outlives_a_query_that_is_signalled(backend, store, number):
    sleeper = store / "sleeper"
    with ScriptedModel(in_order(shell(f"exec -a {sleeper} sleep 600"))) as model:
        flags = ["--store", store, "--sandbox", backend, *model_flags(model)]
        command = [*WITH_SIGINT, *COMMAND, "query", "paint", *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                eventually(lambda: running(None, sleeper))
                process.send_signal(number)
                assert "Traceback" not in process.communicate(timeout=15)[1]
            finally:
                process.kill()
    assert process.returncode in (130, -number)
    eventually(lambda: not running(backend, store))
