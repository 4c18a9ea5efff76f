import subprocess
import time

from runbook.store import Scope, Store
from tests.support.cli import COMMAND, runbook, runbook_json
from tests.support.logs import jsonl, new_scope, save, stored, web_run


def test_counts(tmp_path):
    log = save(tmp_path / "runs.jsonl", [web_run("a"), web_run("b")])
    assert "2 added, 0 unchanged, 0 replaced, 0 failed" in runbook("ingest", log).stdout
    save(log, [web_run("a"), web_run("b", tree="changed"), web_run("c")])
    report = runbook_json("ingest", log)
    assert [report[n] for n in ("added", "unchanged", "replaced", "failed")] == [1, 1, 1, 0]


def test_a_broken_line_is_named_and_the_rest_is_stored(tmp_path):
    log = save(tmp_path / "runs.jsonl", jsonl([web_run("a")]) + b"{oops\n" + jsonl([web_run("b")]))
    for _ in range(2):
        done = runbook("ingest", log, "--store", tmp_path / "store", status=1)
        assert f"{log}:2: not valid JSON" in done.stderr
    assert list(stored(new_scope(tmp_path))) == ["a", "b"]


def test_standard_input_and_masking(tmp_path):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    text = jsonl([web_run("a", tree=f"token {secret} \ud83d")]).decode()
    store = ["--store", tmp_path / "store"]
    runbook("ingest", "-", *store, stdin=text)
    runbook("ingest", "-", *store, "--scope", "raw", "--no-mask", stdin=text)
    assert secret not in new_scope(tmp_path).get("a").states[0].observation
    assert new_scope(tmp_path, "raw").get("a").states[0].observation == f"token {secret} \ufffd"


def test_a_mistyped_path_makes_no_store(tmp_path):
    done = runbook("ingest", tmp_path / "nope", "--store", tmp_path / "store", status=2)
    assert "no file or folder" in done.stderr
    assert not (tmp_path / "store").exists()


def test_only_a_named_file_must_be_a_trajectory(tmp_path):
    notes = save(tmp_path / "in/notes.txt", b"Hello")
    assert "not a trajectory (not JSON)" in runbook("ingest", notes.parent).stdout
    assert "not a trajectory" in runbook("ingest", notes, status=1).stderr


def test_a_rerun_completes_a_killed_ingest(tmp_path):
    runs = [web_run(f"run{n}", tree=f"RootWebArea '{n}'\n" * 500) for n in range(300)]
    log = save(tmp_path / "runs.jsonl", runs)
    scope = new_scope(tmp_path)
    store = ["--store", str(scope.store.folder)]
    with subprocess.Popen([*COMMAND, "ingest", "-", *store], stdin=subprocess.PIPE) as process:
        process.stdin.write(jsonl(runs[:250]))
        process.stdin.flush()
        while not scope.entries() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    survivors = Scope(Store(scope.store.folder, create=False), "default").entries()
    assert {entry.states for entry in survivors} == {2}
    report = runbook_json("ingest", log, *store)
    assert (report["unchanged"], report["added"]) == (len(survivors), 300 - len(survivors))
