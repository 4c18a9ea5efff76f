"""Codex's rollouts. Response items are the record; events add only what those lack."""

import re
from typing import Any

from runbook.formats import codex_calls, codex_messages, projects
from runbook.formats.content import content_of
from runbook.formats.events import each_event
from runbook.formats.log import Format, Json
from runbook.formats.transcript import Transcript

NAME = "codex"
_ENVELOPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_BOOKKEEPING = {
    *("ghost_snapshot", "inter_agent_communication_metadata", "token_usage_record", "world_state"),
    *("compaction", "compaction_summary", "context_compaction"),
    *("tool_search_call", "tool_search_output"),
}
_QUIET_EVENTS = re.compile(
    r"(?:agent_reasoning|collab|context|dynamic_tool|guardian|image_generation|item|sub_agent|task"
    r"|thread|token|turn|undo|view_image|web_search|\w+_review_mode|\w+_begin|\w+_delta)\w*"
)
_TIME_ORDERED = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")


def recognises(record: Any) -> bool:
    match record:
        case {"type": kind, "payload": dict()}:
            return kind in _ENVELOPES
        case {"id": _, "timestamp": _, "instructions": _} | {"record_type": "state"}:
            return True
        case {"id": str(), "timestamp": str(), **rest}:
            return rest.keys() <= {"git"}
    return False


def _feed(record: Json, transcript: Transcript) -> None:
    kind, payload = record.get("type"), record.get("payload")
    if payload is None and "record_type" not in record:
        # The oldest files have a header and bare items, with no envelope.
        kind, payload = "response_item" if kind else "session_meta", record
    if payload is None or kind in _BOOKKEEPING:
        return
    if kind != "session_meta" and _is_inherited(record, payload, transcript.notes):
        return
    if kind == "session_meta" and transcript.notes.get("begun"):
        return
    transcript.at(record.get("timestamp"))
    if kind == "session_meta":
        _begin(payload, transcript)
    elif kind == "turn_context":
        transcript.describe(folder=payload.get("cwd"), model=payload.get("model"))
    elif kind == "response_item":
        _item(payload, transcript)
    elif kind == "event_msg":
        _event(payload, transcript)
    elif kind == "compacted":
        transcript.say("system", payload.get("message"))
    else:
        transcript.log.unknown[str(kind)] += 1


def _begin(meta: Json, transcript: Transcript) -> None:
    """A sub-agent's file goes on with its parent's meta and history, so only the first counts."""
    transcript.instructed(
        content_of([meta.get("base_instructions"), meta.get("instructions")]).text
    )
    parent = meta.get("parent_thread_id")
    match meta.get("source"):
        case {"subagent": {"thread_spawn": {"parent_thread_id": spawner}}}:
            parent = parent or spawner
        case {"subagent": {"other": "guardian"}}:
            transcript.pass_over("Codex's own review of a request for approval")
    transcript.name(meta.get("id"), parent or meta.get("forked_from_id"))
    git = meta.get("git") or {}
    transcript.describe(folder=meta.get("cwd"), branch=git.get("branch"))
    transcript.head.project = projects.of_remote(git.get("repository_url") or "")
    transcript.notes["begun"] = True
    if isinstance(first := meta.get("subagent_history_start_ordinal"), int):
        transcript.notes["first"] = first
    elif parent and (born := _TIME_ORDERED.match(str(meta.get("id")))):
        transcript.notes["born"] = born[0]


def _is_inherited(record: Json, payload: Json, notes: Json) -> bool:
    """Copied records get new times, but a turn's id still tells when it began."""
    if "born" in notes and payload.get("type") == "task_started":
        began = _TIME_ORDERED.match(str(payload.get("turn_id")))
        notes["inherited"] = bool(began and began[0] < notes["born"])
    first = notes.get("first", 0)
    return bool(notes.get("inherited") or record.get("ordinal", first) < first)


def _item(item: Json, transcript: Transcript) -> None:
    match item:
        case {"role": "developer" | "system", "content": content}:
            transcript.instructed(content_of(content).text)
        case {"role": "user" | "assistant" as role, "content": content}:
            codex_messages.add(role, content, "item", transcript)
        case {"type": "agent_message", "content": content}:
            # From another agent. The first one is a sub-agent's task.
            transcript.say("system" if transcript.head.goal else "user", content)
        case {"type": kind} if kind in _BOOKKEEPING:
            pass
        case _ if not codex_calls.add_item(item, transcript):
            transcript.log.unknown[f"response_item/{item.get('type')}"] += 1


def _event(event: Json, transcript: Transcript) -> None:
    match event:
        case {"type": "user_message"}:
            images = {"image_urls": event.get("images") or []}
            codex_messages.add("user", [event.get("message"), images], "event", transcript)
        case {"type": "agent_message"}:
            codex_messages.add("assistant", event.get("message"), "event", transcript)
        case {"type": "error"}:
            transcript.say("system", event.get("message"))
        case {"type": "turn_aborted"}:
            transcript.close()
            transcript.say("system", f"[Turn aborted: {event.get('reason')}]")
        case {"type": "thread_rolled_back"}:
            transcript.say("system", f"[Turns taken back by the user: {event.get('num_turns')}]")
        case {"type": "thread_goal_updated", "goal": {"objective": str(objective)}}:
            codex_messages.set_goal(objective, transcript)
        case {"type": "thread_name_updated"}:
            transcript.describe(title=event.get("thread_name"))
        case _ if codex_calls.add_event(event, transcript):
            pass
        case _ if not _QUIET_EVENTS.fullmatch(str(event.get("type"))):
            transcript.log.unknown[f"event_msg/{event.get('type')}"] += 1


FORMAT = Format(NAME, recognises, each_event(NAME, _feed))
