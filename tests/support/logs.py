"""Small made-up logs of each format, and a scope to read them into."""

import base64
import io
import json

from PIL import Image

from runbook.ingest import ingest
from runbook.store import Scope, Store

SESSION = "11111111-2222-4333-8444-555555555555"


def png(colour="red"):
    buffer = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(buffer, "PNG")
    return buffer.getvalue()


def data_uri(colour="red"):
    return f"data:image/png;base64,{base64.b64encode(png(colour)).decode()}"


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = jsonl(content) if path.suffix == ".jsonl" else json.dumps(content).encode()
    path.write_bytes(content)
    return path


def new_scope(folder, name="default", **options):
    return Scope(Store(folder / "store"), name, **options)


def stored(scope):
    return {entry.trajectory.id: scope.get(entry.trajectory.id) for entry in scope.entries()}


def read(folder, content, name="log.jsonl"):
    """The one trajectory that a log gives."""
    scope = new_scope(folder, name)
    report = ingest(scope, [save(folder / "logs" / name, content)])
    assert report.problems == []
    (trajectory,) = stored(scope).values()
    return trajectory


def steps(trajectory):
    return [(s.role or s.action, s.observation, s.error) for s in trajectory.states]


def web_run(id, screenshot=None, tree="RootWebArea 'Café 東京'"):
    first = {"url": "http://shop.example/", "action": None, "accessibility_tree": tree}
    second = {
        "action": "click('7')",
        "thought": "Done.",
        "accessibility_tree": "RootWebArea 'Cart'",
    }
    states = [first | {"screenshot": screenshot}, second]
    return {"id": id, "domain": "web", "goal": f"Buy {id}", "outcome": "success", "states": states}


def claude(type, content, second=0, **more):
    return {
        "parentUuid": None,
        "type": type,
        "sessionId": SESSION,
        "cwd": "/gone/shop",
        "timestamp": f"2026-01-01T00:00:{second:02}Z",
        "message": {"role": type, "content": content},
    } | more


def claude_call(id, name, arguments, second=0, **more):
    block = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return claude("assistant", [block], second, **more)


def claude_result(id, output, failed=False, second=0, **more):
    block = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
    return claude("user", [block], second, toolUseResult={"stdout": output}, **more)


def claude_log(command="pytest -q", output="1 failed"):
    edit = {"file_path": "cart.py", "old_string": "total = 0", "new_string": "total = 1"}
    return [
        {"type": "file-history-snapshot", "snapshot": {}},
        claude("user", "<local-command-caveat>Caveat</local-command-caveat>", isMeta=True),
        claude("user", "Fix the café's cart", 1),
        claude("assistant", [{"type": "thinking", "thinking": "Tests first."}], 2),
        claude_call("a", "Bash", {"command": command, "description": "Test"}, 3),
        claude_call("b", "Read", {"file_path": "cart.py"}, 4),
        claude_result(
            "b", "total = 0\n<system-reminder>\nBe careful.\n</system-reminder>\n", second=5
        ),
        claude_result("a", output, failed=True, second=6),
        claude_call("c", "Edit", edit, 7),
        claude_result("c", "Updated.", second=8),
        claude("assistant", [{"type": "text", "text": "Fixed."}], 9),
        {"type": "custom-title", "customTitle": "Cart", "sessionId": SESSION},
    ]


def codex(type, payload, second=0, **more):
    return {"timestamp": f"2026-01-01T00:00:{second:02}Z", "type": type, "payload": payload} | more


def codex_message(role, text, second=0, **more):
    item = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return codex("response_item", item, second, **more)


def codex_log(command="pytest -q", output="1 failed", instructions="You are a coder."):
    meta = {"id": "thread", "cwd": "/gone/shop", "base_instructions": {"text": instructions}}
    call = {"name": "exec_command", "call_id": "a", "arguments": json.dumps({"cmd": command})}
    header = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n"
    result = {"call_id": "a", "output": header + output}
    summary = [{"type": "summary_text", "text": "Tests first."}]
    return [
        codex("session_meta", meta | {"git": {"repository_url": "git@github.com:acme/shop.git"}}),
        codex_message("developer", "<permissions instructions>None</permissions instructions>"),
        codex_message("user", "<environment_context><cwd>/gone</cwd></environment_context>"),
        codex_message("user", "Fix the café's cart", 1),
        codex("event_msg", {"type": "user_message", "message": "Fix the café's cart"}, 1),
        codex("response_item", {"type": "reasoning", "summary": summary}, 2),
        codex("response_item", {"type": "function_call"} | call, 3),
        codex("response_item", {"type": "function_call_output"} | result, 4),
        codex("event_msg", {"type": "agent_message", "message": "It fails."}, 5),
        codex_message("assistant", "It fails.", 5),
    ]


def chat_log(command="pytest -q", output="1 failed"):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    return [
        {"role": "system", "content": "You are a coder."},
        {"role": "user", "content": "Fix the café's cart"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "a", "function": function}]},
        {"role": "tool", "tool_call_id": "a", "content": output},
        {"role": "assistant", "content": "It fails."},
    ]


def mini_log(command="pytest -q", output="1 failed"):
    task = (
        "<pr_description>\nFix the café's cart\n</pr_description>\n<instructions>Go</instructions>"
    )
    result = f"<returncode>1</returncode>\n<output>\n{output}</output>"
    messages = [
        {"role": "system", "content": "You are a coder."},
        {"role": "user", "content": task},
        {"role": "assistant", "content": f"THOUGHT: Tests first.\n\n```bash\n{command}\n```"},
        {"role": "user", "content": result},
    ]
    info = {"exit_status": "LimitsExceeded"}
    return {"info": info, "messages": messages, "trajectory_format": "mini-swe-agent-1"}


def swe_agent_log(command="pytest -q", output="1 failed"):
    history = [
        {"role": "user", "content": "Another task", "is_demo": True},
        {"role": "user", "content": "Solve it.\nISSUE:\nFix the café's cart\n\nINSTRUCTIONS:\nGo"},
        {"role": "assistant", "content": "Tests.", "thought": "Tests first.", "action": command},
        {"role": "user", "content": output},
    ]
    step = {"thought": "Tests first.", "action": command, "observation": output}
    return {"environment": "main", "trajectory": [step], "history": history, "info": {}}


def openhands_v0_log(command="pytest -q", output="1 failed"):
    events = [
        {"source": "user", "action": "message", "args": {"content": "Fix the café's cart"}},
        {
            "source": "environment",
            "observation": "agent_state_changed",
            "content": "",
            "extras": {},
        },
        {
            "source": "agent",
            "action": "run",
            "args": {"command": command, "thought": "Tests first."},
        },
        {"source": "agent", "observation": "run", "cause": 2, "content": output},
    ]
    events[3]["extras"] = {"metadata": {"exit_code": 1}}
    return [{"id": n, "timestamp": f"2026-01-01T00:00:0{n}"} | e for n, e in enumerate(events)]


def openhands_v1_log(command="pytest -q", output="1 failed"):
    message = {"role": "user", "content": [{"type": "text", "text": "Fix the café's cart"}]}
    call = {"tool_name": "terminal", "tool_call_id": "a"}
    result = {"content": [{"type": "text", "text": output}], "exit_code": 1}
    events = [
        {"kind": "SystemPromptEvent", "source": "agent", "system_prompt": {"text": "Be a coder."}},
        {"kind": "MessageEvent", "source": "user", "llm_message": message},
        {"kind": "ActionEvent", "source": "agent", "action": {"command": command}} | call,
        {"kind": "ObservationEvent", "source": "environment", "observation": result} | call,
    ]
    return [
        {"id": f"e{n}", "timestamp": f"2026-01-01T00:00:0{n}"} | e for n, e in enumerate(events)
    ]


def atif_log(command="pytest -q", output="1 failed"):
    call = {
        "tool_call_id": "a",
        "function_name": "bash_command",
        "arguments": {"keystrokes": command},
    }
    result = {"results": [{"content": output}]}
    steps = [
        {"step_id": 1, "source": "user", "message": "Fix the café's cart"},
        {
            "step_id": 2,
            "source": "agent",
            "message": "",
            "tool_calls": [call],
            "observation": result,
        },
    ]
    return {"schema_version": "ATIF-v1.6", "session_id": "run", "agent": {}, "steps": steps}


LOGS = {
    "claude-code": (claude_log, "log.jsonl"),
    "codex": (codex_log, "log.jsonl"),
    "openai-chat": (chat_log, "log.json"),
    "mini-swe-agent": (mini_log, "log.json"),
    "swe-agent": (swe_agent_log, "log.traj"),
    "openhands-v0": (openhands_v0_log, "log.json"),
    "openhands-v1": (openhands_v1_log, "log.jsonl"),
    "atif": (atif_log, "log.json"),
}
