"""Claude Code's session logs, and those of its sub-agents."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from runbook.formats.content import Content, content_of, parts_of
from runbook.formats.events import each_event
from runbook.formats.log import Format, Json
from runbook.formats.messages import add_blocks
from runbook.formats.records import loads
from runbook.formats.transcript import Transcript

NAME = "claude-code"
_BOOKKEEPING = {
    *("agent-name", "ai-title", "atis-latch", "bridge-session", "custom-title", "frame-link"),
    *("file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link", "progress"),
    *("queue-operation", "relocated", "result", "started", "summary", "worktree-state"),
}
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Sub-agents that the program starts for itself, often with a copy of the whole session.
_CHORES = ("acompact-", "aprompt_suggestion-")
# The search for a closing tag stops at the next opening one, so unclosed tags take linear time.
_INJECTED = re.compile(
    r"^\s{0,40}<(system-reminder|ide_opened_file|ide_selection|local-command-\w+|[a-z-]+-hook)>"
    r"(?:(?!^\s{0,40}<\1>).)*?</\1>",
    re.MULTILINE | re.DOTALL,
)
_COMMAND = re.compile(r"<command-(name|args)>((?:(?!<command-\1>).)*?)</command-\1>", re.DOTALL)
_TYPED = re.compile(r"<bash-(input|stdout|stderr)>((?:(?!<bash-\1>).)*?)</bash-\1>", re.DOTALL)
_NOT_THE_USERS = (
    *("[Request interrupted", "<task-notification>", "This session is being continued"),
    "Caveat: The messages below were generated",
)
# Commands that steer the program and ask nothing of the model.
_STEERING = {
    *("/add-dir", "/branch", "/clear", "/color", "/compact", "/config", "/copy", "/effort"),
    *("/export", "/fast", "/feedback", "/mcp", "/model", "/output-style", "/permissions"),
    *("/plugin", "/plugins", "/rename", "/resume", "/sandbox", "/theme"),
}
_SAVED_OUTPUT = re.compile(r"<persisted-output>\s.*?tool-results[/\\](\w[\w.-]*)")
_LARGEST_SAVED_OUTPUT = 64 << 20


def recognises(record: Any) -> bool:
    match record:
        case {"type": "user" | "assistant", "message": {"content": _}}:
            return True
        case {"type": "summary", "leafUuid": _} | {"type": "file-history-snapshot"}:
            return True
        case {"type": str(kind), "sessionId": _}:
            return kind in _BOOKKEEPING or "parentUuid" in record
    return False


def _feed(record: Json, main: Transcript) -> None:
    kind = record.get("type")
    if kind not in ("user", "assistant", "attachment", "system"):
        if kind not in _BOOKKEEPING:
            main.log.unknown[str(kind)] += 1
        main.describe(title=record.get("customTitle"), pull_request=record.get("prUrl"))
        return
    # Compacting, resuming and branching can write earlier records to the file again.
    if _UUID.fullmatch(id := str(record.get("uuid"))) and main.repeats(id):
        return
    transcript = _owner(record, main)
    if _is_chore(record, transcript):
        transcript.pass_over("a sub-agent that Claude Code ran for its own upkeep")
    transcript.at(record.get("timestamp"))
    transcript.describe(folder=record.get("cwd"), branch=record.get("gitBranch"))
    match record:
        case {"type": "assistant", "message": message}:
            _assistant(message, transcript)
        case {"type": "user", "message": {"content": content}}:
            _user(record, content, transcript)
        case {"attachment": {"type": "queued_command", "prompt": prompt}}:
            # Typed while calls were running, so it does not end them.
            _request(content_of(prompt), transcript, interrupts=False)


def _owner(record: Json, main: Transcript) -> Transcript:
    """A sub-agent has a file of its own, or records among its parent's."""
    if "side" not in main.notes and record["type"] in ("user", "assistant"):
        _name(record, main)
    # The stream that `claude -p` prints tells a sub-agent by the call that started it.
    agent = record.get("agentId") or record.get("parent_tool_use_id")
    is_side = record.get("isSidechain") or record.get("parent_tool_use_id")
    if not is_side or main.notes.get("side", True):
        return main
    link = agent or record.get("parentUuid")
    others = [other for other in main.others.values() if link in other.notes]
    if not others:
        key = str(agent or record.get("uuid"))
        others = [main.others.setdefault(key, Transcript(NAME, main.log))]
        others[0].name(f"{main.head.id}/agent-{key}", main.head.id)
    others[0].notes |= dict.fromkeys(filter(None, [record.get("uuid"), agent]))
    return others[0]


def _name(record: Json, main: Transcript) -> None:
    """By the file's first message, which even in a session's file may be a sub-agent's."""
    session, path = record.get("sessionId") or record.get("session_id"), main.log.path
    stem = path.name.partition(".")[0] if path else ""
    is_session_file = _UUID.fullmatch(stem)
    agent = not is_session_file and record.get("isSidechain") and record.get("agentId")
    main.notes["side"] = bool(agent)
    if agent:
        main.name(f"{session}/agent-{agent}", session)
        if path:
            with suppress(OSError, ValueError, AttributeError):
                meta = loads(path.with_name(f"{stem}.meta.json").read_bytes())
                main.describe(title=meta.get("description"), agent=meta.get("agentType"))
    else:
        # A resumed session opens with the records of the one before it, under that one's id.
        main.name(stem if is_session_file else session)


def _is_chore(record: Json, transcript: Transcript) -> bool:
    match record:
        case {"isSidechain": True, "agentId": str(agent)} if agent.startswith(_CHORES):
            return True
        case {"isSidechain": True, "type": "user", "message": {"content": content}}:
            return not transcript.head.goal and content_of(content).text == "Warmup"
    return False


def _assistant(message: Json, transcript: Transcript) -> None:
    is_made_up = message.get("model") == "<synthetic>"
    if not is_made_up:
        transcript.describe(model=message.get("model"))
    add_blocks("system" if is_made_up else "assistant", message.get("content"), transcript)


def _user(record: Json, content: Any, transcript: Transcript) -> None:
    for block in content if isinstance(content, list) else ():
        match block:
            case {"type": "tool_result"}:
                text, images = content_of(block.get("content"))
                output = Content(_output(text, transcript), images)
                transcript.result(block.get("tool_use_id"), output, bool(block.get("is_error")))
    if record.get("isCompactSummary"):
        transcript.say("system", content)
    elif not record.get("isMeta"):
        parts = list(parts_of(content))
        text = "\n".join(_INJECTED.sub("", part.text) for part in parts).strip()
        _request(Content(text, tuple(i for part in parts for i in part.images)), transcript)


def _request(content: Content, transcript: Transcript, *, interrupts: bool = True) -> None:
    text = content.text
    if text.startswith("<command-"):
        command = dict(_COMMAND.findall(text))
        name, arguments = command.get("name", ""), command.get("args", "").strip()
        # A skill's command opens with its message, and one of the program's with its name.
        if name not in _STEERING and (arguments or text.startswith("<command-message>")):
            transcript.say("user", f"{name} {arguments}")
    elif text.startswith("<bash-"):
        typed = dict(_TYPED.findall(text))
        if "input" in typed:
            transcript.call("typed", "Bash", typed.pop("input"))
        if typed:
            transcript.result("typed", "\n".join(filter(None, typed.values())))
    elif text.startswith(_NOT_THE_USERS):
        transcript.say("system", content)
    else:
        transcript.say("user", content, interrupts=interrupts)


def bare_output(text: str) -> str:
    """Without the reminders that are added to it, or an error's tags."""
    while text.rstrip().endswith("</system-reminder>"):
        before, found, _ = text.rpartition("\n<system-reminder>")
        if not found:
            break
        text = before.removesuffix("\n")
    if text.startswith("<tool_use_error>"):
        return text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    return text


def _output(text: str, transcript: Transcript) -> str:
    """A tool's output, whole."""
    if (saved := _SAVED_OUTPUT.match(text)) and (path := transcript.log.path):
        session = path.parent.parent if path.parent.name == "subagents" else _folder_of(path)
        file = session / "tool-results" / saved[1]
        if file.is_file() and file.stat().st_size <= _LARGEST_SAVED_OUTPUT:
            return file.read_text(encoding="utf-8", errors="replace")
    return bare_output(text)


def _folder_of(log: Path) -> Path:
    return log.with_name(log.name.split(".")[0] or log.name)


FORMAT = Format(NAME, recognises, each_event(NAME, _feed))
