"""`format-1/` holds a store that format 1 wrote, and its scopes' exports. Never write it again."""

import json
import shutil
from pathlib import Path

import pytest

from runbook import Memory, State
from runbook.agents.learning import Notes
from runbook.ingest import export
from runbook.store import migrations
from tests.support.stores import sql

KEPT = Path(__file__).with_name("format-1")


@pytest.fixture(params=["as it is", "with one more migration"])
def store(request, tmp_path, monkeypatch):
    if request.param != "as it is":
        later = [*migrations.MIGRATIONS, "ALTER TABLE scopes ADD COLUMN more TEXT"]
        monkeypatch.setattr(migrations, "MIGRATIONS", later)
        monkeypatch.setattr(migrations, "FORMAT_VERSION", len(later))
    copy = shutil.copytree(KEPT / "store", tmp_path / "store")
    assert sql(copy / "runbook.db", "PRAGMA user_version") == [(1,)]
    yield copy
    assert sql(copy / "runbook.db", "PRAGMA user_version") == [(migrations.FORMAT_VERSION,)]


def records(file):
    return list(map(json.loads, file.read_bytes().splitlines()))[1:]


def test_every_field_and_image_is_there(store, tmp_path):
    for scope in ("web", "work"):
        with Memory.existing(store, scope) as memory:
            assert memory.store.scope_names() == ["web", "work"]
            export(memory.scope, tmp_path / "now.jsonl")
        assert records(tmp_path / "now.jsonl") == records(KEPT / f"{scope}.jsonl")


def test_it_answers_keeps_its_marks_and_takes_writes(store):
    with Memory(store, "web") as web, Memory(store, "work") as work:
        assert {item.type for item in web.query("teapot").items} == {"text", "image"}
        assert [note.citations for note in Notes(web.scope).all()] == [["buy:0"]]
        assert len(work.scope.marks("file")) == 1
        assert "1 failed" in work.query("pytest").text
        assert work.insert(work.get("chat")).change == "unchanged"
        work.append("chat", [State(kind="message", observation="The ferry is cancelled")])
        assert all(word in work.query("ferry").text for word in ("Sunday", "cancelled"))
