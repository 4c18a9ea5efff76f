from uuid import UUID

import pytest

from runbook.ingest import ingest
from tests.support.logs import (
    SESSION,
    claude,
    claude_call,
    claude_log,
    claude_result,
    data_uri,
    new_scope,
    read,
    save,
    steps,
    stored,
)


def test_a_session(tmp_path):
    run = read(tmp_path, claude_log())
    assert (run.id, run.project, run.metadata["title"]) == (SESSION, "/gone/shop", "Cart")
    assert (run.ended - run.started).seconds == 9
    assert steps(run) == [
        ("user", "Fix the café's cart", False),
        ("pytest -q", "1 failed", True),
        ("file_path: cart.py", "total = 0", False),
        ("cart.py\n-total = 0\n+total = 1", "Updated.", False),
        ("assistant", "Fixed.", False),
    ]
    assert run.states[1].thought == "Tests first."
    assert run.states[3].metadata == {"operation": "edit", "paths": ["cart.py"]}


def test_boilerplate_is_no_goal(tmp_path):
    texts = [
        "<command-name>/model</command-name>\n<command-args>opus</command-args>",
        "<command-name>/plugin</command-name>\n<command-args>install lint</command-args>",
        "<session-start-hook>On branch main</session-start-hook>",
        "<local-command-stdout>Set model</local-command-stdout>",
        "<bash-input>ls</bash-input>",
        "<bash-stdout>a.txt</bash-stdout><bash-stderr></bash-stderr>",
        "<system-reminder>\nRules\n</system-reminder>\n<command-name>/fix</command-name>"
        "<command-args>the cart</command-args>",
    ]
    log = [claude("user", "Summary", isCompactSummary=True), *(claude("user", t) for t in texts)]
    run = read(tmp_path, log)
    assert run.goal == "/fix the cart"
    assert [step[:2] for step in steps(run)] == [
        ("system", "Summary"),
        ("ls", "a.txt"),
        ("user", "/fix the cart"),
    ]


def test_inline_images_and_output_saved_beside_the_log(tmp_path):
    image = {"type": "image", "source": {"type": "base64", "data": data_uri().split(",")[1]}}
    save(tmp_path / "logs/log/tool-results/b1.txt", b"All of it")
    preview = "<persisted-output>\nOutput too large. Saved to: /old/tool-results/b1.txt\n\nAll"
    log = [claude("user", [image, {"type": "text", "text": "Look"}])]
    log += [claude_call("a", "Bash", {"command": "ls"}), claude_result("a", preview)]
    request, call = read(tmp_path, log).states
    assert (len(request.images), call.observation) == (1, "All of it")


def test_sub_agents_in_each_layout(tmp_path):
    def side(type, text, **more):
        return claude(type, text, isSidechain=True, **more)

    inline = [side("user", "Job 1", uuid="u1"), side("user", "Job 2", uuid="u2")]
    inline += [side("assistant", f"Did {n}", parentUuid=f"u{n}", uuid=f"r{n}") for n in (2, 1)]
    main = [claude("user", "Go"), claude_call("t", "Task", {}), *inline, claude_result("t", "Ok")]
    save(tmp_path / f"in/{SESSION}.jsonl", main)
    save(tmp_path / "in/agent-x.jsonl", [side("user", "Job x", agentId="x")])
    save(tmp_path / f"in/{SESSION}/subagents/agent-y.jsonl", [side("user", "Job y", agentId="y")])
    scope = new_scope(tmp_path)
    ingest(scope, [tmp_path / "in"])
    runs = {run.goal: (run.parent, steps(run)[-1][1]) for run in stored(scope).values()}
    assert runs == {
        "Go": (None, "Ok"),
        "Job 1": (SESSION, "Did 1"),
        "Job 2": (SESSION, "Did 2"),
        "Job x": (SESSION, "Job x"),
        "Job y": (SESSION, "Job y"),
    }


def test_a_resumed_session_does_not_replace_the_one_that_it_copies(tmp_path):
    resumed = SESSION.replace("1", "9")
    save(tmp_path / f"in/{SESSION}.jsonl", claude_log())
    save(tmp_path / f"in/{resumed}.jsonl", [*claude_log(), claude("user", "On", sessionId=resumed)])
    scope = new_scope(tmp_path)
    ingest(scope, [tmp_path / "in"])
    assert {id: len(run.states) for id, run in stored(scope).items()} == {SESSION: 5, resumed: 6}


def test_records_that_are_written_again_are_stored_once_at_any_cut(tmp_path):
    once = [record | {"uuid": str(UUID(int=n))} for n, record in enumerate(claude_log())]
    again = claude("user", "Fix the café's cart", 20, uuid=str(UUID(int=99)))
    log = [*once, *once[2:], again]
    expected = [*steps(read(tmp_path, once)), ("user", "Fix the café's cart", False)]
    for cut in range(3, len(log) + 1):
        scope, file = new_scope(tmp_path, f"cut {cut}"), tmp_path / "growing.jsonl"
        for part in (log[:cut], log):
            ingest(scope, [save(file, part)])
        assert steps(scope.get(SESSION)) == expected


@pytest.mark.parametrize("named", [{}, {"agentId": "w"}])
def test_a_warm_up_at_the_top_of_a_session_is_not_its_goal(tmp_path, named):
    warm_up = [
        claude("user", "Warmup", isSidechain=True, uuid="u", **named),
        claude("assistant", "Ready.", isSidechain=True, parentUuid="u", **named),
    ]
    run = read(tmp_path, [*warm_up, *claude_log()], f"{SESSION}.jsonl")
    assert (run.id, run.goal, len(run.states)) == (SESSION, "Fix the café's cart", 5)


@pytest.mark.parametrize(
    ("agent", "text"), [("a1", "Warmup"), ("acompact-1", "Go"), ("aprompt_suggestion-1", "Go")]
)
def test_the_programs_own_sub_agents_are_skipped(tmp_path, agent, text):
    log = [claude(role, text, isSidechain=True, agentId=agent) for role in ("user", "assistant")]
    report = ingest(new_scope(tmp_path), [save(tmp_path / f"agent-{agent}.jsonl", log)])
    assert (report.added, report.failed, report.files["skipped"]) == (0, 0, 1)


def test_a_printed_stream_keeps_sub_agents_apart(tmp_path):
    inner = [claude(role, "Job", parent_tool_use_id="t") for role in ("user", "assistant")]
    log = [claude_call("t", "Task", {}), *inner, claude_result("t", "Ok")]
    scope = new_scope(tmp_path)
    ingest(scope, [save(tmp_path / "out.jsonl", log)])
    assert {id: (run.goal, len(run.states)) for id, run in stored(scope).items()} == {
        SESSION: ("", 1),
        f"{SESSION}/agent-t": ("Job", 2),
    }
