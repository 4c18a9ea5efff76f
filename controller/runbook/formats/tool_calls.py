"""Shapes a tool call and its result as one state that reads well, whichever agent made it."""

import difflib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from runbook.formats.records import loads
from runbook.recalled import without_recalled
from runbook.trajectory import State

_TOOLS = {
    "run": "bash bash_command container.exec exec_command execute_bash execute_command "
    "execute_ipython_cell local_shell powershell run run_command run_ipython run_shell_command "
    "run_terminal_cmd shell shell_command terminal",
    "edit": "apply_patch create create_file edit edit_file file_editor insert multiedit "
    "notebookedit str_replace str_replace_based_edit_tool str_replace_editor write write_file",
    "read": "goto notebookread open read read_file scroll_down scroll_up view view_image",
    "search": "find_file glob grep grep_files list_dir ls search_dir search_file web_search "
    "websearch",
}
_OPERATIONS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_COMMAND_KEYS = ("command", "cmd", "keystrokes", "code")
_PATH_KEYS = ("file_path", "path", "notebook_path", "filename", "file_name", "file")
_OLD_KEYS = ("old_string", "old_str", "old_text", "search")
_NEW_KEYS = (
    *("new_string", "new_str", "new_text", "new_source", "replace", "replacement_text"),
    *("file_text", "content", "text"),
)
_MAY_BE_SECRET = re.compile(r"pass|pwd|secret|token|credential|[a-z]_?key$", re.IGNORECASE)
# Evidence names its screenshots by path, and an agent then opens them.
_STORED_IMAGE = re.compile(r"images[/\\]([0-9a-f]{2})[/\\]\1[0-9a-f]{38}\.")
_PATCH = re.compile(r"(?>.*?^\*\*\* Begin Patch\n)(.*?)\n?^\*\*\* End Patch", re.M | re.DOTALL)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
# Comparing takes time for each pair of lines, so a larger edit shows both sides whole.
_MOST_LINE_PAIRS = 4_000_000


class Asked(NamedTuple):
    action: str
    operation: str | None = None
    paths: tuple[str, ...] = ()


def tool_state(
    name: str | None,
    arguments: Any,
    output: str = "",
    failed: bool = False,
    *,
    thought: str | None = None,
    time: datetime | None = None,
    images: tuple[str, ...] = (),
) -> State:
    """`arguments` is an object, JSON text or free text; or an `Asked`, which is taken as it is."""
    asked = arguments if isinstance(arguments, Asked) else describe(name or "", arguments)
    metadata: dict[str, Any] = {"operation": asked.operation, "paths": list(asked.paths)}
    observation = without_recalled(output)
    if images and (observation != output or _STORED_IMAGE.search(asked.action)):
        images = ()
    return State(
        kind="tool_result",
        tool=name or None,
        action=asked.action or None,
        observation=observation,
        error=failed,
        thought=thought or None,
        time=time,
        images=list(images),
        metadata={key: value for key, value in metadata.items() if value},
    )


def describe(name: str, arguments: Any) -> Asked:
    operation = _OPERATIONS.get(name.lower())
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        arguments = _parsed(arguments)
    if not isinstance(arguments, dict):
        text = _command(arguments) if operation == "run" else _compact(arguments or "")
        return _patch(text, operation) or Asked(text, operation)
    if operation == "run" and (command := _first(arguments, _COMMAND_KEYS)) is not None:
        text = _command(command)
        return _patch(text, operation) or Asked(text, operation)
    path = _first(arguments, _PATH_KEYS)
    paths = (path,) if isinstance(path, str) and path else ()
    if operation == "edit" and arguments.get("command") == "view":
        operation = "read"
    if operation == "edit":
        if patch := _patch(str(_first(arguments, ("input", "patch"))), operation):
            return patch
        if lines := list(_changes(arguments)):
            return Asked("\n".join([*paths, *lines]), operation, paths)
    lines = [_argument(key, value) for key, value in arguments.items() if value is not None]
    return Asked("\n".join(lines), operation, paths)


def _argument(key: str, value: Any) -> str:
    """Quotes show masking where a secret ends, which it cannot tell in `password: two words`."""
    text = json.dumps(value, ensure_ascii=False) if _MAY_BE_SECRET.search(key) else _compact(value)
    return f"{key}: {text}"


def changed_lines(old: str, new: str) -> Iterator[str]:
    """Removed and added lines, among those that stay."""
    before, after = old.splitlines(), new.splitlines()
    changes: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) * len(after) <= _MOST_LINE_PAIRS:
        changes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for tag, a, b, c, d in changes:
        if tag == "equal":
            yield from (f" {line}" for line in before[a:b])
        else:
            yield from (f"-{line}" for line in before[a:b])
            yield from (f"+{line}" for line in after[c:d])


def _changes(arguments: dict[str, Any]) -> Iterator[str]:
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        if isinstance(edit, dict):
            old, new = (_first(edit, keys) or "" for keys in (_OLD_KEYS, _NEW_KEYS))
            yield from changed_lines(_compact(old), _compact(new))
            if edit.get("replace_all") is True:
                yield "(at every occurrence)"


def _patch(text: str, operation: str | None) -> Asked | None:
    """Codex's patches come as a tool's input, or as a here-document in the shell."""
    is_patch = operation == "edit" or (operation == "run" and text.startswith("apply_patch"))
    found = _PATCH.match(text) if is_patch else None
    if not found or len(text[found.end() :].split()) > 1:
        return None
    paths = tuple(path for _, path in _PATCHED_FILE.findall(found[1]))
    notes = {"Delete": " (deleted)", None: " (new name)"}
    body = _PATCHED_FILE.sub(lambda file: file[2] + notes.get(file[1], ""), found[1])
    return Asked(body, "edit", paths)


def _command(command: Any) -> str:
    match command:
        case [str(), "-lc" | "-c" | "-Command", str(script)]:
            return script
        case ["apply_patch", str(patch)]:
            return f"apply_patch\n{patch}"
        case list():
            return shlex.join(map(str, command))
    return _compact(command or "").removesuffix("\n")


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((arguments[key] for key in keys if arguments.get(key) is not None), None)


def _parsed(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:
        return text


def _compact(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
