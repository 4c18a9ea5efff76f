"""What every format of coding log must do, and what is particular to the smaller ones."""

import json

import pytest

from runbook.ingest import ingest
from runbook.recalled import AGENT_MARK, NOTICE, PLACEHOLDER
from tests.support import logs
from tests.support.logs import LOGS, new_scope, png, read, save, steps, stored

each_format = pytest.mark.parametrize("source", LOGS)


def call_in(run):
    return next(state for state in run.states if state.metadata.get("operation") == "run")


@each_format
def test_the_goal_and_the_command(tmp_path, source):
    make, name = LOGS[source]
    run = read(tmp_path, make('pytest -k "cart"\necho done', "1 failed"), name)
    assert (run.source, run.goal) == (source, "Fix the café's cart")
    assert steps(run)[0] == ("user", run.goal, False)
    call = call_in(run)
    assert (call.action, call.observation) == ('pytest -k "cart"\necho done', "1 failed")
    assert call.error == (source not in ("openai-chat", "swe-agent", "atif"))


@each_format
def test_secrets_are_masked_in_arguments_and_outputs(tmp_path, source):
    make, name = LOGS[source]
    secret = "q7Zk29xLw04MvB81"
    log = make(f'curl -H "Authorization: Bearer {secret}" localhost', f"DB_PASSWORD={secret}")
    run = read(tmp_path, log, name)
    assert "curl" in call_in(run).action
    assert secret not in run.model_dump_json()


@each_format
def test_recalled_evidence_is_left_out(tmp_path, source):
    make, name = LOGS[source]
    run = read(tmp_path, make("runbook query cart", f"{NOTICE}\nOld evidence"), name)
    assert call_in(run).observation == PLACEHOLDER


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("log.jsonl", logs.codex_log(instructions=f"Find evidence. {AGENT_MARK}")),
        ("log.jsonl", [logs.codex_message("user", f"# AGENTS.md instructions\n{AGENT_MARK}")]),
        ("log.jsonl", [logs.claude("user", f"{AGENT_MARK}\nFind evidence.")]),
        ("log.json", [{"role": "system", "content": AGENT_MARK}, *logs.chat_log()]),
    ],
)
def test_our_own_runs_are_skipped(tmp_path, name, log):
    scope = new_scope(tmp_path)
    report = ingest(scope, [save(tmp_path / name, log)])
    assert (report.skipped, report.failed, scope.entries()) == (1, 0, [])
    assert report.left_out[0][1:] == ("skipped", "a run of runbook's own agent")


def test_chat_matches_a_result_with_the_latest_open_call(tmp_path):
    log = logs.chat_log("ls", "a.txt") + logs.chat_log("cat b", "Error: no b")[2:]
    calls = [step for step in steps(read(tmp_path, log)) if step[0] not in ("user", "assistant")]
    assert calls == [("ls", "a.txt", False), ("cat b", "Error: no b", True)]


def test_other_spellings_of_roles(tmp_path):
    log = [{"role": "Human", "content": "Hi"}, {"role": "Assistant", "content": "Hello"}]
    assert steps(read(tmp_path, log)) == [("user", "Hi", False), ("assistant", "Hello", False)]


@pytest.mark.parametrize("source", ["mini-swe-agent", "atif"])
def test_roles_in_capitals(tmp_path, source):
    text = json.dumps(LOGS[source][0]()).replace('"user"', '"User"')
    run = read(tmp_path, text.encode(), "log.json")
    assert (run.goal, call_in(run).observation) == ("Fix the café's cart", "1 failed")


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [
        ({"reward": "1.0"}, "success"),
        ({"reward": "0"}, "failure"),
        ({"reward": True}, "success"),
        ({"reward": "n/a"}, None),
        ({"resolved": 1}, "success"),
        ({"success": "False"}, "failure"),
        ({"resolved": None, "reward": 0}, "failure"),
    ],
)
def test_verdicts_as_tables_save_them(tmp_path, verdict, outcome):
    assert read(tmp_path, [{"messages": logs.chat_log()} | verdict]).outcome == outcome


@pytest.mark.parametrize("code", ["0", "2"])
def test_exit_codes_as_text(tmp_path, code):
    ended = {"type": "exec_command_end", "call_id": "x", "command": "make", "exit_code": code}
    v1 = logs.openhands_v1_log()
    v1[-1]["observation"]["exit_code"] = code
    for name, log in {"a.jsonl": [logs.codex("event_msg", ended)], "b.jsonl": v1}.items():
        assert call_in(read(tmp_path, log, name)).error == (code == "2")


def test_chat_wrappers_and_lists_of_runs(tmp_path):
    runs = [{"id": "good", "reward": 1.0, "traj": logs.chat_log()}, logs.chat_log("ls"), {"x": 1}]
    scope = new_scope(tmp_path)
    report = ingest(scope, [save(tmp_path / "runs.jsonl", runs)])
    assert report.problems == [f"{tmp_path}/runs.jsonl:3: the record holds no list of messages"]
    assert [run.outcome for run in stored(scope).values()] == ["success", None]
    assert "good" in stored(scope)


@pytest.mark.parametrize(
    ("status", "outcome"), [("Submitted", None), ("LimitsExceeded", "failure")]
)
def test_submitted_does_not_mean_solved(tmp_path, status, outcome):
    run = read(tmp_path, logs.mini_log() | {"info": {"exit_status": status}}, "log.json")
    assert (run.outcome, run.metadata["exit_status"]) == (outcome, status)


def test_swe_agent_with_only_a_history(tmp_path):
    log = {"history": [each | {"agent": "main"} for each in logs.swe_agent_log()["history"]]}
    run = read(tmp_path, log, "acme__shop-7.traj")
    assert (run.id, run.project) == ("acme__shop-7", "acme/shop")
    assert steps(run) == [("user", "Fix the café's cart", False), ("pytest -q", "1 failed", False)]


def test_openhands_events_in_numeric_order_and_a_result_before_its_call(tmp_path):
    request, noise, call, result = logs.openhands_v0_log()
    for number, event in {2: request, 9: noise, 10: result, 11: call}.items():
        save(tmp_path / f"in/session/events/{number}.json", event)
    save(tmp_path / "in/session/events/12.json", b'{"id": 12, "sour')
    scope = new_scope(tmp_path)
    report = ingest(scope, [tmp_path / "in"])
    assert (report.files["stored"], report.failed) == (5, 0)
    assert steps(scope.get("session"))[1:] == [("pytest -q", "1 failed", True)]


def test_an_openhands_conversation_and_its_settings(tmp_path):
    for number, event in enumerate(logs.openhands_v1_log()):
        save(tmp_path / f"in/events/event-{number:05}-abc.json", event)
    scope = new_scope(tmp_path)
    for status, outcome in (("running", None), ("stuck", "failure")):
        state = {"id": "talk", "execution_status": status, "agent": {"model": "private-setting"}}
        save(tmp_path / "in/base_state.json", state)
        ingest(scope, [tmp_path / "in"])
        assert scope.get("talk").outcome == outcome
    assert "private-setting" not in scope.get("talk").model_dump_json()


@pytest.mark.parametrize("make", [logs.openhands_v0_log, logs.openhands_v1_log])
def test_openhands_resolver_output(tmp_path, make):
    issue = {"owner": "acme", "repo": "shop", "number": 7}
    run = read(tmp_path, [{"issue": issue, "history": make(), "success": True}])
    assert (run.project, run.outcome, len(run.states)) == ("acme/shop", "success", 2)


def test_atif_with_a_local_image_and_one_screen_for_two_commands(tmp_path):
    log = logs.atif_log()
    save(tmp_path / "logs/images/a.png", png())
    log["steps"][0]["message"] = ["Look", {"type": "image", "source": {"path": "images/a.png"}}]
    first = {
        "tool_call_id": "z",
        "function_name": "bash_command",
        "arguments": {"keystrokes": "cd\n"},
    }
    log["steps"][1]["tool_calls"].insert(0, first)
    run = read(tmp_path, json.dumps(log).encode(), "trajectory.json")
    assert len(run.states[0].images) == 1
    assert steps(run)[1:] == [("cd", "", False), ("pytest -q", "1 failed", False)]
