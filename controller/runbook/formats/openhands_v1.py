"""OpenHands V1: a conversation's folder of events, or those events as lines or a list."""

import re
from contextlib import suppress
from typing import Any

from runbook.formats.content import Content, content_of, exit_code
from runbook.formats.events import each_event
from runbook.formats.log import Format, Json
from runbook.formats.prompts import task_in
from runbook.formats.records import loads
from runbook.formats.transcript import Transcript

NAME = "openhands-v1"
_NOISE = {
    *("CondensationRequest", "CondensationSummaryEvent", "ConversationStateUpdateEvent"),
    *("HookExecutionEvent", "LLMCompletionLogEvent", "PauseEvent", "TokenEvent"),
    "SystemPromptUpdateEvent",
}
_SETTINGS = ("kind", "security_risk", "summary")
_THINK = re.compile(r"</?think>")


def recognises(record: Any) -> bool:
    match record:
        case {"kind": str(kind), "id": _, "source": _}:
            return kind.endswith("Event")
    return False


def feed(event: Json, transcript: Transcript) -> None:
    if not transcript.named:
        _introduce(event, transcript)
    transcript.at(event.get("timestamp"))
    id, tool = event.get("tool_call_id"), event.get("tool_name")
    match event:
        case {"kind": "SystemPromptEvent"}:
            transcript.instructed(content_of(event.get("system_prompt")).text)
        case {"kind": "MessageEvent", "llm_message": message}:
            text, images = content_of(message.get("content"))
            role = {"user": "user", "agent": "assistant"}.get(event["source"], "system")
            transcript.think(message.get("reasoning_content"))
            transcript.say(role, Content(text if transcript.head.goal else task_in(text), images))
        case {"kind": "ActionEvent"}:
            _action(event, transcript)
        case {"kind": "ObservationEvent", "observation": seen}:
            if tool not in ("finish", "think"):
                failed = (
                    seen.get("is_error")
                    or seen.get("error")
                    or exit_code(seen.get("exit_code")) > 0
                )
                output = seen.get("content") or seen.get("output")
                transcript.result(id, output, bool(failed), tool)
        case {"kind": "AgentErrorEvent" | "UserRejectObservation"}:
            transcript.result(id, event.get("error") or event.get("rejection_reason"), True, tool)
        case {"kind": "ConversationErrorEvent"}:
            transcript.say("system", [event.get("code"), event.get("detail")])
        case {"kind": "Condensation"}:
            transcript.say("system", event.get("summary"))
        case {"key": "execution_status", "value": status}:
            _judge(status, transcript)
        case _ if event.get("kind") not in _NOISE:
            transcript.log.unknown[str(event.get("kind"))] += 1


def _introduce(event: Json, transcript: Transcript) -> None:
    """Of the conversation's settings, which hold keys, only these few are read."""
    path = transcript.log.path
    if path and path.name == "events":
        file = path.with_name("base_state.json")
        transcript.log.looked_for.append(str(file))
        with suppress(OSError, ValueError, AttributeError):
            state = loads(file.read_bytes())
            transcript.name(state.get("id"))
            _judge(state.get("execution_status"), transcript)
            transcript.describe(folder=(state.get("workspace") or {}).get("working_dir"))
    first = event.get("id")
    # An export has no id, but that of its first event is as good, if it is a UUID.
    transcript.name(f"{NAME}-{first}" if len(str(first)) >= 32 else None)


def _judge(status: Any, transcript: Transcript) -> None:
    transcript.head.outcome = "failure" if status in ("error", "stuck") else None


def _action(event: Json, transcript: Transcript) -> None:
    action, tool = event.get("action") or {}, event.get("tool_name")
    reasoning = (event.get("reasoning_content") or "").strip()
    transcript.think(reasoning)
    thought = _THINK.sub("", content_of(event.get("thought")).text).strip()
    transcript.think(thought.removeprefix(reasoning))
    if tool == "finish":
        transcript.say("assistant", action.get("message"))
    elif tool == "think":
        transcript.think(action.get("thought"))
    else:
        arguments = {key: value for key, value in action.items() if key not in _SETTINGS}
        raw = (event.get("tool_call") or {}).get("arguments")
        transcript.call(event.get("tool_call_id"), tool, arguments or raw)


FORMAT = Format(NAME, recognises, each_event(NAME, feed))
