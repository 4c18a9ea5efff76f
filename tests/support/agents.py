"""Fixtures for tests of the modes that use a model."""

import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from runbook import Memory
from runbook.agents.kit_sample import LOG
from runbook.cli.demo import SAMPLE
from runbook.ingest import ingest
from tests.support.sandboxes import require
from tests.support.scripted_model import ScriptedModel

QUESTION = "Which priorities can I choose from when I create a new ticket?"
SCREENSHOT = SAMPLE / "screenshots/report-defect/1.webp"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The demo sample, and a coding log whose id is `log`."""
    folder = tmp_path_factory.mktemp("agents") / "store"
    with Memory(folder, "default") as memory:
        ingest(memory.scope, [SAMPLE / "trajectories.jsonl"])
        memory.insert(LOG)
    return folder


@pytest.fixture
def bubblewrap(monkeypatch):
    """The sandbox that starts fastest, for tests of what is the same in both."""
    monkeypatch.setenv("RUNBOOK_SANDBOX", require("bubblewrap", monkeypatch))


@pytest.fixture
def no_sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def scripted(store):
    """Gives a `Memory` whose model follows a script, and that model."""
    with ExitStack() as stack:

        def connect(script, folder=store, **settings):
            model = stack.enter_context(ScriptedModel(script))
            settings = {"model": "scripted", "base_url": model.base_url, **settings}
            return stack.enter_context(Memory(folder, keep_warm=False, **settings)), model

        yield connect


def model_flags(model):
    return ["--model", "scripted", "--base-url", model.base_url]


def trace_of(memory):
    return memory.traces.load(memory.traces.ids()[0])


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def running(backend, folder: Path):
    """The processes and containers that name the test's own folder."""
    everything = psutil.process_iter(["cmdline"])
    found = [each for each in everything if str(folder) in " ".join(each.info["cmdline"] or [])]
    if backend == "docker":
        import docker

        with docker.from_env().api as api:
            found += [each for each in api.containers(all=True) if str(folder) in str(each)]
    return found
