import tempfile
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from runbook import Memory, RunbookError, State, Trajectory, UsageError
from runbook.agents.cache import file_name
from runbook.store import Scope, Store, chunks
from runbook.trajectory import MAX_METADATA_DEPTH
from tests.support.logs import data_uri, png, save, web_run
from tests.support.stores import cited, page, run

texts = st.text(st.characters(exclude_categories=()), max_size=30)
maybe = st.none() | texts
zones = st.sampled_from([None, UTC, timezone(timedelta(hours=-7))])
times = st.none() | st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=zones)
scalars = maybe | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(texts, v), max_leaves=4)
metadata = st.dictionaries(texts, values, max_size=2)
states = st.builds(
    State,
    kind=st.sampled_from(["page", "message", "tool_result"]),
    **dict.fromkeys(["role", "tool", "action", "thought", "url"], maybe),
    time=times,
    observation=texts,
    error=st.booleans(),
    metadata=metadata,
)
trajectories = st.builds(
    Trajectory,
    id=texts.filter(bool),
    goal=texts,
    **dict.fromkeys(["source", "project", "outcome"], maybe),
    started=times,
    ended=times,
    metadata=metadata,
    states=st.lists(states, max_size=4),
)


@settings(max_examples=40)
@given(trajectories)
def test_what_goes_in_comes_out(trajectory):
    with tempfile.TemporaryDirectory() as folder:
        with Memory(folder, mask_secrets=False) as memory:
            assert memory.insert(trajectory).change == "added"
        with Memory(folder, mask_secrets=False) as memory:
            assert memory.get(trajectory.id) == trajectory
            assert memory.insert(trajectory).change == "unchanged"
            assert len(memory.show(trajectory.id)["steps"]) == len(trajectory.states)
            assert cited(memory.query(f"what {trajectory.goal}")) <= {trajectory.id}


WORDS = ["apple", "birch", "cedar", "dahlia"]
changes = st.tuples(
    st.sampled_from(["insert", "insert", "append", "forget"]),
    st.sampled_from("xy"),
    st.sampled_from("ab"),
    st.lists(st.sampled_from(WORDS), max_size=5),
)


@settings(max_examples=25)
@given(st.lists(changes, min_size=4, max_size=12))
def test_record_and_index_follow_any_changes_and_scopes_stay_apart(changes):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_STATES", 2)
        store = Store(folder)
        memories, expected = {name: Memory(store, name) for name in "xy"}, {"x": {}, "y": {}}
        for change, scope, id, words in changes:
            memory, known = memories[scope], expected[scope]
            if change == "insert":
                same = "unchanged" if known.get(id) == words else "replaced"
                assert memory.insert(run(id, *words)).change == (same if id in known else "added")
                known[id] = words
            elif id in known and change == "append":
                memory.append(id, map(page, words))
                known[id] = known[id] + words
            elif id in known:
                memory.forget(id)
                del known[id]
        for scope, memory in memories.items():
            known = expected[scope]
            assert {t["id"]: memory.get(t["id"]) for t in memory.trajectories()} == {
                id: run(id, *words) for id, words in known.items()
            }
            for word in WORDS:
                holding = {id for id, words in known.items() if word in words}
                for id in "ab":
                    found = memory.query(word, trajectory_ids=[id])
                    assert cited(found) == holding & {id}
            memory.close()


def test_appending_keeps_citations_and_rewrites_nothing(memory):
    memory.insert(run("a", "Cart", "Checkout"))
    shown, stored = memory.show("a:1")["steps"], memory.scope.chunks(memory.scope.entry("a"))
    memory.append("a", [page("Receipt")])
    assert memory.insert(run("a", "Cart", "Checkout", "Receipt", "Survey")).change == "replaced"
    assert memory.show("a:1")["steps"] == shown
    assert memory.scope.chunks(memory.scope.entry("a"))[:1] == stored
    assert "Receipt" in memory.show("a:2")["steps"][0]["header"]
    with pytest.raises(RunbookError, match="no trajectory 'b'"):
        memory.append("b", [page("Receipt")])


def test_a_write_that_fails_midway_leaves_the_old_version(memory, monkeypatch):
    def states():
        yield from map(page, WORDS)
        raise KeyboardInterrupt

    monkeypatch.setattr(chunks, "CHUNK_STATES", 2)
    memory.insert(run("a", "Cart"))
    with pytest.raises(KeyboardInterrupt):
        memory.scope.put(Trajectory(id="a"), states())
    assert memory.get("a") == run("a", "Cart")


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        (run("a", "Cart", goal="Buy"), True),
        (run("a", "Cart", "Receipt", goal="Buy", outcome="success"), True),
        (run("a", "Cart", goal="Sell"), False),
        (run("a", "Cart", goal="Buy", outcome="failure"), False),
        (run("a", "Cart", "Receipt", goal="Sell"), False),
        (run("a", "Basket", goal="Buy"), False),
    ],
    ids=["same", "grown", "goal", "outcome", "grown with another goal", "state"],
)
def test_a_mark_lasts_while_its_trajectory_only_grows(memory, new, is_kept):
    memory.insert(run("a", "Cart", goal="Buy"))
    memory.scope.mark("note", "key", [1], about=["a"])
    memory.insert(new)
    assert memory.scope.marks("note") == ({"key": [1]} if is_kept else {})


def test_a_mark_about_what_is_gone_is_not_kept(memory):
    memory.insert(run("a", "Cart"))
    memory.scope.mark("note", "key", "of b", about=["a", "b"])
    assert memory.scope.marks("note") == {}


def test_a_missing_screenshot_costs_only_itself(memory, tmp_path):
    files = [save(tmp_path / "a.png", png()), tmp_path / "gone.png", save(tmp_path / "b.png", b"x")]
    trajectory = Trajectory(id="a", states=[page("Cart", images=[*map(str, files), "data:,!"])])
    written = memory.insert(trajectory)
    assert written.missing_images == [str(files[1]), str(files[2]), "an inline image"]
    (image,) = memory.get("a").states[0].images
    assert Path(image).read_bytes() == png()


def test_our_copy_of_a_screenshot_outlives_the_original(memory, tmp_path):
    original = save(tmp_path / "a.png", png())
    memory.insert(web_run("a", "a.png"), root=tmp_path)
    original.unlink()
    assert memory.insert(web_run("a", "a.png"), root=tmp_path).change == "unchanged"
    assert Image.open(memory.get("a").states[0].images[0]).size == (4, 4)


def test_an_image_is_kept_once_and_while_it_is_used(memory):
    def pictured(id, colour):
        return Trajectory(id=id, states=[page("Cart", images=[data_uri(colour)])])

    def kept():
        return {path.read_bytes() for path in memory.store.images.folder.glob("*/*")}

    for id in "ab":
        memory.insert(pictured(id, "red"))
    memory.insert(pictured("a", "blue"))
    assert kept() == {png("red"), png("blue")}
    Path(memory.get("a").states[0].images[0]).write_bytes(b"")
    memory.insert(pictured("b", "blue"))
    assert kept() == {png("blue")}


HOSTILE = [
    "../../up",
    "/etc/x",
    "..",
    ".",
    "a/b",
    "a\\b",
    "CON",
    "A",
    "a",
    "a:1",
    "\0",
    "-x",
    "é" * 999,
]


def test_ids_and_scopes_never_become_paths(tmp_path):
    store = Store(tmp_path / "deep/down/store")
    for name in HOSTILE:
        with Memory(store, name) as memory:
            memory.insert(run(name, "Cart"))
            assert cited(memory.query("cart")) == {name}
            assert memory.show(f"{name}:0")["id"] == name
    assert sorted(store.scope_names()) == sorted(HOSTILE)
    for path in tmp_path.rglob("*"):
        assert path in store.folder.parents or path.is_relative_to(store.folder)
    for folder in store.derived.glob("*/*"):
        assert len(bytes.fromhex(folder.name)) == 8
    names = {file_name(id).lower() for id in HOSTILE}
    assert len(names) == len(HOSTILE)
    assert all(Path(name).name == name and name[0] != "." and len(name) < 120 for name in names)


def test_other_scopes_change_nothing_in_one(memory):
    memory.insert(run("a", "Cart totals", "Coupons"))
    before = memory.query("cart coupons").items
    with memory.store.database.write():
        for number in range(2000):
            Scope(memory.store, f"user {number}").put(run("a", f"Cart {number}"))
    assert len(memory.store.scope_names()) == 2001
    assert memory.query("cart coupons").items == before
    with Memory(memory.store, "user 1234") as other:
        assert "Cart 1234" in other.query("cart").text
        assert other.scope.totals()["states"] == 1


def test_only_the_owner_can_read_a_store(tmp_path):
    tmp_path.chmod(0o755)
    with Memory(tmp_path) as memory:
        memory.insert(run("a", "Cart"))
        assert {path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == {0}


def test_a_folder_of_other_images_is_not_taken_over(tmp_path):
    save(tmp_path / "images/holiday/a.png", png())
    with pytest.raises(RunbookError, match="not a store"):
        Memory(tmp_path)


def test_metadata_is_refused_before_it_is_too_deep_to_read_back(memory):
    value = {}
    for _ in range(MAX_METADATA_DEPTH - 1):
        value = {"in": value}
    trajectory = Trajectory(id="a", metadata=value, states=[State(metadata=value)])
    memory.insert(trajectory)
    assert memory.get("a") == trajectory
    with pytest.raises(ValueError, match="nested over 100 levels"):
        Trajectory(id="a", metadata={"in": value})


def test_a_blank_scope_is_refused(memory):
    with pytest.raises(UsageError, match="empty"):
        Memory(memory.store, " ")
