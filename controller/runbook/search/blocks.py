"""Cuts a state's text into blocks: the regions that evidence shows whole or leaves out."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum

from runbook.search.outline import Piece

BLOCK_CHARACTERS = 260
WHOLE_CHARACTERS = 420
LINE_CHARACTERS = 900
CONTINUED = "↳ "


class Part(IntEnum):
    """What a block is to its state."""

    CONTENT = 0
    CHROME = 1
    """The site's header, menus and footer."""
    NOTICE = 2
    SAMPLE = 3
    """The first of several records, which shows their form."""
    RECORD = 4
    ACTION = 5
    """What a tool was asked, in a log."""
    OUTPUT = 6
    """What it answered."""


Block = tuple[Part, str]

_WRAP = re.compile(f"\n *{CONTINUED}")
_LAST_GAP = re.compile(r".*\W", re.DOTALL)
_NOTICES = frozenset({"alert", "alertdialog", "dialog", "status", "tooltip"})
_CHROME = frozenset({"banner", "contentinfo", "navigation", "menubar"})


def page_blocks(
    pieces: tuple[Piece, ...], depth: int = 0, part: Part = Part.CONTENT, in_main: bool = False
) -> list[Block]:
    blocks: list[Block] = []
    indent = " " * depth
    can_grow = seen_record = False
    for piece in pieces:
        own = part
        if piece.is_record and part != Part.RECORD:
            own, seen_record = Part.RECORD if seen_record else Part.SAMPLE, True
        elif piece.role in _NOTICES:
            own = Part.NOTICE
        elif piece.role in _CHROME and not in_main:
            own = Part.CHROME
        if piece.parts and (len(piece.text) > WHOLE_CHARACTERS or piece.role == "main"):
            inner = page_blocks(piece.parts, depth + 1, own, in_main or piece.role == "main")
            head = piece.text.partition("\n")[0]
            blocks += [(inner[0][0], f"{indent}{head}\n{inner[0][1]}"), *inner[1:]]
            can_grow = False
        elif len(piece.text) > LINE_CHARACTERS:
            blocks += [(own, line) for line in _wrapped(indent + piece.text)]
            can_grow = False
        else:
            text = indent + piece.text.replace("\n", f"\n{indent}")
            if can_grow and _belongs_with(blocks[-1], own, piece):
                blocks[-1] = (own, f"{blocks[-1][1]}\n{text}")
            else:
                blocks.append((own, text))
            can_grow = not piece.is_record
    return blocks


def _belongs_with(block: Block, part: Part, piece: Piece) -> bool:
    if block[0] != part or piece.is_record or piece.role == "heading":
        return False
    return len(block[1]) < 50 or len(block[1]) + len(piece.text) <= BLOCK_CHARACTERS


def text_blocks(text: str, part: Part) -> Iterator[Block]:
    """Runs of lines, ended at a blank line where one comes in time."""
    lines: list[str] = []
    size = 0
    for whole in text.strip("\r\n").replace("\r\n", "\n").split("\n") if text.strip() else ():
        for line in _wrapped(whole) if len(whole) > LINE_CHARACTERS else (whole,):
            is_break = not line and size > BLOCK_CHARACTERS
            if lines and (is_break or size + len(line) > 2 * BLOCK_CHARACTERS):
                yield part, "\n".join(lines)
                lines, size = [], 0
            lines.append(line)
            size += len(line) + 1
    if lines:
        yield part, "\n".join(lines)


def unwrapped(lines: Iterable[str]) -> str:
    """With the pieces of each long line together again."""
    return _WRAP.sub("", "\n".join(lines))


def _wrapped(line: str) -> Iterator[str]:
    """A line too long to quote whole, in pieces that end after a list item, sentence or word."""
    lead, start = "", 0
    indent = line[: min(len(line) - len(line.lstrip(" ")), 80)]
    while start < len(line):
        end = start + 2 * BLOCK_CHARACTERS
        if end < len(line):
            gaps = (line.rfind(gap, end - 200, end) + len(gap) for gap in ("', ", ". ", " "))
            # Minified text has no spaces, and a word that is cut in two cannot be found.
            other = _LAST_GAP.match(line, end - 200, end)
            end = next(
                (after for after in gaps if after > end - 200), other.end() if other else end
            )
        yield lead + line[start:end]
        lead, start = indent + CONTINUED, end
