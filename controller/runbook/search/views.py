"""A state as evidence shows it: a step that says how it came about, and its text in blocks."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec

from runbook.search.blocks import Block, Part, page_blocks, text_blocks
from runbook.search.nodes import CONTROL_ROLES, find_element, is_tree
from runbook.search.outline import FRAME, Piece, outline

ACTION_CHARACTERS = 200
CONTROLS_CHARACTERS = 400

_ELEMENT_CALL = re.compile(r"""(\w+)\((?:bid=)?['"](\w+)['"]\s*,?\s*(.*?)\)?$""", re.DOTALL)
_CONTROLS = (*(f"{role} '" for role in CONTROL_ROLES), "columns", "tablist", "list: link")
_FIELD = re.compile(r"(?:text|combo|list)box '[^']{1,60}'")
_EDIT = re.compile(r"\b(?:str_replace|apply_patch|old_str(?:ing)?|sed -i)\b")
_DIGITS = re.compile(r"\d+")
_RECORD_IN_PATH = re.compile(r"[^/]*\d[^/]*")
_ERROR_LINE = re.compile(
    r"^(?! *note:).*(?:(?:Error|Exception|error|ERROR|FAILED|[Ff]atal|failed|not found)\b"
    r"|\.(?:exceptions|errors)\.\w+:).*",
    re.MULTILINE,
)
# A pipe hides a command's exit status, but not its last words.
_BAD_ENDING = re.compile(
    r"\b[1-9]\d* (?:failed|errors? in)\b|^FAILED\b|^[\w.]*Error:|No such file or directory"
    r"|command not found|No module named",
    re.MULTILINE,
)


class Step(msgspec.Struct, omit_defaults=True, gc=False):
    """What timelines and manifests need of a state."""

    kind: str
    title: str = ""
    """A page's title, a message's role or a tool's name."""
    action: str = ""
    """On one line, with the element named."""
    error: str = ""
    url: str = ""
    page: str = ""
    """The same for every visit to one page, whatever record it shows. Empty if it has no name."""
    summary: str = ""
    """A page's controls, or the start of a message or an output."""
    time: str = ""
    images: list[str] = []
    operation: str = ""
    paths: list[str] = []
    ends_badly: bool = False
    """Whether a command's output ends as a failure's does, whatever its exit status."""

    @property
    def worked(self) -> bool:
        return not (self.error or self.ends_badly)


class View(msgspec.Struct, omit_defaults=True, gc=False):
    step: Step
    blocks: list[Block]
    thought: str = ""
    came_from: str = ""
    """The title of the page that the action left, if it left one."""
    appeared: list[int] = []
    """The lines that the action added to the page, from 0."""
    gone: list[str] = []

    def lines(self) -> list[str]:
        return lines_of(self.blocks)


def lines_of(blocks: Sequence[Block]) -> list[str]:
    return "\n".join([text for _, text in blocks]).split("\n") if blocks else []


def views(states: Sequence[dict[str, Any]]) -> Iterator[View]:
    """A view of each stored state. A page's view depends on the state before it."""
    before: View | None = None
    tree = ""
    for state in states:
        if state.get("kind", "page") == "page":
            view = _page_view(state, before, tree)
            before, tree = view, state.get("observation", "")
        else:
            view, before, tree = _text_view(state), None, ""
        view.thought = state.get("thought", "")
        view.step.time = state.get("time", "")
        view.step.images = state.get("images", [])
        yield view


def one_line(text: str, characters: int) -> str:
    flat = " ".join(text[: 4 * characters].split())
    is_whole = len(flat) <= characters and len(text) <= 4 * characters
    return flat if is_whole else flat[: characters - 1] + "…"


def _page_view(state: dict[str, Any], before: View | None, tree_before: str) -> View:
    url, tree = state.get("url", ""), state.get("observation", "")
    step = Step("page", url=url, action=_named_action(state.get("action", ""), tree_before))
    if state.get("error"):
        step.error = one_line(str(state.get("metadata", {}).get("error") or "failed"), 160)
    outer, step.title, step.summary, blocks = _page(tree)
    # While only its main frame navigates, a window keeps its old address.
    step.page = _page_key(step.title, url, url_is_current=step.title == outer)
    view = View(step, blocks)
    if before and before.blocks is not blocks:
        _note_changes(view, before)
    return view


@lru_cache(maxsize=32)
def _page(tree: str) -> tuple[str, str, str, list[Block]]:
    """The window's title, the content's title, the first controls, and the blocks."""
    if not is_tree(tree):
        return "", "", one_line(tree, CONTROLS_CHARACTERS), list(text_blocks(tree, Part.CONTENT))
    pieces, outer = outline(tree), ""
    if len(pieces) == 1 and pieces[0].role == FRAME:
        outer, pieces = pieces[0].name, pieces[0].parts
    blocks = page_blocks(pieces)
    content = "\n".join([text for part, text in blocks if part == Part.CONTENT])
    summary = one_line("; ".join(_controls(content[:3000])), CONTROLS_CHARACTERS)
    return outer, _main_title(pieces, outer), summary, blocks


def _controls(content: str) -> Iterator[str]:
    for line in map(str.lstrip, content.split("\n")):
        if line.startswith(_CONTROLS):
            name, end, _ = line.partition("': ")
            yield one_line(name + end[:1], 120)
        elif line.startswith("row: "):
            yield from _FIELD.findall(line)


def _main_title(pieces: Sequence[Piece], outer: str) -> str:
    """The title of the frame that holds the content, where it says more than the window's."""
    size = sum(len(piece.text) for piece in pieces)
    while pieces:
        largest = max(pieces, key=lambda piece: (piece.role == "main", len(piece.text)))
        if largest.role == FRAME and len(largest.text) * 4 > size:
            return outer if largest.name in outer else largest.name
        pieces = largest.parts
    return outer


def _page_key(title: str, url: str, url_is_current: bool) -> str:
    if not title and not url:
        return ""
    host, _, path = unquote(url).partition("://")[2].partition("/")
    pattern = _RECORD_IN_PATH.sub("#", re.split("[?#]", path)[0]).strip("/")
    return f"{host}/{pattern if url_is_current else '#'} {_DIGITS.sub('#', title)}"


def _note_changes(view: View, before: View) -> None:
    if view.step.title != before.step.title:
        view.came_from = before.step.title
    if view.step.page != before.step.page:
        return
    now, then = (list(map(str.lstrip, each.lines())) for each in (view, before))
    present, past = set(now), set(then)
    appeared = [number for number, line in enumerate(now) if line not in past]
    if len(appeared) < 0.8 * len(now):
        view.appeared = appeared
        gone = [line for line in then if line not in present]
        view.gone = [one_line(line, 160) for line in gone[:40]]


def _named_action(action: str, tree_before: str) -> str:
    call = _ELEMENT_CALL.match(action.strip())
    if call and (element := find_element(tree_before, call[2])):
        action = f"{call[1]} {element.role} {one_line(element.label, 80)}"
        action += f" with {call[3]}" if call[3] else ""
    return one_line(action, ACTION_CHARACTERS)


def _text_view(state: dict[str, Any]) -> View:
    action, text = state.get("action", ""), state.get("observation", "")
    metadata = state.get("metadata", {})
    is_message = state["kind"] == "message"
    paths = metadata.get("paths")
    step = Step(
        state["kind"],
        title=state.get("tool") or state.get("role") or ("message" if is_message else "tool"),
        action=one_line(action, ACTION_CHARACTERS),
        url=state.get("url", ""),
        summary=one_line(text, ACTION_CHARACTERS),
        operation=str(metadata.get("operation", "")),
        paths=list(map(str, paths)) if isinstance(paths, list) else [],
    )
    if not step.operation and _EDIT.search(action[:300]):
        step.operation = "edit"
    if state.get("error"):
        last_lines = "\n".join(line[:300] for line in text[-4000:].split("\n"))
        step.error = one_line([step.summary, *_ERROR_LINE.findall(last_lines)][-1], 160) or "failed"
    if step.operation == "run":
        ending = "\n".join(text[-600:].rstrip().split("\n")[-3:])
        step.ends_badly = _BAD_ENDING.search(ending) is not None
    output = Part.CONTENT if is_message else Part.OUTPUT
    return View(step, [*text_blocks(action, Part.ACTION), *text_blocks(text, output)])
