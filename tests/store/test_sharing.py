"""Processes and threads that use one store at once, or die while they do."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runbook import Memory
from tests.support.agents import eventually
from tests.support.cli import COMMAND, runbook, runbook_json
from tests.support.logs import claude, jsonl, save, stored, web_run
from tests.support.stores import cited, page, run, sql


def started(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes)


def test_ingests_at_once_make_one_store(tmp_path):
    runs = [web_run(f"run{n}", tree=f"RootWebArea 'Page{n}'") for n in range(90)]
    logs = [save(tmp_path / "a.jsonl", runs[:60]), save(tmp_path / "b.jsonl", runs[30:])]
    store = tmp_path / "store"
    processes = [started("ingest", log, "--store", store, "--json") for log in [*logs, logs[0]]]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], outputs
    assert sum(json.loads(out)["added"] for out, _ in outputs) == 90
    with Memory(store) as memory, memory.haystack() as haystack:
        assert (len(haystack.ids), len(haystack)) == (90, 180)


def test_a_kill_in_the_middle_of_a_trajectory_leaves_none_of_it(memory, tmp_path):
    memory.insert(run("a", "Cart"))
    log = [claude("user", f"Request {n} " + f"{n * 7919:x} " * 300) for n in range(2500)]
    log_file = memory.store.folder / "runbook.db-wal"
    with started("ingest", "-", "--store", memory.store.folder) as process:
        process.stdin.write(jsonl(log))
        process.stdin.flush()
        # It has read nearly all, and holds the write lock while it waits for more.
        assert cited(memory.query("cart request")) == {"a"}
        assert log_file.exists()
        process.kill()
    assert list(stored(memory.scope)) == ["a"]
    file = save(tmp_path / "log.jsonl", log[:600])
    assert runbook_json("ingest", file, "--store", memory.store.folder)["added"] == 1
    assert [each["states"] for each in memory.trajectories()] == [1, 600]


WRITER = """
import itertools, sys
from runbook import Memory, State, Trajectory
memory = Memory(sys.argv[1])
for n in itertools.count(int(sys.argv[2])):
    states = [State(kind="message", observation=f"word{n} part{i}") for i in range(20)]
    memory.insert(Trajectory(id=str(n), states=states))
    print(n, flush=True)
"""


def test_a_write_that_returned_survives_a_kill(tmp_path):
    returned = []
    for round in range(3):
        command = [sys.executable, "-c", WRITER, str(tmp_path), str(round * 10_000)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            returned += [process.stdout.readline().strip() for _ in range(2 + 3 * round)]
            process.kill()
            returned += process.stdout.read().split()
    with Memory(tmp_path) as memory:
        assert {each["states"] for each in memory.trajectories()} == {20}
        assert all(id in cited(memory.query(f"word{id}")) for id in returned)
    assert sql(tmp_path / "runbook.db", "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("is_shared", [True, False], ids=["one Memory", "a Memory each"])
def test_readers_beside_a_writer_see_whole_versions(memory, is_shared):
    done, seen = threading.Event(), set()

    def write(number):
        memory.insert(run("a", *(f"Cart{step} version{number}x" for step in range(3))))

    def read():
        reader = memory if is_shared else Memory(memory.store.folder)
        while not done.is_set():
            for text in (reader.query("cart0 cart1 cart2").text, reader.get("a").model_dump_json()):
                (version,) = {n for n in range(30) if f"version{n}x" in text}
                seen.add(version)

    write(0)
    with ThreadPoolExecutor(2) as threads:
        readers = [threads.submit(read) for _ in range(2)]
        try:
            for number in range(1, 30):
                write(number)
                memory.insert(run("b", "Other"))
                memory.forget("b")
            eventually(lambda: 29 in seen or any(reader.done() for reader in readers))
        finally:
            done.set()
        for reader in readers:
            reader.result()


def test_an_open_memory_follows_a_reindex_by_another_process(memory):
    for id in "ab":
        memory.insert(run(id, f"Old{id}"))
    memory.insert(run("a", "Cart"))
    memory.append("b", [page("Receipt")])
    before = memory.query("cart").items
    runbook("reindex", "--store", memory.store.folder)
    # While this thread holds the old file's connection, another must open one of its own.
    with memory.haystack(), ThreadPoolExecutor(1) as thread:
        assert thread.submit(memory.query, "cart").result().items == before


def test_derived_files_can_be_deleted_at_any_time(memory):
    memory.insert(run("a", "Cart"))
    shutil.rmtree(memory.store.derived)
    memory.insert(run("b", "Cart totals"))
    assert cited(memory.query("cart")) == {"a", "b"}
