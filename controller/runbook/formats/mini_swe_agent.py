"""mini-swe-agent's trajectories: the early bare list, v1 with fenced commands, and v2."""

import re
from typing import Any

from runbook.formats import projects
from runbook.formats.content import Content, content_of, exit_code
from runbook.formats.log import Format, Json, Log, Run, each_record
from runbook.formats.messages import add_calls, add_item, reasoning_of, role_of
from runbook.formats.outcomes import judge
from runbook.formats.prompts import task_in
from runbook.formats.transcript import Transcript

NAME = "mini-swe-agent"
_FENCED = re.compile(
    r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```"
    r"|<mswea_bash_command>((?:(?!<mswea_bash_command>).)*?)</mswea_bash_command>",
    re.DOTALL,
)
_RESULT = re.compile(r"(<exception>.*?</exception>\s*)?<returncode>(-?\d+)</returncode>\s*", re.S)
_TIMED_OUT = re.compile(r"The last command <command>.*</command> timed out", re.DOTALL)


def recognises(record: Any) -> bool:
    match record:
        case {"trajectory_format": str(name)}:
            return name.startswith(NAME)
        case {"info": {"exit_status": _}, "messages": list()}:
            return True
    return False


def wrote(messages: list[Any]) -> bool:
    """A bare list of its messages differs from a chat only in what they say."""
    return any(
        message.get("role") == "user" and _RESULT.match(content_of(message.get("content")).text)
        for message in messages
    ) or any("```mswea_bash_command" in str(message.get("content")) for message in messages[:3])


def runs(record: Json, log: Log) -> list[Run]:
    transcript = Transcript(NAME, log)
    info = record.get("info") or {}
    transcript.name(record.get("instance_id"))
    transcript.head.project = projects.of_instance(transcript.head.id)
    match info:
        case {"config": {"model": {"model_name": model}}}:
            transcript.describe(model=model)
    match info:
        case {"config": {"environment": {"cwd": str(folder)}}}:
            transcript.describe(folder=folder)
    for message in record["messages"]:
        _add(message, transcript)
    judge(transcript, info, record)
    return transcript.run()


def _add(message: Json, transcript: Transcript) -> None:
    role, extra = role_of(message.get("role")), message.get("extra") or {}
    text, images = content_of(message.get("content", message.get("output")))
    transcript.at(extra.get("timestamp") or message.get("timestamp"))
    if role == "system":
        transcript.instructed(text)
    elif role == "assistant":
        _reply(message, text, transcript)
    elif message.get("object") == "response":
        for item in message.get("output") or ():
            if not add_item(item, transcript):
                transcript.think(content_of(item.get("content")).text)
    elif role == "user" and not transcript.head.goal:
        transcript.say("user", Content(task_in(text), images))
    elif transcript.open_calls():
        output, failed = _result(text, extra)
        id = message.get("tool_call_id") or message.get("call_id")
        transcript.result(id, Content(output, images), failed)
    elif role == "exit":
        transcript.say("system", text)
    elif role in ("user", "tool"):
        transcript.say("user", Content(text, images))
    else:
        transcript.log.unknown[f"role {role}"] += 1


def _reply(message: Json, text: str, transcript: Transcript) -> None:
    transcript.think(reasoning_of(message))
    fenced = list(_FENCED.finditer(text))
    if message.get("tool_calls"):
        transcript.think(text)
        add_calls(message, transcript)
    # The agent runs a reply's command only if there is exactly one.
    elif len(fenced) == 1:
        transcript.think(_FENCED.sub("", text).strip().removeprefix("THOUGHT:"))
        transcript.call(None, "bash", {"command": (fenced[0][1] or fenced[0][2] or "").strip()})
    else:
        transcript.say("assistant", text)


def _result(text: str, extra: Json) -> tuple[str, bool]:
    """The raw output is whole, where the model was shown only its ends."""
    found = _RESULT.match(text)
    failed = (
        int(found[2]) != 0
        if found
        else bool(exit_code(extra.get("returncode")) or _TIMED_OUT.match(text))
    )
    if isinstance(raw := extra.get("raw_output"), str):
        return "\n".join(filter(None, [raw, extra.get("exception_info")])), failed
    if not found:
        return text, failed
    output = text[found.end() :].removeprefix("<output>\n").removesuffix("</output>")
    return (found[1] or "") + output, failed


FORMAT = Format(NAME, recognises, each_record(runs))
