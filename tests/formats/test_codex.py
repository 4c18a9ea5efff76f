import json

import pytest

from runbook.ingest import ingest
from tests.support.logs import (
    codex,
    codex_log,
    codex_message,
    data_uri,
    new_scope,
    read,
    save,
    steps,
)


def test_a_rollout_keeps_each_text_once(tmp_path):
    compacted = {"message": "", "replacement_history": [codex_log()[3]["payload"]]}
    again = [codex_message("user", "Go on"), codex_message("user", "Go on")]
    run = read(tmp_path, [*codex_log(), codex("compacted", compacted), *again])
    assert (run.id, run.project, run.states[1].thought) == ("thread", "acme/shop", "Tests first.")
    assert steps(run) == [
        ("user", "Fix the café's cart", False),
        ("pytest -q", "1 failed", True),
        ("assistant", "It fails.", False),
        *[("user", "Go on", False)] * 2,
    ]


def test_the_oldest_files_have_no_envelope(tmp_path):
    arguments = json.dumps({"command": ["bash", "-lc", "make"]})
    output = json.dumps({"output": "No rule", "metadata": {"exit_code": 2}})
    log = [
        {"id": "old", "timestamp": "2025-06-01T00:00:00Z", "instructions": None},
        {"record_type": "state"},
        codex_message("user", "Build")["payload"],
        {"type": "function_call", "name": "shell", "call_id": "a", "arguments": arguments},
        {"type": "function_call_output", "call_id": "a", "output": output},
    ]
    run = read(tmp_path, log)
    assert (run.id, steps(run)) == ("old", [("user", "Build", False), ("make", "No rule", True)])


@pytest.mark.parametrize("told", [{"subagent_history_start_ordinal": 4}, {}])
def test_a_sub_agent_leaves_out_its_parents_history(tmp_path, told):
    def turn(id):
        return codex("event_msg", {"type": "task_started", "turn_id": f"{id}-0000-7000"})

    meta = {"id": "01900002-0000-7000", "session_id": "parent", "parent_thread_id": "parent"}
    log = [codex("session_meta", meta | told), codex("session_meta", {"id": "parent"})]
    log += [turn("01900001"), codex_message("user", "Parent's task")]
    log += [turn("01900003"), codex_message("user", "Own task")]
    run = read(tmp_path, [record | {"ordinal": n} for n, record in enumerate(log)])
    assert (run.id, run.parent) == (meta["id"], "parent")
    assert steps(run) == [("user", "Own task", False)]


def test_an_image_is_kept_once(tmp_path):
    item = codex_message("user", "<image name=[Image #1]>")
    item["payload"]["content"] += [
        {"type": "input_image", "image_url": data_uri()},
        {"text": "Why"},
    ]
    event = codex("event_msg", {"type": "user_message", "message": "Why", "images": [data_uri()]})
    (state,) = read(tmp_path, [codex_log()[0], item, event]).states
    assert (state.observation, len(state.images)) == ("Why", 1)


def typed(text):
    event = codex("event_msg", {"type": "user_message", "message": text})
    return [codex_message("user", text), event]


@pytest.mark.parametrize("heading", ["## My request for Codex:", "## My request:"])
@pytest.mark.parametrize(
    ("before", "is_kept"),
    [
        ("# Context from my IDE setup:\n\n## Open tabs:\n- a.py", False),
        ('<in-app-browser-context source="ui">A tab</in-app-browser-context>', False),
        ("\n# Files mentioned by the user:\n\n## a.py: /a.py", True),
        ("# Diff comments:\n\nRename this", True),
    ],
)
def test_the_goal_is_the_request_under_what_an_editor_adds(tmp_path, before, is_kept, heading):
    text = f"{before}\n\n{heading}\nFix it\n"
    run = read(tmp_path, [*codex_log()[:3], *typed(text)])
    assert run.goal == "Fix it"
    assert steps(run) == [("user", text.strip() if is_kept else "Fix it", False)]


@pytest.mark.parametrize(
    "text",
    [
        "<project_context>A shop</project_context>\nFix it",
        "<task_instructions>Fix it</task_instructions>",
        "Warning: each child in a list needs a key",
    ],
)
def test_a_users_words_that_look_like_codexs_are_kept(tmp_path, text):
    warning = "Warning: apply_patch was requested via shell."
    run = read(tmp_path, [*codex_log(), *typed(text), codex_message("user", warning)])
    assert steps(run)[3:] == [("user", text, False), ("system", warning, False)]


@pytest.mark.parametrize("has_event", [False, True])
def test_a_command_that_the_user_ran_is_a_step(tmp_path, has_event):
    text = (
        "<user_shell_command>\n<command>\nmake\n</command>\n<result>\nExit code: 2\n"
        "Duration: 0.1 seconds\nOutput:\nNo rule\n</result>\n</user_shell_command>"
    )
    item = {"type": "CommandExecution", "id": "u", "command": ["make"], "source": "user_shell"}
    events = [codex("event_msg", {"type": "item_completed", "item": item})] * has_event
    run = read(tmp_path, [codex_log()[0], *events, codex_message("user", text), *typed("Why")])
    assert (run.goal, steps(run)) == ("Why", [("make", "No rule", True), ("user", "Why", False)])


def test_goals_and_turns_taken_back_are_shown(tmp_path):
    events = [
        {"type": "thread_goal_updated", "goal": {"objective": objective}}
        for objective in ("Ship it", "Ship it", "Undo it")
    ] + [{"type": "thread_rolled_back", "num_turns": 2}]
    run = read(tmp_path, [codex_log()[0], *(codex("event_msg", event) for event in events)])
    assert run.goal == "Ship it"
    assert [step[:2] for step in steps(run)] == [
        ("user", "Ship it"),
        ("system", "[Goal set: Undo it]"),
        ("system", "[Turns taken back by the user: 2]"),
    ]


def test_a_review_of_an_approval_is_skipped(tmp_path):
    meta = codex("session_meta", {"id": "g", "source": {"subagent": {"other": "guardian"}}})
    report = ingest(new_scope(tmp_path), [save(tmp_path / "g.jsonl", [meta, *codex_log()[1:]])])
    assert (report.added, report.failed, report.files["skipped"]) == (0, 0, 1)
