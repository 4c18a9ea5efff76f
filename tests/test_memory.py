import time
from datetime import UTC, datetime

import pytest

from runbook import Memory, RunbookError, State, Trajectory, UsageError
from runbook.search.haystack import Filter
from runbook.trajectory import moment
from tests.support.logs import web_run
from tests.support.stores import cited, holders, page, run

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "store") as memory:
        yield memory


def test_an_lme_v2_dict_is_searchable_once_inserted(memory):
    tree = "RootWebArea 'Shop'\n\t[7] button 'Redeem coupon'"
    assert memory.insert(web_run("a", tree=tree)).change == "added"
    evidence = memory.query("How do I redeem a coupon?").model_dump()
    assert evidence["mode"] == "fast"
    assert evidence["spans"][0]["trajectory_id"] == "a"
    assert "button 'Redeem coupon'" in evidence["items"][0]["value"]
    with pytest.raises(UsageError, match="Not an LME-V2 trajectory"):
        memory.insert({"id": "b"})


def test_an_empty_scope_gives_no_evidence_and_says_why(memory):
    evidence = memory.query("cart")
    assert (evidence.items, memory.recall("cart"), memory.trajectories()) == ([], [], [])
    assert "No trajectory is in this scope" in evidence.warnings[0]
    with pytest.raises(RunbookError, match="run `runbook ingest` first"):
        Memory.existing(memory.store.folder)


AWKWARD = [
    *('"cart', "cart's", "-cart", "cart-total", "cart AND OR NOT", "NEAR(cart total)", "cart*"),
    *("title:cart", "^cart {a b}", "cart'); DROP TABLE runs; --", "cart %_\\", "cart\0", "(cart"),
    *("購物車", "장바구니", "cart \ud83d", "\udc00 cart 😀", "cärt"),
]


@pytest.mark.parametrize("kind", ["page", "message", "tool_result"])
def test_awkward_text_works_in_content_and_in_questions(memory, kind):
    memory.insert(run("other", "Receipt"))
    for text in AWKWARD:
        observation = f"RootWebArea 'Shop'\n\tStaticText {text!r}" if kind == "page" else text
        memory.insert(Trajectory(id="a", states=[State(kind=kind, observation=observation)]))
        assert cited(memory.query(text)) == {"a"}, ascii(text)
        assert "a:0" in memory.search(text).model_dump_json(), ascii(text)


@pytest.mark.parametrize(
    ("stored", "asked", "other"),
    [
        ("والملف", "ملف", "سلة"),
        ("سلة", "للسلة", "الملف"),
        ("новая", "Новый", "старый"),
        ("σφάλματος", "σφάλμα", "καλάθι"),
        ("किताबें", "किताब", "कुतुब"),
    ],
    ids=ascii,
)
def test_a_word_in_another_script_finds_its_other_forms_alone(memory, stored, asked, other):
    for id, text in [("a", stored), ("b", other)]:
        memory.insert(Trajectory(id=id, states=[State(kind="message", observation=text)]))
    assert cited(memory.query(asked)) == {"a"}


@pytest.mark.parametrize("text", ['"', '""', "-", "*", "the", "?!", "\ud800"], ids=ascii)
def test_a_question_with_no_word_finds_nothing(memory, text):
    memory.insert(run("a", "Cart"))
    assert memory.query(text).spans == []
    assert "a:0" not in memory.search(text).model_dump_json()


@pytest.mark.parametrize(
    "options",
    [{"budget": 0}, {"images": -1}, {"max_states": 0}, {"mode": "slow"}, {"trajectory_ids": "a"}],
    ids=str,
)
def test_wrong_arguments(memory, options):
    with pytest.raises(UsageError):
        memory.query("cart", **options)


@pytest.mark.parametrize("project", [None, "absent"])
def test_a_missing_image_is_refused_whatever_the_haystack_holds(memory, tmp_path, project):
    memory.insert(run("a", "Cart"))
    with pytest.raises(UsageError, match=r"gone\.png is missing"):
        memory.query("cart", tmp_path / "gone.png", project=project)


def test_limits_far_above_what_there_is(memory):
    memory.insert(run("a", "Cart"))
    vast = 10**30
    assert cited(memory.query("cart", budget=vast, images=vast, max_states=vast)) == {"a"}
    assert "a:0" in memory.search("cart", limit=vast).model_dump_json()


def test_filters(memory):
    for day, id in enumerate("abc", 1):
        facts = {"project": f"acme/{id}", "source": id, "outcome": {"a": "success"}.get(id)}
        memory.insert(run(id, f"Cart {id}x", started=datetime(2026, 3, day, tzinfo=UTC), **facts))

    def found(**only):
        return "".join(sorted(cited(memory.query("cart ax bx cx", **only))))

    assert [found(project="b"), found(source="c"), found(outcome="unknown")] == ["b", "c", "bc"]
    assert [found(since=datetime(2026, 3, 2)), found(until=datetime(2026, 3, 2))] == ["bc", "ab"]
    assert [found(trajectory_ids=[]), found(trajectory_ids=["b", "typo"])] == ["", "b"]
    assert "'typo'" in memory.query("cart", trajectory_ids=["b", "typo"]).warnings[0]


def test_a_typed_date_is_a_whole_local_day(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        first, last = moment("2026-03-02"), moment("2026-03-02", last=True)
    time.tzset()
    assert first == datetime(2026, 3, 1, 15, tzinfo=UTC)
    assert last == datetime(2026, 3, 2, 14, 59, 59, 999999, tzinfo=UTC)
    assert moment("2026-03-02T08:00:00Z", last=True) == datetime(2026, 3, 2, 8, tzinfo=UTC)
    assert moment("2026-03-02T08:00Z", last=True).second == 59
    with pytest.raises(UsageError, match="`since` is later"):
        Filter(since=last, until=first)
    with pytest.raises(ValueError, match="ISO date"):
        moment("03/02/2026")


def test_a_secret_reaches_no_file_by_any_way_in(memory):
    fields = dict.fromkeys(["action", "thought", "observation", "url"], f"cart {SECRET}")
    state = State(kind="tool_result", metadata={"note": [SECRET]}, **fields)
    memory.insert(Trajectory(id="a", goal=SECRET, metadata={SECRET: 1}, states=[state]))
    memory.append("a", [state, page(SECRET)])
    assert memory.query(f"cart {SECRET}").trace
    assert holders(memory.store.folder, SECRET[4:].encode(), SECRET[4:].lower().encode()) == set()


def test_a_query_leaves_a_trace_unless_told_not_to(memory):
    memory.insert(run("a", "Cart"))
    evidence = memory.query("cart")
    assert Memory(memory.store, traces=False).query("cart").trace is None
    (id,) = memory.traces.ids()
    trace = memory.traces.load(id)
    assert (trace.question, trace.spans) == ("cart", evidence.model_dump()["spans"])
    with pytest.raises(RunbookError, match="no trace"):
        memory.traces.load(f"../traces/{id}")
