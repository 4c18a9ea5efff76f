import json

import pytest

from tests.support.logs import codex, codex_log, codex_message, data_uri, read, steps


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
