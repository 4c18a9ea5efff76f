"""Chromium's accessibility tree in BrowserGym's text form."""

from collections.abc import Iterator
from typing import Any

from playwright.sync_api import Page

Node = dict[str, Any]

# An element keeps its id for as long as its document lives.
NUMBER_ELEMENTS = """() => {
    window.nextBid ??= 0;
    for (const element of document.querySelectorAll(':not([bid])'))
        element.setAttribute('bid', window.nextBid++);
}"""
SILENT_ROLES = {"none", "InlineTextBox", "LineBreak", "MenuListPopup"}
SILENT_PROPERTIES = {
    "editable",
    "focusable",
    "invalid",
    "level",
    "multiline",
    "readonly",
    "settable",
}
FLAGS = {"atomic", "focused", "required"}


def read_tree(page: Page) -> str:
    """Give each element a `bid` attribute and return the tree, which cites those ids."""
    page.evaluate(NUMBER_ELEMENTS)
    devtools = page.context.new_cdp_session(page)
    bids = dict(_bids(devtools.send("DOM.getDocument", {"depth": -1})["root"]))
    nodes = devtools.send("Accessibility.getFullAXTree")["nodes"]
    devtools.detach()
    by_id = {node["nodeId"]: node for node in nodes}

    def lines(node: Node, depth: int, parent_name: str) -> Iterator[str]:
        if line := _line(node, bids.get(node.get("backendDOMNodeId", -1)), parent_name):
            yield "\t" * depth + line
            depth += 1
        for child in node.get("childIds", []):
            if child in by_id:
                yield from lines(by_id[child], depth, _field(node, "name"))

    return "\n".join(lines(nodes[0], 0, ""))


def _bids(element: Node) -> Iterator[tuple[int, str]]:
    flat = element.get("attributes", [])
    if bid := dict(zip(flat[::2], flat[1::2], strict=True)).get("bid"):
        yield element["backendNodeId"], bid
    for child in element.get("children", []):
        yield from _bids(child)


def _field(node: Node, key: str) -> str:
    return str(node.get(key, {}).get("value", "")).strip()


def _properties(node: Node) -> Iterator[str]:
    for entry in node.get("properties", []):
        key, value = entry["name"], entry["value"].get("value")
        if key in FLAGS:
            if value:
                yield key
        elif key not in SILENT_PROPERTIES and value is not None:
            yield f"{key}={value!r}"


def _line(node: Node, bid: str | None, parent_name: str) -> str | None:
    """The node's line, or None if it says nothing of its own."""
    role, name, value = (_field(node, key) for key in ("role", "name", "value"))
    properties = list(_properties(node))
    bare_wrapper = role == "generic" and not name and not properties
    repeated_text = role == "StaticText" and name in parent_name
    if node["ignored"] or role in SILENT_ROLES or bare_wrapper or repeated_text:
        return None
    head = f"[{bid}] {role} {name!r}" if bid else f"{role} {name!r}"
    if value:
        head += f" value={value!r}"
    return ", ".join([head, *properties])
