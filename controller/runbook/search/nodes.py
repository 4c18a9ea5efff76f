"""One line of a BrowserGym accessibility tree: `[a12] role 'name' value='x', flag, key='value'`."""

import re
from functools import lru_cache
from itertools import takewhile

import msgspec

TEXT = "text"
MAX_DEPTH = 80

FIELD_ROLES = frozenset(
    {"textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider", "switch"}
)
CHOICE_ROLES = frozenset({"checkbox", "radio", "menuitemcheckbox", "menuitemradio"})
CONTROL_ROLES = FIELD_ROLES | CHOICE_ROLES | {"button", "link", "menuitem", "option", "tab"}

_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_LINE = re.compile(rf"(?:\[\w+\] )?(?:([\w-]+) ({_QUOTED})|(generic))($|,.*| \w+[=:].*)")
_ATTRIBUTE = re.compile(rf"(\w+)(?:(?:=|: )({_QUOTED}|[^,\s]*))?")
_ELEMENT_ID = re.compile(r"\[(?<=\t\[)\w+\] ")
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


def parse_tree(tree: str) -> list[tuple[int, Node]]:
    """Each line's depth and node. Without their ids, most lines have been parsed before."""
    return list(map(_indented, _ELEMENT_ID.sub("", tree).split("\n")))


@lru_cache(maxsize=50_000)
def _indented(line: str) -> tuple[int, Node]:
    text = line.lstrip("\t")
    return min(len(line) - len(text), MAX_DEPTH), parse_node(text.rstrip())


def parse_node(line: str) -> Node:
    """A line in any other form is text."""
    found = _LINE.match(line)
    if not found:
        return Node(TEXT, line, "", line)
    role, quoted, generic, rest = found.groups("")
    name = _plain(quoted[1:-1])
    if role == "StaticText":
        return Node(TEXT, name, "", name)
    value, flags = "", []
    if rest and not rest.startswith(", url="):
        for key, setting in _ATTRIBUTE.findall(rest):
            setting = setting[1:-1] if setting[:1] in "'\"" else setting
            if key == "value":
                value = _plain(setting)
            elif flag := _FLAGS.get((key, setting.lower())):
                flags.append(flag)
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


def find_element(tree: str, element_id: str) -> Node | None:
    """The element with this id. One with no name takes that of the first thing inside it."""
    start = tree.find(f"\t[{element_id}] ")
    if start < 0:
        return None
    start = tree.rfind("\n", 0, start) + 1
    (depth, node), *rest = parse_tree(tree[start : start + 2000])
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
