"""OpenHands V0: a session's events, as a folder, a list or lines."""

import ast
from contextlib import suppress
from typing import Any

from runbook.formats.content import Content, content_of, exit_code
from runbook.formats.events import each_event
from runbook.formats.log import Format, Json
from runbook.formats.prompts import task_in
from runbook.formats.transcript import Transcript

NAME = "openhands-v0"
_NOISE = ("null", "agent_state_changed", "change_agent_state", "recall", "condensation_request")
_SETTINGS = {
    *("blocking", "confirmation_state", "hidden", "impl_source", "include_extra", "is_input"),
    *("is_static", "kernel_init_code", "security_risk", "thought", "translated_ipython_code"),
}


def recognises(record: Any) -> bool:
    match record:
        case {"action": str(), "args": dict()} | {"observation": str(), "extras": dict()}:
            return True
    return False


def feed(event: Json, transcript: Transcript) -> None:
    if (path := transcript.log.path) and path.name == "events":
        transcript.name(path.parent.name)
    transcript.at(event.get("timestamp"))
    if "action" in event:
        _action(event, event.get("args") or {}, transcript)
    elif "observation" in event:
        _observation(event, event.get("extras") or {}, transcript)
    else:
        transcript.log.unknown["event"] += 1


def _action(event: Json, arguments: Json, transcript: Transcript) -> None:
    kind = event["action"]
    if kind == "system":
        transcript.instructed(arguments.get("content") or "")
    elif kind == "message":
        urls = arguments.get("image_urls") or arguments.get("images_urls") or []
        text, images = content_of([arguments.get("content"), {"image_urls": urls}])
        if event.get("source") != "user":
            transcript.say("assistant", Content(text, images))
        else:
            transcript.say("user", Content(text if transcript.head.goal else task_in(text), images))
    elif kind in ("finish", "reject"):
        transcript.describe(task_completed=arguments.get("task_completed"))
        words = arguments.get("final_thought") or arguments.get("thought") or event.get("message")
        transcript.say("assistant", words)
    elif kind == "think":
        transcript.think(arguments.get("thought"))
    elif kind == "condensation":
        transcript.say("system", arguments.get("summary"))
    elif kind not in _NOISE:
        transcript.think(arguments.get("thought"))
        asked = _editor_call(arguments.get("translated_ipython_code")) or {
            key: value for key, value in arguments.items() if key not in _SETTINGS and value != ""
        }
        transcript.call(event.get("id"), kind, asked)


def _editor_call(code: str | None) -> Any:
    """Some versions keep an edit only as the Python that made it."""
    with suppress(ValueError, SyntaxError):
        literal = (code or "").removeprefix("print(file_editor(**").removesuffix("))")
        return ast.literal_eval(literal)
    return None


def _observation(event: Json, extras: Json, transcript: Transcript) -> None:
    kind, text = event["observation"], event.get("content") or ""
    if kind == "agent_state_changed" and extras.get("agent_state") in ("error", "finished"):
        transcript.head.outcome = "failure" if extras["agent_state"] == "error" else None
    if kind in _NOISE or kind == "think":
        return
    if kind == "error" and not transcript.open_calls():
        transcript.say("system", text)
        return
    code = exit_code((extras.get("metadata") or extras).get("exit_code"))
    failed = (
        kind in ("error", "user_rejected")
        or code > 0
        or extras.get("error") is True
        or (kind != "run" and text.startswith("ERROR:"))
    )
    screenshot = extras.get("screenshot") or ""
    images = (screenshot,) if screenshot.startswith("data:") else ()
    transcript.result(event.get("cause"), Content(text, images), failed, kind)


FORMAT = Format(NAME, recognises, each_event(NAME, feed))
