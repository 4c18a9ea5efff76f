"""An accessibility tree → a compact outline with the same names, roles and order.

Element ids, empty nodes and text that only repeats its parent's name go. A list of options, a row
or a run of buttons becomes one line, so that it is quoted whole or not at all.
"""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from runbook.search.memo import memo
from runbook.search.nodes import (
    CHOICE_ROLES,
    CONTROL_ROLES,
    FIELD_ROLES,
    TEXT,
    Node,
    lines_without_ids,
    parse_line,
)

FRAME = "RootWebArea"
MIXED = "mixed"

_CELLS = frozenset({"cell", "gridcell", "rowheader", "LayoutTableCell"})
_ROWS = frozenset({"row", "LayoutTableRow"})
_PROSE = frozenset({"paragraph", "LabelText", "Legend", "caption", "term", "definition"})
_ITEMS = frozenset({"listitem", "article"})
_RECORDS = _ITEMS | {"row"}
_LISTS = frozenset({"list", "DescriptionList", "menu", "menubar", "tablist", "radiogroup", "tree"})
_REGIONS = _LISTS | {
    *("main", "navigation", "banner", "contentinfo", "complementary", "search", "form", "toolbar"),
    *("table", "grid", "dialog", "alertdialog", "alert", "status", "tooltip", "heading", "group"),
}
_RUN_ROLES = CHOICE_ROLES | {"link", "button", "menuitem", "option", "tab", "columnheader"}
_LABELLED = FIELD_ROLES | CHOICE_ROLES | {"group", "radiogroup", "table"}
_NAMED_BY_CONTENT = CONTROL_ROLES | {"heading"}
_SHAPING = _CELLS | _ROWS | _PROSE | _ITEMS | _REGIONS | CONTROL_ROLES | {"columnheader", FRAME}
_DECORATION = frozenset({"ListMarker", "separator", "LineBreak", "InlineTextBox", "navigation"})
_PUNCTUATION = frozenset({"", "|", ">", "[", "]", "·"})


_NAMELESS = Node("")


class Piece(Struct, eq=False, gc=False):
    """A rendered subtree. Equal subtrees share one piece, which makes them cheap to look up."""

    role: str
    name: str
    text: str
    label: str = ""
    """Set where the piece can join a run of its role."""
    parts: "tuple[Piece, ...]" = ()
    """The pieces on the lines under its first, if it has several lines."""
    width: int = 1
    """How many things it holds, which tells a record from a plain list item."""
    is_nested: bool = False
    """Whether its one line is a container's, with the content after a colon."""
    is_record: bool = False


def outline(tree: str) -> tuple[Piece, ...]:
    """The tree's top pieces. Read from the end, a node's children are done before it is."""
    pieces: list[Piece] = []
    open_levels: list[tuple[int, int]] = []
    deepest = -1
    for depth, node, leaf in map(_read, reversed(lines_without_ids(tree))):
        if deepest <= depth:
            if deepest < depth:
                open_levels.append((deepest, len(pieces)))
                deepest = depth
            pieces += leaf
            continue
        while deepest > depth:
            deepest, start = open_levels.pop()
        if deepest < depth:
            open_levels.append((deepest, start))
            deepest = depth
        if node is None:
            continue
        count = len(pieces) - start
        # Most nodes hold only their own name again, or one thing that needs no wrapper.
        if count == 0 or (count == 1 and pieces[-1].role is TEXT and pieces[-1].name == node.name):
            pieces[start:] = leaf
        elif count > 1 or node.label or node.role not in _PROSE:
            pieces[start:] = _render((node, *pieces[start:]))
    return tuple(reversed(pieces))


@memo(50_000)
def _read(line: str) -> tuple[int, Node | None, Sequence[Piece]]:
    """The depth, the node unless it is a bare wrapper, and its pieces if it has no children."""
    depth, node = parse_line(line)
    return depth, node if node.label or node.role in _SHAPING else None, _leaf(node)


@memo(5000)
def _render(node_and_reversed_children: tuple[Any, ...]) -> Sequence[Piece]:
    node: Node = node_and_reversed_children[0]
    children: Sequence[Piece] = node_and_reversed_children[:0:-1]
    role = node.role
    if role in _CELLS:
        return _cell(node, children)
    children = _without_echoes(node, children)
    if not children or (role == "columnheader" and node.name):
        return _leaf(node)
    if role in _ROWS:
        return _row(children)
    if role in _ITEMS:
        return _item(node, children)
    if node.label or role in _REGIONS or role == FRAME:
        return _container(node, children)
    if role in _PROSE and len(children) > 1 and _fit_a_line(children):
        is_text = all(child.role == TEXT for child in children)
        if is_text or not any(child.role in _LABELLED for child in children):
            text = " ".join(map(_text, children))
            return [Piece(TEXT if is_text else MIXED, text, text, width=len(children))]
    if role in CONTROL_ROLES:
        return _container(node, children)
    return children[::-1]


def _leaf(node: Node) -> Sequence[Piece]:
    role = node.role
    if role == TEXT or role == "time":
        return () if node.name in _PUNCTUATION else [Piece(TEXT, node.name, node.name)]
    if role in _CELLS:
        return [Piece("cell", node.name, node.name)]
    if node.label and role not in _DECORATION:
        return [Piece(role, node.name, f"{role} {node.label}", node.label)]
    return [Piece(role, "", role)] if role in FIELD_ROLES or role == "columnheader" else ()


def _without_echoes(node: Node, children: Sequence[Piece]) -> Sequence[Piece]:
    """Drops what repeats the parent's name, or the name of the field beside it."""
    if node.role == "time":
        return ()
    if node.label and node.role in _NAMED_BY_CONTENT:
        own = f"{node.name} {node.value}"
        children = [
            child
            for child in children
            if not (child.name and child.name in own) or child.parts or child.role == "option"
        ]
    elif node.name:
        children = [c for c in children if c.name != node.name or c.role not in (TEXT, "image")]
    if len(children) < 2 or _LABELLED.isdisjoint(map(_role, children)):
        return children
    names = [child.name if child.role in _LABELLED else None for child in children]
    return [
        child
        for child, before, after in zip(children, [None, *names], [*names[1:], None], strict=False)
        if child.role != TEXT or child.name not in (before, after)
    ]


def _cell(node: Node, children: Sequence[Piece]) -> Sequence[Piece]:
    """A cell's name is its content again, so one of the two is enough."""
    if all(child.role == TEXT for child in children):
        text = node.name or " ".join(map(_text, children))
        return [Piece("cell", text, text)]
    inner = _without_echoes(_NAMELESS, children)
    if _fit_a_line(inner):
        return [Piece("cell", node.name, _line(inner), width=len(inner))]
    return [_block("cell", node.name, "cell", inner, len(inner))]


def _row(cells: Sequence[Piece]) -> Sequence[Piece]:
    """A row that only lays things out gives way to its content."""
    filled = [cell for cell in cells if cell.text]
    is_tall = any(cell.parts for cell in cells)
    if len(filled) < (3 if is_tall else 2):
        return [part for cell in filled for part in _content(cell)][::-1]
    if is_tall:
        return [_block("row", "", "row", filled, len(filled))]
    if all(cell.role == "columnheader" for cell in filled):
        return [Piece("headers", "", "columns: " + " | ".join(cell.label for cell in cells))]
    text = "row: " + " | ".join(map(_text, cells))
    return [Piece("row", "", text, width=len(filled))]


def _content(cell: Piece) -> Sequence[Piece]:
    return cell.parts if cell.role == "cell" and cell.parts else [cell]


def _item(node: Node, children: Sequence[Piece]) -> Sequence[Piece]:
    width = sum(map(_width, children))
    if node.role == "listitem" and not node.label:
        if width < 3 and (len(children) == 1 or any(child.is_nested for child in children)):
            return children[::-1]
        if _fit_a_line(children):
            return [Piece("listitem", "", f"- {_line(children)}", width=width)]
    head = f"{node.role} {node.label}".rstrip()
    if _fit_a_line(children):
        return [Piece(node.role, "", f"{head}: {_line(children)}", width=width)]
    return [_block(node.role, "", head, children, width)]


def _container(node: Node, children: Sequence[Piece]) -> Sequence[Piece]:
    role = node.role
    if len(children) == 1 and not node.label and role not in ("main", "alert", "status", "dialog"):
        is_plain_wrapper = role in ("list", "table", "group", "navigation")
        if is_plain_wrapper or children[0].parts:
            return children
    if role == "Iframe" and children[0].role == FRAME:
        return children[::-1]
    head = f"{'frame' if role == FRAME else role} {node.label}".rstrip()
    roles = set(map(_role, children))
    is_one_list = len(roles) == 1 and all(map(_label, children)) and roles <= _RUN_ROLES
    is_short = _fit_a_line(children, 200) and not any(child.is_nested for child in children)
    if role not in ("main", FRAME) and (is_one_list or is_short):
        return [Piece(role, node.name, f"{head}: {_line(children)}", is_nested=True)]
    return [_block(role, node.name, head, children, len(children))]


def _block(role: str, name: str, head: str, children: Sequence[Piece], width: int) -> Piece:
    parts = tuple(_joined_runs(_with_records_marked(children)))
    body = "\n".join(map(_text, parts)).replace("\n", "\n ")
    return Piece(role, name, f"{head}\n {body}", parts=parts, width=width)


def _with_records_marked(children: Sequence[Piece]) -> Sequence[Piece]:
    """Records are the repeated rows, posts or products that differ from visit to visit."""
    roles = [child.role for child in children if child.width > 2 and child.role in _RECORDS]
    repeated = {role for role in _RECORDS if roles.count(role) > 2} if len(roles) > 2 else ()
    if not repeated:
        return children
    return [
        replace(child, is_record=True) if child.width > 2 and child.role in repeated else child
        for child in children
    ]


def _joined_runs(children: Sequence[Piece]) -> list[Piece]:
    joined: list[Piece] = []
    for role, group in groupby(children, _role):
        run = list(group)
        if len(run) > 1 and role in _RUN_ROLES and all(map(_label, run)):
            joined.append(Piece(role, "", f"{role} " + ", ".join(map(_label, run))))
        elif len(run) > 1 and role == TEXT and max(map(len, map(_text, run))) < 60:
            joined.append(Piece(role, "", " · ".join(map(_text, run))))
        else:
            joined += filter(_text, run)
    return joined


def _fit_a_line(pieces: Sequence[Piece], characters: int = 600) -> bool:
    size = 0
    for piece in pieces:
        if piece.parts or piece.role in ("row", "headers"):
            return False
        size += len(piece.text)
    return size <= characters or len(pieces) == 1


def _line(pieces: Sequence[Piece]) -> str:
    return pieces[0].text if len(pieces) == 1 else " · ".join(map(_text, _joined_runs(pieces)))


_role, _text, _label, _width = map(attrgetter, ("role", "text", "label", "width"))
