import sqlite3
from contextlib import closing

import pytest

from runbook import Memory, State, Trajectory
from runbook.doctor import examine
from runbook.settings import Settings
from tests.support.agents import bubblewrap, model_flags, no_sandbox  # noqa: F401
from tests.support.cli import runbook, runbook_json
from tests.support.sandboxes import require
from tests.support.scripted_model import Fail, Say, ScriptedModel

# ruff: noqa: F811


@pytest.fixture
def store(tmp_path):
    with Memory(tmp_path / "a store?", "work") as memory:
        memory.insert(Trajectory(id="a", states=[State(observation="RootWebArea 'Home'")]))
    return memory.store.folder


def findings(**settings):
    return {each.name: each for each in examine(Settings.load(**settings), store_must_exist=False)}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_sound_set_up_passes_and_is_left_as_it_was(store, bubblewrap):
    before = contents(store)
    with ScriptedModel(lambda _: Say("OK")) as model:
        report = runbook_json("doctor", "--store", store, *model_flags(model))
    assert report["ok"]
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert statuses == dict.fromkeys(["SQLite", "store", "indexes", "sandbox", "model"], "ok")
    assert contents(store) == before


def test_what_is_not_set_up_and_not_needed_is_a_notice(no_sandbox):
    lines = runbook("doctor").stdout.splitlines()
    notices = [line.split()[1] for line in lines if line.startswith("notice")]
    assert notices == ["store", "sandbox", "model"]
    assert sum("fix: " in line for line in lines) == 3
    assert not Settings.load().store.exists()


def test_a_named_store_must_exist(tmp_path, no_sandbox):
    assert "runbook ingest" in runbook("doctor", "--store", tmp_path / "typo", status=1).stdout
    (tmp_path / "file").touch()
    assert findings(store=tmp_path / "file/store")["store"].status == "failed"


def test_an_image_that_is_not_built_is_a_notice(monkeypatch):
    found = findings(sandbox=require("docker", monkeypatch), base_image="never-built:local")
    assert (found["sandbox"].status, found["image"].status) == ("ok", "notice")


@pytest.mark.parametrize("name", ["docker", "bubblewrap"])
def test_a_named_sandbox_must_work(no_sandbox, name):
    finding = findings(sandbox=name)["sandbox"]
    assert finding.status == "failed"
    assert "install" in finding.fix


def test_a_damaged_index_is_named_and_the_fix_works(store, no_sandbox):
    (index,) = store.glob("derived/*/*/index-*.db")
    index.write_bytes(index.read_bytes()[:4096].ljust(index.stat().st_size, b"\xff"))
    finding = findings(store=store)["indexes"]
    assert (finding.status, "'work'" in finding.detail) == ("failed", True)
    assert "runbook reindex" in finding.fix
    runbook("reindex", "--store", store, "--scope", "work")
    assert findings(store=store)["indexes"].status == "ok"


def test_a_newer_or_damaged_record_fails(store, no_sandbox):
    with closing(sqlite3.connect(store / "runbook.db")) as connection:
        connection.execute("PRAGMA user_version = 999")
    assert findings(store=store)["store"][1::2] == ("failed", "upgrade runbook")
    (store / "runbook.db").write_bytes(b"not a database" * 100)
    assert "is damaged" in findings(store=store)["store"].detail


def test_a_store_in_use_can_be_checked(store, no_sandbox):
    with Memory(store, "work") as memory:
        memory.insert(Trajectory(id="b"))
        found = findings(store=store)
    assert found["store"].status == found["indexes"].status == "ok"


def test_a_named_model_must_answer_and_needs_a_sandbox(no_sandbox):
    with ScriptedModel(lambda _: Fail(500), models=["served"]) as model:
        found = findings(model="other", base_url=model.base_url, reader_model="served")
    statuses = [found[name].status for name in ("model", "reader", "sandbox")]
    assert statuses == ["failed", "ok", "failed"]
    assert "'served'" in found["model"].fix


def test_codex_and_the_kit_are_checked_when_chosen(no_sandbox, tmp_path):
    pytest.importorskip("codex_cli_bin")
    assert not {"Codex", "kit"} & findings().keys()
    found = findings(agent="codex", kit=str(tmp_path / "absent"))
    assert (found["Codex"].status, found["kit"].status) == ("ok", "failed")
    assert "runbook kit init" in found["kit"].fix
