"""The real Codex writes a rollout against a scripted endpoint, and we read it."""

import json

from runbook.ingest import ingest
from tests.support.codex import Codex
from tests.support.logs import new_scope, stored
from tests.support.scripted_model import Call, Raw, Say, ScriptedModel

FAILING = 'echo "no such cart" && exit 3'
PATCH = (
    "apply_patch <<'END'\n*** Begin Patch\n*** Add File: cart.py\n+total = 1\n*** End Patch\nEND"
)


def javascript(source):
    item = {"type": "custom_tool_call", "call_id": "script", "name": "exec", "input": source}
    events = [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "reply"}},
    ]
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def rollout(tmp_path, replies, *, code_mode=False):
    with ScriptedModel(lambda request: replies[request.turn]) as model:
        codex = Codex(tmp_path, model, code_mode=code_mode)
        codex.exec("Fix the cart", "--sandbox", "danger-full-access")
    scope = new_scope(tmp_path)
    report = ingest(scope, [codex.sessions])
    assert (report.problems, report.unknown_records) == ([], {})
    (run,) = stored(scope).values()
    assert (run.source, run.goal, run.project) == ("codex", "Fix the cart", str(codex.work))
    return run


def check(run):
    request, failed, edit, answer = run.states
    assert (request.role, answer.role, answer.observation) == ("user", "assistant", "Fixed.")
    assert (failed.action, failed.observation, failed.error) == (FAILING, "no such cart\n", True)
    assert (edit.metadata["operation"], edit.error) == ("edit", False)
    assert edit.action.endswith("cart.py\n+total = 1")


def test_direct_calls(tmp_path):
    calls = [Call("exec_command", {"cmd": command, "login": False}) for command in (FAILING, PATCH)]
    check(rollout(tmp_path, [*calls, Say("Fixed.")]))


def test_calls_made_from_javascript(tmp_path):
    calls = [json.dumps({"cmd": command, "login": False}) for command in (FAILING, PATCH)]
    source = "\n".join(f"text((await tools.exec_command({call})).output);" for call in calls)
    check(rollout(tmp_path, [javascript(source), Say("Fixed.")], code_mode=True))
