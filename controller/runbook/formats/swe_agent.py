"""SWE-agent's `.traj` files. The task is in `history`, and the steps are in `trajectory`."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from runbook.formats import projects
from runbook.formats.content import content_of
from runbook.formats.log import Format, Json, Log, Run, each_record
from runbook.formats.outcomes import judge
from runbook.formats.prompts import task_in
from runbook.formats.records import loads
from runbook.formats.tool_calls import Asked, changed_lines, describe
from runbook.formats.transcript import Transcript

NAME = "swe-agent"
_OWN_TOOLS = {
    *("create", "edit", "find_file", "goto", "insert", "open", "scroll_down", "scroll_up"),
    *("search_dir", "search_file", "str_replace_editor", "submit"),
}
# Steps have no exit code, so only the output shows that one failed.
_FAILED = re.compile(
    r"^(?:Traceback \(most recent call last\)|Your proposed edit has introduced new syntax"
    r"|Your bash command contained syntax errors|No replacement was performed"
    r"|The command .* was cancelled because|(?:File|Directory) \S+ not found"
    r"|\S+: .*(?:command not found|No such file or directory)\s*$|=+ .*\d+ failed|FAILED \()",
    re.MULTILINE,
)


def recognises(record: Any) -> bool:
    match record:
        case {"trajectory": [{"action": _, "observation": _}, *_], "history": list()}:
            return True
        case {"environment": str(), "trajectory": list()}:
            return True
        case {"history": [{"role": _, "agent": _}, *_]}:
            return True
    return False


def _runs(record: Json, log: Log) -> list[Run]:
    transcript = Transcript(NAME, log)
    history = [message for message in record.get("history") or () if not message.get("is_demo")]
    named = re.match(r"(.+?)\.traj\b", log.path.name) if log.path else None
    match _object(record.get("replay_config")):
        case {"problem_statement": {"id": str(id)}}:
            transcript.name(id)
    transcript.name(named and named[1])
    transcript.head.project = projects.of_instance(transcript.head.id)
    if task := next((message for message in history if message.get("role") == "user"), None):
        transcript.say("user", task_in(content_of(task.get("content")).text))
    for step in record.get("trajectory") or _steps_in(history):
        _add(step, transcript)
    judge(transcript, record.get("info"))
    return transcript.run()


def _steps_in(history: list[Json]) -> Iterator[Json]:
    for message, following in pairwise([*history, {}]):
        if message.get("role") == "assistant":
            output = "" if following.get("role") == "assistant" else following.get("content")
            thought = message.get("thought", message.get("content"))
            yield {"action": message.get("action"), "thought": thought, "observation": output}


def _add(step: Json, transcript: Transcript) -> None:
    state, action = _object(step.get("state")), (step.get("action") or "").strip()
    output, thought = content_of(step.get("observation")), content_of(step.get("thought")).text
    if folder := state.get("working_dir"):
        transcript.describe(folder=folder)
        # The folder is in a container, so it says nothing of this machine's.
        transcript.head.project = transcript.head.project or str(folder).strip("/").replace(
            "__", "/"
        )
    if not action:
        transcript.say("assistant", thought)
        transcript.say("system", output)
        return
    transcript.think(thought)
    tool = action.split()[0] if action.split()[0] in _OWN_TOOLS else "bash"
    asked = _asked(tool, action, state.get("open_file"))
    transcript.step(tool, asked, output, bool(_FAILED.search(output.text)))


def _asked(tool: str, action: str, open_file: str | None) -> Asked:
    if tool == "bash":
        return describe(tool, {"command": action})
    current = (open_file,) if open_file and open_file != "n/a" else ()
    if lines := re.fullmatch(r"edit (\d+:\d+)\n(.*)\nend_of_\w+", action, re.DOTALL):
        heading = " ".join([*current, f"(lines {lines[1]})"])
        return Asked("\n".join([heading, *changed_lines("", lines[2])]), "edit", current)
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(action)
    match words:
        case ["str_replace_editor", command, path, *rest]:
            options = {key[2:]: value for key, value in pairwise(rest) if key.startswith("--")}
            asked = describe(tool, {"command": command, "path": path} | options)
            return asked if asked.operation == "edit" else asked._replace(action=action)
        case ["edit", old, new, *_]:
            return describe(tool, {"path": "".join(current), "search": old, "replace": new})
        case ["insert", new, *_]:
            return describe(tool, {"path": "".join(current), "text": new})
        case ["open" | "create", path, *_]:
            return Asked(action, describe(tool, "").operation, (path,))
    return Asked(action, describe(tool, "").operation)


def _object(value: Any) -> Json:
    """Older files hold these as JSON text."""
    with suppress(ValueError):
        value = loads(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else {}


FORMAT = Format(NAME, recognises, each_record(_runs))
