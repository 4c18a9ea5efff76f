"""Recalled text and screenshots as a tool's reply: marked as data, and of bounded size."""

import base64
import io
import secrets
from collections.abc import Iterable, Sequence
from functools import lru_cache

from mcp.types import ContentBlock, ImageContent, TextContent

from runbook.errors import UsageError
from runbook.evidence.model import Item
from runbook.recalled import NOTICE

# Codex counts a token as 4 bytes, and cuts a reply at 10,000 tokens, or near 12,000 bytes for a
# model that it does not know. Claude Code allows 25,000 tokens, images included.
BYTES_PER_TOKEN = 4
DEFAULT_TOKENS = 2000
MAX_TOKENS = 8000
MAX_IMAGES = 4
IMAGE_PIXELS = 1280
IMAGE_BYTES = 150_000


def framed(items: Sequence[Item], remarks: Iterable[str] = ()) -> list[ContentBlock]:
    """The end mark is made after the data was stored, so the data cannot hold it."""
    end = f"[End of recalled data {secrets.token_hex(6)}]"
    content: list[ContentBlock] = []
    texts = [f"{NOTICE}\nIt ends only at the line {end}"]
    for item in items:
        if item.type == "text":
            texts.append(item.value)
        elif picture := _picture(item.value):
            content += [TextContent(text="\n\n".join(texts))] if texts else []
            content.append(ImageContent(data=picture, mime_type="image/jpeg"))
            texts = []
        else:
            texts.append("(A screenshot here could not be read.)")
    return [*content, TextContent(text="\n\n".join([*texts, "\n".join([end, *remarks])]))]


def head(text: str, size: int) -> str:
    """As much as fits in `size` bytes, up to a line's end where one is near."""
    start = text[:size].encode()[:size].decode(errors="ignore")
    whole_lines = start[: start.rfind("\n") + 1]
    return whole_lines if len(start) < len(text) and 2 * len(whole_lines) > len(start) else start


def page(text: str, offset: int, tokens: int) -> tuple[Item, list[str]]:
    """A part of the text, and how to get the next."""
    if offset and offset >= len(text):
        raise UsageError(f"`offset` is past the end: the text has {len(text)} characters.")
    part = head(text[offset:], tokens * BYTES_PER_TOKEN)
    stop = offset + len(part)
    cut = (
        f"Cut at character {stop} of {len(text)}: for the rest, repeat the call with offset={stop}."
    )
    return Item(type="text", value=part), [cut] * (stop < len(text))


def fitted(items: Sequence[Item], tokens: int) -> tuple[list[Item], list[str]]:
    """Evidence is budgeted in characters, and a character can take several bytes."""
    kept: list[Item] = []
    room = tokens * BYTES_PER_TOKEN
    for item in items:
        if item.type == "text":
            part = head(item.value, room)
            if part != item.value:
                cut = "Cut to fit: for the rest, raise `budget` or call `show` with a citation."
                return [*kept, Item(type="text", value=part)], [cut]
            room -= len(part.encode())
        kept.append(item)
    return kept, []


@lru_cache(maxsize=64)
def _picture(path: str) -> str | None:
    """A JPEG in base64. The store names images by content, so a path is a safe key."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            stored.thumbnail((IMAGE_PIXELS, IMAGE_PIXELS))
            layer = ImageOps.exif_transpose(stored).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    picture = Image.new("RGB", layer.size, "white")
    picture.paste(layer, mask=layer)
    while True:
        picture.save(encoded := io.BytesIO(), "JPEG", quality=75)
        if encoded.tell() <= IMAGE_BYTES:
            return base64.b64encode(encoded.getvalue()).decode()
        picture.thumbnail((max(picture.size) * 3 // 4,) * 2)
