import pytest

from runbook.ingest import export, ingest
from runbook.trajectory import State, Trajectory
from tests.support.cli import runbook
from tests.support.logs import LOGS, data_uri, new_scope, png, save, stored


@pytest.fixture
def scope(tmp_path):
    scope = new_scope(tmp_path)
    for source, (make, name) in LOGS.items():
        ingest(scope, [save(tmp_path / source / name, make())])
    state = State(url="http://shop.example/", images=[data_uri(), data_uri("blue")], error=True)
    fields = {"parent": "thread", "outcome": "success", "metadata": {"tags": [1, None]}}
    scope.put(Trajectory(id="../pictures", states=[state], **fields))
    scope.put(Trajectory(id="bare"))
    return scope


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.zst", "all.gz", "all.xz", "all.bz2"])
def test_an_export_is_read_back_whole(tmp_path, scope, name):
    export(scope, tmp_path / name)
    copy = new_scope(tmp_path, "copy")
    assert ingest(copy, [tmp_path / name]).problems == []
    assert stored(copy) == stored(scope)
    assert (tmp_path / name).stat().st_mode & 0o077 == 0


def test_through_a_pipe_into_another_store(tmp_path, scope):
    text = runbook("export", "-", "--store", scope.store.folder).stdout
    runbook("ingest", "-", "--store", tmp_path / "other/store", stdin=text)
    copy = new_scope(tmp_path / "other")
    assert list(stored(copy)) == list(stored(scope))
    with open(copy.get("../pictures").states[0].images[0], "rb") as image:  # noqa: PTH123
        assert image.read() == png()


def test_a_damaged_export_leaves_stored_runs_whole(tmp_path, scope):
    file, before = tmp_path / "all.jsonl", stored(scope)
    export(scope, file)
    lines = file.read_bytes().splitlines(keepends=True)
    cases = {
        "lacks some of its states": lines[:3] + lines[4:],
        "cut short": lines[:-1],
        "upgrade runbook": [b'{"runbook_export": 2}\n', *lines[1:3]],
    }
    for cause, damaged in cases.items():
        (problem,) = ingest(scope, [save(file, b"".join(damaged))]).problems
        assert cause in problem
        assert stored(scope) == before


def test_refusals(tmp_path, scope):
    store, notes = ["--store", scope.store.folder], save(tmp_path / "notes.txt", b"Mine")
    assert "not an earlier export" in runbook("export", notes, *store, status=2).stderr
    assert notes.read_bytes() == b"Mine"
    done = runbook("export", tmp_path / "x", *store, "--scope", "typo", status=1)
    assert "no trajectories" in done.stderr
    assert not (tmp_path / "x").exists()
