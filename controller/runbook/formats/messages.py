"""One chat message or Responses item, as several formats hold them."""

import re
from typing import Any

from runbook.formats.content import content_of
from runbook.formats.transcript import Transcript

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# Chat has no flag for a failed call, but tools commonly open with such a word.
_FAILED = re.compile(
    r"\s*(?:(?:error|exception|fatal)\s*[:!]|Traceback \(most recent call last\)"
    r"""|\{\s*"error"\s*:\s*(?:"[^"]|\{|true))""",
    re.IGNORECASE,
)


def is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and role_of(value.get("role")) in _ROLES
        and not value.keys().isdisjoint(("content", "tool_calls", "function_call"))
    )


def role_of(spelling: Any) -> str:
    role = str(spelling or "").strip().lower()
    return {"human": "user", "ai": "assistant", "model": "assistant"}.get(role, role)


def looks_failed(output: str) -> bool:
    return bool(_FAILED.match(output))


def add_message(message: dict[str, Any], transcript: Transcript) -> None:
    role, content = role_of(message.get("role")), message.get("content")
    transcript.at(message.get("timestamp") or message.get("created_at"))
    if role in ("system", "developer"):
        transcript.instructed(content_of(content).text)
    elif role in ("tool", "function"):
        output = content_of(content)
        id = message.get("tool_call_id")
        transcript.result(id, output, looks_failed(output.text), message.get("name"))
    elif role in ("user", "assistant"):
        transcript.think(reasoning_of(message))
        add_blocks(role, content or message.get("refusal"), transcript)
        add_calls(message, transcript)
    elif not add_item(message, transcript):
        transcript.log.unknown[f"role {role}" if role else str(message.get("type"))] += 1


def reasoning_of(message: dict[str, Any]) -> str:
    return content_of(message.get("reasoning_content") or message.get("reasoning")).text


def add_calls(message: dict[str, Any], transcript: Transcript) -> None:
    for call in message.get("tool_calls") or filter(None, [message.get("function_call")]):
        function = call.get("function") or call.get("custom") or call
        arguments = function.get("arguments", function.get("input"))
        transcript.call(call.get("id"), function.get("name"), arguments)


def add_item(item: dict[str, Any], transcript: Transcript) -> bool:
    """The items of the Responses API that are no messages. False for any other."""
    id = item.get("call_id")
    match item.get("type"):
        case "reasoning":
            transcript.think(content_of(item.get("content") or item.get("summary")).text)
        case "function_call" | "custom_tool_call":
            transcript.call(id, item.get("name"), item.get("arguments", item.get("input")))
        case "function_call_output" | "custom_tool_call_output":
            output = content_of(item.get("output"))
            transcript.result(id, output, looks_failed(output.text))
        case "local_shell_call":
            transcript.call(id or item.get("id"), "local_shell", item.get("action"))
        case "web_search_call":
            action = {
                key: value for key, value in (item.get("action") or {}).items() if key != "type"
            }
            transcript.step("web_search", action, "")
        case _:
            return False
    return True


def add_blocks(role: str, content: Any, transcript: Transcript) -> None:
    """A message's content. Anthropic's API puts reasoning, calls and results among its blocks."""
    said: list[Any] = []
    for block in content if isinstance(content, list) else [content]:
        match block:
            case {"type": "thinking"}:
                transcript.think(block.get("thinking"))
            case {"type": "tool_use" | "server_tool_use"}:
                transcript.say(role, said)
                said = []
                transcript.call(block.get("id"), block.get("name"), block.get("input"))
            case {"tool_use_id": id}:
                transcript.result(id, block.get("content"), bool(block.get("is_error")))
            case _:
                said.append(block)
    transcript.say(role, said)
