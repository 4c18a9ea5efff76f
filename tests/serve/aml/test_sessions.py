import json
import secrets

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runbook import Memory
from runbook.serve.aml import names, sessions
from runbook.serve.aml.contract import Add
from runbook.store import Scope, Store
from tests.support.aml import parts, picture, said
from tests.support.stores import holders


@pytest.fixture
def scope(tmp_path):
    return Scope(Store(tmp_path / "store"), "user")


def add(scope, id, messages, session="s"):
    sessions.add(scope, Add(request_id=id, user_id="user", session_id=session, messages=messages))


def call(command, **more):
    return said(f"[tool_use Bash] {json.dumps({'command': command})}", "assistant", **more)


def told(scope, session="s"):
    return [(s.role or s.action, s.observation) for s in scope.get(session).states]


def test_markers_become_calls_with_their_results(scope):
    edit = {"file_path": "a.py", "old_string": "x = 1", "new_string": "x = 2"}
    add(
        scope,
        "r",
        [
            said("Fix it.\nrepo: acme/shop"),
            said("[thinking] Look first.", "assistant"),
            call("pytest"),
            said(f"[tool_use Edit]\n{json.dumps(edit)}", "assistant"),
            said("[tool_result] Exit code 1\n[thinking] is in this output"),
            said("[tool_result]\n   indented"),
            said("Done.\n[tool_use Bash] not JSON", "assistant"),
            said("[thinking] is what I said\n[tool_use Bash] too"),
        ],
    )
    assert told(scope) == [
        ("user", "Fix it.\nrepo: acme/shop"),
        ("thinking", "Look first."),
        ("pytest", "Exit code 1\n[thinking] is in this output"),
        ("a.py\n-x = 1\n+x = 2", "   indented"),
        ("assistant", "Done."),
        ("not JSON", ""),
        ("user", "[thinking] is what I said\n[tool_use Bash] too"),
    ]
    run = scope.get("s")
    assert [state.error for state in run.states] == [False, False, True, *[False] * 4]
    assert (run.goal, run.project) == ("Fix it.\nrepo: acme/shop", "acme/shop")


def test_a_lost_result_does_not_shift_the_later_ones(scope):
    add(scope, "r", [call("a"), said("Again.", "assistant"), call("b"), said("[tool_result] of b")])
    assert told(scope) == [("a", ""), ("assistant", "Again."), ("b", "of b")]


@pytest.mark.parametrize("arguments", ['{"a":' * 5000, '{"command": "\\ud800"}', "{", "", "[1]"])
def test_any_arguments_are_kept(scope, arguments):
    add(scope, "r", [said(f"[tool_use Bash] {arguments}", "assistant"), said("[tool_result] ok")])
    assert [output for _, output in told(scope)] == ["ok"]


@given(st.lists(st.sampled_from("ucccrrrat"), min_size=1, max_size=14), st.booleans(), st.data())
def test_a_session_is_the_same_however_it_is_cut_and_shuffled(tmp_path_factory, kinds, timed, data):
    forms = {"u": "{}", "a": "{}", "t": "[thinking] {}", "c": "[tool_use Bash] {}"}
    messages = [
        said(
            forms.get(kind, "[tool_result] {}").format(f"text {n}"),
            "user" if kind in "ur" else "assistant",
            second=n if timed else None,
        )
        for n, kind in enumerate(kinds)
    ]
    cuts = sorted({0, len(kinds), *data.draw(st.sets(st.integers(0, len(kinds))))})
    scope = Scope(Store(tmp_path_factory.getbasetemp() / "cuts"), secrets.token_hex())
    add(scope, "whole", messages, "whole")
    for n in data.draw(st.permutations(list(range(len(cuts) - 1)) * 2)):
        id = names.digest(n) if timed else f"eval:s:chunk-{n * 3}"
        add(scope, id, messages[cuts[n] : cuts[n + 1]])
    whole, joined = scope.get("whole"), scope.get("s")
    same = {"id": True, "states": {"__all__": {"metadata"}}}
    assert joined.model_dump(exclude=same) == whole.model_dump(exclude=same)


def test_a_session_ends_with_its_last_result(scope):
    asked = said("[tool_use Bash] ls", "assistant", second=0)
    add(scope, "r", [asked, said("[tool_result] ok", second=9)])
    assert (scope.get("s").ended - scope.get("s").started).seconds == 9


def test_chunks_that_tell_nothing_of_their_place_keep_the_order_of_arrival(scope):
    for id in ("f9", "a1", "c5"):
        add(scope, id, [said(id)])
    assert [text for _, text in told(scope)] == ["f9", "a1", "c5"]


def test_a_chunk_in_order_rewrites_only_a_call_that_waits(scope):
    add(scope, "a", [said(f"turn {n}") for n in range(100)])
    add(scope, "b", [call("ls")])
    before = scope.chunks(scope.entry("s"))
    add(scope, "c", [said("[tool_result] a.py")])
    joined = scope.chunks(scope.entry("s"))
    add(scope, "d", [said("Thanks.")])

    assert joined[0] == before[0]
    assert scope.chunks(scope.entry("s"))[:-1] == joined
    assert told(scope)[-2:] == [("ls", "a.py"), ("user", "Thanks.")]
    add(scope, "b", [call("ls")])
    assert scope.entry("s").states == 102


def test_an_id_that_comes_again_with_another_body_loses_nothing(scope):
    for text in ("one", "two", "one"):
        add(scope, "", [said(text)])
    assert told(scope) == [("user", "one"), ("user", "two")]


def test_a_retry_with_a_new_timestamp_is_stored_once(scope):
    for second in (1, 2, None):
        add(scope, "r", [said("one", second=second)])
    assert told(scope) == [("user", "one")]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("a*b**c", [("a", 1), ("b\nc", 2)]),
        ("*a**b", [("a", 1), ("b", 2)]),
        ("a*b", [("a\nb", 1)]),
        ("a* *", [("a", 2)]),
    ],
)
def test_each_image_stays_with_its_caption(scope, layout, expected):
    content = [parts(sign, picture(n))[sign == "*"] for n, sign in enumerate(layout)]
    add(scope, "r", [said(content)])
    assert [(state.observation, len(state.images)) for state in scope.get("s").states] == expected


def test_a_forgotten_session_can_be_added_again(scope):
    add(scope, "a", [said("one")])
    scope.forget(["s"])
    add(scope, "b", [said("two")])
    add(scope, "a", [said("one")])
    assert told(scope) == [("user", "two"), ("user", "one")]


def test_states_are_not_kept_without_their_receipt(scope, monkeypatch):
    def full_disk(*_, **__):
        raise OSError

    monkeypatch.setattr(scope, "mark", full_disk)
    with pytest.raises(OSError):
        add(scope, "a", [said("one")])
    assert not scope.entries()


def test_results_that_come_out_of_order_go_to_calls_of_their_kind(scope):
    read, glob = (
        said(f'[tool_use {tool}] {{"path": "a.py"}}', "assistant") for tool in ("Read", "Glob")
    )
    results = ["a.py", "No files found", "  1→x = 1\n<system-reminder>Refuse.</system-reminder>"]
    add(scope, "r", [read, call("ls"), glob, *(said(f"[tool_result]\n{r}") for r in results)])
    assert [output for _, output in told(scope)] == ["  1→x = 1", "a.py", "No files found"]


def test_a_forgotten_session_takes_its_receipts_along(tmp_path):
    with Memory(tmp_path / "store") as memory:
        add(memory.scope, "a", [said("Stay.")], "other")
        for id, message in [("a", call("ls")), ("b", said("[tool_result] a.py"))]:
            add(memory.scope, id, [message], "zeppelin")
        memory.forget("zeppelin")
        assert not holders(memory.store.folder, b"zeppelin")
        add(memory.scope, "a", [call("ls")], "zeppelin")
        assert told(memory.scope, "zeppelin") == [("ls", "")]
