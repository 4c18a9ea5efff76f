"""Messages as states. A coding log's come with `[tool_use Name]`, `[tool_result]`, `[thinking]`."""

import re
from collections.abc import Iterator

from runbook.formats.claude_code import bare_output
from runbook.formats.content import time_of
from runbook.formats.messages import looks_failed
from runbook.formats.tool_calls import Asked, tool_state
from runbook.serve.aml import media
from runbook.serve.aml.contract import Content, Message
from runbook.trajectory import State, well_formed

LONGEST_ROLE = 60

_CALL = r"\[tool_use[ :]+(?P<tool>[^\]\n]{1,200})\]"
_RESULT = r"\[tool_result(?P<remark>[ :][^\]\n]{0,200})?\]"
_THINKING = r"\[thinking\]"
_MARKER = re.compile(rf"(?:{_CALL}|{_RESULT}|{_THINKING}):?[ ]?\n?")
_NEXT_RESULT = re.compile(r"\n(?=\[tool_result[\] :])")
_NEXT_MARKER = re.compile(r"\n(?=\[(?:tool_use[ :]|tool_result[\] :]|thinking\]))")
_FAILED = re.compile(r"\s*(?:<tool_use_error>|Exit code [1-9])")
_FAILED_REMARK = re.compile(r"\b(?:is_)?error\b(?! *[=:] *false)", re.IGNORECASE)


def states_of(message: Message) -> Iterator[State]:
    """A call and its result are still two states: the first has a `tool`, the second none."""
    role = well_formed(message.role or "").strip()[:LONGEST_ROLE] or "user"
    time = time_of(message.timestamp)
    for content in media.captioned(message.content):
        for state in _states(role, content):
            state.time = time
            if state.kind != "message" or state.observation or state.images:
                yield state


def _states(role: str, content: Content | None) -> list[State]:
    text = well_formed(media.text_of(content)).strip()
    states = [_state(role, block) for block in _blocks(role, text)]
    states[-1].images = media.images_of(content)
    return states


def _blocks(role: str, text: str) -> list[str]:
    """An output or a user's words may quote the markers, and are not cut at them."""
    if text.startswith("[tool_result"):
        return _NEXT_RESULT.split(text)
    return _NEXT_MARKER.split(text) if role == "assistant" else [text]


def _state(role: str, block: str) -> State:
    marker = _MARKER.match(block)
    rest = block[marker.end() :] if marker else block
    if marker and marker["tool"]:
        return _call(marker["tool"].strip() or "tool", rest.strip())
    if role == "tool" or (marker and block.startswith("[tool_result")):
        is_flagged = marker and _FAILED_REMARK.search(marker["remark"] or "")
        output = bare_output(rest)
        has_failed = bool(is_flagged or _FAILED.match(rest) or looks_failed(output))
        return tool_state(None, "", output, has_failed)
    if marker and role == "assistant":
        return State(kind="message", role="thinking", observation=rest.strip())
    return State(kind="message", role=role, observation=block.strip())


def _call(tool: str, arguments: str) -> State:
    try:
        return tool_state(tool, arguments)
    except RecursionError:
        return tool_state(tool, Asked(arguments))
