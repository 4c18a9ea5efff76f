"""Codex's tool calls: outputs under their headers, and the commands that its JavaScript runs."""

import re
from contextlib import suppress
from typing import Any

from runbook.formats import messages
from runbook.formats.content import Content, content_of, exit_code
from runbook.formats.log import Json
from runbook.formats.records import loads
from runbook.formats.tool_calls import Asked, changed_lines
from runbook.formats.transcript import Transcript, token

_HEADER = re.compile(
    r"(?:(?:(?:Chunk ID|Wall time|Exit code|Process|Original token|Total output|Script)\b.*\n)+"
    r"Output:(?:\n|$))+"
)
_FAILED = re.compile(r"^(?:(?:Exit code:|Process exited with code) -?[1-9]|Script failed)", re.M)
_RUNNING = re.compile(r"^(?:Process|Script) running .*\n", re.MULTILINE)
_REFUSED = re.compile(
    r"(?:\w+ (?:verification )?failed|failed (?:to|in)|aborted|unsupported call)\b"
)
# JavaScript that calls other tools, and the tool that waits for it.
_SCRIPTS = ("exec", "wait")
_ENDS = {
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
    "mcp_tool_call_end": "McpToolCall",
}


def add_item(item: Json, transcript: Transcript) -> bool:
    """False for an item of an unknown type."""
    kind, id = item.get("type"), item.get("call_id")
    if kind in ("function_call_output", "custom_tool_call_output"):
        output, failed = _output(item.get("output"))
        script = next((c for c in transcript.open_calls() if c.id == id and c.repeats), None)
        if script and not (failed or output.images):
            transcript.drop(script)
        else:
            transcript.result(id, output, failed)
    elif kind == "image_generation_call":
        image = [{"type": "image", "data": item["result"]}] if item.get("result") else []
        transcript.step("image_generation", item.get("revised_prompt"), image)
    else:
        if id:
            transcript.notes["calls"] = [*transcript.notes.get("calls", ())[-63:], token(str(id))]
        return messages.add_item(item, transcript)
    return True


def add_event(event: Json, transcript: Transcript) -> bool:
    """False for an event that reports no call's end."""
    item = event.get("item") or event
    kind, id = (
        _ENDS.get(item.get("type", ""), item.get("type")),
        item.get("call_id", item.get("id")),
    )
    if not (ended := _ended(kind, item)):
        return False
    if item.get("source") == "user_shell":  # a message holds it too, in every version
        return True
    name, arguments, output, failed = ended
    failed = failed or item.get("status") in ("failed", "declined")
    waiting = transcript.open_calls()
    if call := next((call for call in waiting if call.id == id), None):
        call.output, call.failed = content_of(output), failed
    elif token(str(id)) not in transcript.notes.get("calls", ()):
        for script in waiting:
            script.repeats = script.name in _SCRIPTS
        transcript.step(name, arguments, output, failed)
    return True


def _ended(kind: str | None, item: Json) -> tuple[str, Any, Any, bool] | None:
    streams = [item.get("stdout"), item.get("stderr")]
    if kind == "CommandExecution":
        output = item.get("aggregated_output") or streams
        return (
            "exec_command",
            {"command": item.get("command")},
            output,
            exit_code(item.get("exit_code")) != 0,
        )
    if kind == "FileChange":
        return (
            "apply_patch",
            _changes(item.get("changes") or {}),
            streams,
            item.get("success") is False,
        )
    if kind == "McpToolCall":
        call, result = item.get("invocation") or item, item.get("result") or {}
        error = result.get("Err") or item.get("error")
        result = result.get("Ok") or result
        name, failed = f"{call.get('server')}.{call.get('tool')}", error or result.get("isError")
        return name, call.get("arguments"), result.get("content") or error, bool(failed)
    if kind == "Extension" and item.get("action"):
        return "web_search", item["action"], item.get("results"), False
    return None


def _changes(changes: Json) -> Asked:
    lines = []
    for path, change in changes.items():
        whole = change.get("content") or ""
        sides = (whole, "") if change.get("type") == "delete" else ("", whole)
        lines += [path, *changed_lines(*sides), *(change.get("unified_diff") or "").splitlines()]
    return Asked("\n".join(lines), "edit", tuple(changes))


def _output(value: Any) -> tuple[Content, bool]:
    match value:
        case {"content": content, "success": success}:
            return _output(content)[0], success is False
    text, images = content_of(value)
    with suppress(ValueError):
        match loads(text) if text.startswith('{"output"') else None:
            case {"output": str(output), "metadata": dict(facts)}:
                return Content(output), exit_code(facts.get("exit_code")) != 0
    if header := _HEADER.match(text):
        running = "".join(_RUNNING.findall(header[0]))
        return Content(running + text[header.end() :], images), bool(_FAILED.search(header[0]))
    return Content(text, images), bool(_REFUSED.match(text))
