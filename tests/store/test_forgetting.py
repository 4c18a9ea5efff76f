import pytest

from runbook import Memory, RunbookError, State, Trajectory
from runbook.agents.cache import Cache
from runbook.agents.learning.notes import Note, Notes
from runbook.agents.trace import Trace, Traces, keep
from runbook.ingest import ingest
from runbook.store import Store
from tests.support.cli import runbook
from tests.support.logs import data_uri, png, save, web_run
from tests.support.stores import cited, holders, page, run

# Stemming and the index's shared prefixes leave the middle of this word as it is.
WORD = "aqzjxkvwq"
NEEDLES = (WORD[2:].encode(), png("purple"))
ID = f"run-{WORD}"


@pytest.fixture
def filled(memory, tmp_path):
    """Every kind of file that a store has holds something of the trajectory."""
    for number in range(20):
        memory.insert(run(f"other{number}", f"Cart {number}"))
    memory.insert(run(ID, f"Replaced {WORD}7"))
    log = web_run(ID, data_uri("purple"), f"RootWebArea '{WORD}'\n" + f"\tlink '{WORD}9'\n" * 900)
    log["states"][1]["screenshot"] = f"{WORD}.png"
    ingest(memory.scope, [save(tmp_path / "log.jsonl", [log, web_run("kept", data_uri())])])
    memory.append(ID, [State(kind="tool_result", action=f"cat {WORD}", observation=WORD)])
    Notes(memory.scope).add(Note(f"See {WORD}", [f"{ID}:0"], [ID]))
    assert ID in cited(memory.query(WORD))
    memory.traces.save(Trace("Anything?", "agent", first_message=WORD))
    folder = memory.scope.status().folder
    save(folder / "traces/cut.json.1234.partial", f'{{"note": "{WORD}'.encode())
    with memory.haystack() as haystack:
        for id in (ID, "kept"):
            Cache(folder, haystack).file(haystack.run(id))
    save(folder / "cache/baselines/1/notes.json", WORD.encode())
    return memory


def test_the_search_for_remains_finds_each_kind_of_file(filled):
    found = " ".join(holders(filled.store.folder, *NEEDLES))
    assert all(kind in found for kind in ("runbook.db", "index-", "images/", "cache/", "traces/"))


def test_nothing_is_left_while_the_store_is_open(filled):
    kept = filled.get("kept")
    filled.forget(ID)
    assert holders(filled.store.folder, *NEEDLES) == set()
    assert filled.get("kept") == kept
    assert holders(filled.store.folder, png())
    assert len(filled.trajectories()) == 21
    (cached,) = filled.store.derived.glob("*/*/cache/*")
    assert cached.read_text().startswith("## run kept")


@pytest.mark.parametrize("what", [[ID], ["--all", "--scope", "default"]], ids=["one", "scope"])
def test_nothing_is_left_when_another_process_forgets(filled, what):
    with Memory(filled.store, "other") as other:
        other.insert(run(ID[:4], "Cart"))
        runbook("forget", *what, "--store", filled.store.folder)
        assert holders(filled.store.folder, *NEEDLES) == set()
        assert cited(other.query("cart")) == {ID[:4]}
    assert ID not in cited(filled.query(WORD))


def test_nothing_is_left_of_a_scopes_only_trajectory(memory):
    memory.insert(run(ID, WORD, goal=WORD))
    memory.forget(ID)
    assert holders(memory.store.folder, *NEEDLES) == set()


def test_nothing_is_left_when_the_index_is_damaged(filled):
    filled.close()
    (index,) = filled.store.derived.glob("*/*/index-*.db")
    index.write_bytes(b"damaged" * 20 + index.read_bytes()[140:])
    filled.forget(ID)
    assert holders(filled.store.folder, *NEEDLES) == set()
    assert "other7" in cited(filled.query("cart 7"))


def test_a_second_forget_ends_one_that_was_cut_short(filled, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "erase_remains", die)
        filled.forget(ID)
    with pytest.raises(RunbookError, match="no trajectory"):
        filled.forget(ID)
    assert holders(filled.store.folder, *NEEDLES) == set()


def test_one_unknown_id_stops_it_all(filled):
    traces = filled.traces.ids()
    with pytest.raises(RunbookError, match="no trajectory 'typo'"):
        filled.forget(ID, "typo")
    assert (len(filled.get(ID).states), filled.traces.ids()) == (3, traces)


@pytest.mark.parametrize("everything", [False, True])
def test_a_query_that_overlaps_a_forget_leaves_no_trace(filled, monkeypatch, everything):
    finish = filled.finish

    def forget_first(*arguments):
        with Memory(filled.store.folder) as other:
            other.forget_scope() if everything else other.forget(ID)
            other.insert(run("new", "Cart"))
        finish(*arguments)

    monkeypatch.setattr(filled, "finish", forget_first)
    evidence = filled.query(WORD)
    assert (ID in cited(evidence), evidence.trace) == (True, None)
    assert holders(filled.store.folder, *NEEDLES) == set()


def test_a_forget_between_the_check_and_the_write_of_a_trace(filled, monkeypatch):
    trace, save = Trace("Anything?", "agent", first_message=WORD), Traces.save
    with filled.haystack() as haystack:
        trace.reads(haystack)
    monkeypatch.setattr(Traces, "save", lambda *given: filled.forget(ID) or save(*given))
    assert keep(trace, filled.scope) is None
    assert holders(filled.store.folder, *NEEDLES) == set()


def test_a_forget_while_the_cache_is_written(memory, monkeypatch):
    memory.insert(Trajectory(id=ID, states=[page(WORD)]))
    with memory.haystack() as haystack:
        cache = Cache(memory.scope.status().folder, haystack)
    monkeypatch.setattr(Cache, "_text", lambda *_: memory.forget(ID) or [WORD])
    with pytest.raises(RunbookError, match="forgotten during the query"):
        cache.file(0)
    assert holders(memory.store.folder, *NEEDLES) == set()
