"""Each fault gives one clear sentence, and loses nothing."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runbook import Memory, RunbookError, Trajectory
from runbook.agents.cache import Cache
from runbook.doctor import examine
from runbook.settings import Settings
from tests.support.cli import runbook, runbook_json
from tests.support.logs import data_uri, save, stored, web_run
from tests.support.namespaces import apart
from tests.support.stores import cited, confined, page, run, sql


@pytest.fixture
def store(memory):
    memory.insert(Trajectory(id="a", states=[page("Cart", images=[data_uri()])]))
    memory.insert(run("b", "Receipt"))
    memory.close()
    return memory.store.folder


@pytest.fixture
def large_log(tmp_path):
    noise = random.Random(0)
    runs = [web_run(f"run{n}", tree=noise.randbytes(50_000).hex()) for n in range(30)]
    return save(tmp_path / "large.jsonl", runs)


def contents(store):
    with Memory(store) as memory:
        return stored(memory.scope)


def index_of(store):
    (index,) = store.glob("derived/*/*/index-*.db")
    return index


def finding(store, name):
    findings = examine(Settings.load(store=store), store_must_exist=True)
    return next(each for each in findings if each.name == name)


def test_a_write_that_the_disk_refuses(store, large_log):
    before = contents(store)
    done = confined("ingest", large_log, "--store", store, status=1, limits={"FSIZE": 400_000})
    assert "disk is full" in done.stderr
    assert before.items() <= contents(store).items()
    report = runbook_json("ingest", large_log, "--store", store)
    assert report["added"] + report["unchanged"] == 30
    assert finding(store, "store").status == finding(store, "indexes").status == "ok"


def test_a_full_disk(store, large_log, tmp_path):
    before, disk = contents(store), tmp_path / "disk"
    disk.mkdir()
    script = 'cp -a "$1" "$2"; from=$2 to=$3; shift 3; "$@"; status=$?; cp -a "$from" "$to"'
    wrapper = [*apart("--size", 1 << 20, "--tmpfs", disk), "sh", "-c", f"{script}; exit $status"]
    wrapper += ["sh", store, disk / "store", tmp_path / "after"]
    done = confined("ingest", large_log, "--store", disk / "store", status=1, before=wrapper)
    assert "disk is full" in done.stderr
    after = contents(tmp_path / "after")
    assert (list(after)[:2], after["b"]) == (["a", "b"], before["b"])
    runbook("ingest", large_log, "--store", tmp_path / "after")
    assert len(contents(tmp_path / "after")) == 32


def test_output_to_a_full_disk(store):
    if not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    wrapper = ["sh", "-c", '"$@" > /dev/full', "sh"]
    assert "No space" in confined("list", "--store", store, status=1, before=wrapper).stderr


@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_read_only_store_answers_and_refuses_writes(store, large_log, is_in_use):
    """A mount makes it so, since file modes do not bind root."""

    def read_only(*arguments, status=0):
        wrapper = apart("--ro-bind", store, store)
        return confined(*arguments, "--store", store, status=status, before=wrapper)

    with Memory(store) as owner:
        owner.insert(run("c", "Coupons"))
        if not is_in_use:
            owner.close()
        done = read_only("query", "coupons")
        assert ("c:0" in done.stdout, "trace was not kept" in done.stderr) == (True, True)
        assert "Coupons" in read_only("export", "-").stdout
        for write in (["ingest", large_log], ["forget", "a"]):
            assert "make the store writable" in read_only(*write, status=1).stderr
    assert list(contents(store)) == ["a", "b", "c"]


def test_a_read_only_store_whose_index_is_behind_or_absent(store):
    with Memory(store) as memory:
        memory.scope.put(run("c", "Coupons"))
    for is_absent in (False, True):
        if is_absent:
            index_of(store).unlink()
        wrapper = apart("--ro-bind", store, store)
        done = confined("query", "cart", "--store", store, status=1, before=wrapper)
        assert "make the store writable" in done.stderr


INDEX_DAMAGE = {
    "header": lambda index: index.write_bytes(b"x" * 99 + index.read_bytes()[99:]),
    "cut": lambda index: index.write_bytes(index.read_bytes()[:9000]),
    "value": lambda index: sql(index, "UPDATE sheaves SET views = substr(views, 1, 30)"),
    "table": lambda index: sql(index, "DROP TABLE sheaves"),
}


@pytest.mark.parametrize("damage", INDEX_DAMAGE)
def test_a_damaged_index_is_rebuilt_by_one_command(store, damage):
    with Memory(store) as memory:
        before = memory.query("cart").items
    INDEX_DAMAGE[damage](index_of(store))
    with Memory(store) as memory, pytest.raises(RunbookError, match=r"runbook (reindex|doctor)"):
        memory.query("cart")
    assert "reindex" in finding(store, "indexes").fix
    runbook("reindex", "--store", store)
    with Memory(store) as memory:
        assert memory.query("cart").items == before


def test_the_record_is_not_blamed_for_the_index(store):
    INDEX_DAMAGE["table"](index_of(store))
    with Memory(store) as memory:
        with pytest.raises(RunbookError, match=r"index-.* is damaged.*runbook reindex"):
            memory.insert(run("c", "Coupons"))
        assert memory.get("c") == run("c", "Coupons")


@pytest.mark.parametrize("size", [0, 50, 9000], ids=["emptied", "cut in its header", "cut"])
def test_a_damaged_record_is_left_as_it_is(store, large_log, size):
    record = store / "runbook.db"
    record.write_bytes(damaged := record.read_bytes()[:size])
    for command in (["ingest", large_log], ["forget", "b"]):
        done = confined(*command, "--store", store, status=1)
        assert "runbook.db is damaged" in done.stderr
        assert "backup" in done.stderr
    assert "backup" in finding(store, "store").fix
    assert (record.read_bytes(), len(list(store.glob("images/*/*")))) == (damaged, 1)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE chunks SET body = substr(body, 1, 40) WHERE trajectory = 1",
        "UPDATE trajectories SET head = x'7b00' WHERE number = 1",
    ],
    ids=["states", "head"],
)
def test_a_damaged_trajectory_is_named_and_can_be_forgotten(store, damage):
    sql(store / "runbook.db", damage)
    assert "runbook doctor" in confined("export", "-", "--store", store, status=1).stderr
    assert finding(store, "store").detail == "damaged: 'a' in scope 'default' cannot be read"
    with Memory(store) as memory:
        memory.forget("a")
        assert cited(memory.query("cart receipt")) == {"b"}
    assert finding(store, "store").status == "ok"


def test_a_lost_image_costs_only_itself(store):
    next(store.glob("images/*/*")).unlink()
    assert "'a' in scope 'default' has lost an image" in finding(store, "store").detail
    with Memory(store) as memory:
        memory.index.rebuild()
        assert cited(memory.query("cart")) == {"a"}


def test_a_store_from_a_newer_version_is_left_as_it_is(store, large_log):
    sql(store / "runbook.db", "PRAGMA user_version = 999")
    before = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    for command in (["query", "cart"], ["ingest", large_log], ["reindex"]):
        assert "upgrade runbook" in confined(*command, "--store", store, status=1).stderr
    assert {path: path.read_bytes() for path in store.rglob("*") if path.is_file()} == before


def workspace_text(memory):
    with memory.haystack() as haystack:
        cache = Cache(memory.scope.status().folder, haystack)
        return "".join(Path(cache.file(run)).read_text() for run in range(len(haystack.ids)))


@pytest.mark.parametrize("is_reindexed", [False, True])
def test_a_record_restored_from_a_backup_takes_its_derived_files_back(store, is_reindexed):
    backup = (store / "runbook.db").read_bytes()
    with Memory(store) as memory:
        memory.insert(run("c", "Coupons"))
        assert "Coupons" in workspace_text(memory)
    (store / "runbook.db").write_bytes(backup)
    with Memory(store) as memory:
        if is_reindexed:
            memory.index.rebuild()
        # It now reaches the index's generation by another way.
        memory.scope.put(run("d", "Delivery"))
        assert cited(memory.query("cart coupons delivery")) == {"a", "d"}
        text = workspace_text(memory)
        assert ("Coupons" in text, "Delivery" in text) == (False, True)


def test_a_record_restored_under_an_open_memory(store, tmp_path):
    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    with Memory(store) as memory:
        copy(store / "runbook.db", tmp_path / "backup.db")
        memory.insert(run("c", "Coupons"))
        copy(tmp_path / "backup.db", store / "runbook.db")
        memory.insert(run("d", "Delivery"))
        assert cited(memory.query("cart coupons delivery")) == {"a", "d"}
