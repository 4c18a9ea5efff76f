"""One line of a BrowserGym accessibility tree: `[a12] role 'name' value='x', flag, key='value'`."""

import re
from itertools import takewhile

import msgspec

from runbook.search.memo import memo

TEXT = "text"
MAX_DEPTH = 80

FIELD_ROLES = frozenset(
    {"textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider", "switch"}
)
CHOICE_ROLES = frozenset({"checkbox", "radio", "menuitemcheckbox", "menuitemradio"})
CONTROL_ROLES = FIELD_ROLES | CHOICE_ROLES | {"button", "link", "menuitem", "option", "tab"}

_FLAGGED = FIELD_ROLES | {"checkbox"}
_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_LINE = re.compile(rf"(?:\[\w+\] )?(?:([\w-]+) ({_QUOTED})|(generic))($|,.*| \w+[=:].*)")
_ATTRIBUTE = re.compile(rf"(\w+)(?:(?:=|: )({_QUOTED}|[^,\s]*))?")
_ELEMENT_ID = re.compile(r"\[(?<=\t\[)\w+\] ")
_TREE_LINE = re.compile(r"""^\t*(?:\[\w+\] [\w-]+|RootWebArea|StaticText) ['"]""", re.MULTILINE)
_ICON = r"\\u[ef][0-9a-f]{3}|[\ue000-\uf8ff]"
_ICONS = re.compile(_ICON)
_ESCAPES = re.compile(rf"\\([\\'\"])|{_ICON}|\\(?:[nrt]|xa0|u20[02][0-9a-f])")

_FLAGS = {
    ("checked", "true"): "checked",
    ("checked", "mixed"): "partly checked",
    ("selected", "true"): "selected",
    ("pressed", "true"): "pressed",
    ("expanded", "true"): "expanded",
    ("multiselectable", "true"): "multiple",
    **{(flag, on): flag for flag in ("required", "disabled", "readonly") for on in ("", "true")},
    ("invalid", "true"): "invalid",
}
# Some forms mark a required field only by an icon font's glyph at the start of its label.
ICON_MARK = "label has an icon: may mean required"


class Node(msgspec.Struct, eq=False, gc=False):
    role: str
    name: str = ""
    value: str = ""
    label: str = ""
    """All that is shown after the role: the name, the value and the flags that matter."""


def is_tree(observation: str) -> bool:
    return _TREE_LINE.search(observation) is not None


def lines_without_ids(tree: str) -> list[str]:
    """Without their element ids, most of a tree's lines have been seen before."""
    return _ELEMENT_ID.sub("", tree).split("\n")


def parse_line(line: str) -> tuple[int, Node]:
    """Its depth and its node."""
    text = line.lstrip("\t")
    return min(len(line) - len(text), MAX_DEPTH), _parse_node(text.rstrip())


def _parse_node(line: str) -> Node:
    """A line in any other form is text."""
    if line.startswith("StaticText '") and line.endswith("'"):
        name = _plain(line[12:-1])
        return Node(TEXT, name, "", name)
    found = _LINE.match(line)
    if not found:
        return Node(TEXT, line, "", line)
    role, quoted, generic, rest = found.groups("")
    name = _plain(quoted[1:-1])
    if role == "StaticText":
        return Node(TEXT, name, "", name)
    value, stated = _attributes(rest.partition(", url=")[0]) if rest else ("", ())
    if name and not (value or stated or role in _FLAGGED):
        return Node(role, name, "", f"'{name}'")
    flags = list(stated)
    if role in ("checkbox", "switch") and "checked" not in flags:
        flags.append("unchecked")
    if role in FIELD_ROLES and name and _is_marked(quoted[1:]):
        flags.append(ICON_MARK)
    parts = [f"'{name}'"] if name else []
    if not name and role in CONTROL_ROLES and _ICONS.search(quoted):
        parts.append("(icon)")
    if value:
        parts.append(f"value='{value}'")
    if flags:
        parts.append(f"({', '.join(flags)})")
    return Node(role or generic, name, value, " ".join(parts))


@memo(10_000)
def _attributes(text: str) -> tuple[str, tuple[str, ...]]:
    """The value, and the flags that matter."""
    value, flags = "", []
    for key, setting in _ATTRIBUTE.findall(text):
        setting = setting[1:-1] if setting[:1] in "'\"" else setting
        if key == "value":
            value = _plain(setting)
        elif flag := _FLAGS.get((key, setting.lower())):
            flags.append(flag)
    return value, tuple(flags)


def find_element(tree: str, element_id: str) -> Node | None:
    """The element with this id. One with no name takes that of the first thing inside it."""
    start = tree.find(f"\t[{element_id}] ")
    if start < 0:
        return None
    start = tree.rfind("\n", 0, start) + 1
    rest = map(parse_line, lines_without_ids(tree[start : start + 2000]))
    depth, node = next(rest)
    inside = takewhile(lambda line: line[0] > depth, rest)
    name = node.name or next((child.name for _, child in inside if child.name), "")
    return Node(node.role, name, node.value, f"'{name}'" if name else node.label)


def _is_marked(name: str) -> bool:
    """The icon on a search box is a magnifier."""
    return _ICONS.match(name) is not None and "search" not in name.lower()


def _plain(quoted: str) -> str:
    """Without Python's escapes and icon glyphs, on one line."""
    if "\\" in quoted or not quoted.isascii():
        quoted = _ESCAPES.sub(lambda found: found[1] or " ", quoted)
        return " ".join(quoted.split())
    return " ".join(quoted.split()) if "  " in quoted else quoted.strip()
