"""Text, images, times and exit codes, in the spellings that model APIs and logs give them."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import pydantic

from runbook.trajectory import in_utc

WEB_IMAGE = re.compile(r"^\[image: \S+\]$", re.MULTILINE)
_TIME = pydantic.TypeAdapter(datetime)


class Content(NamedTuple):
    text: str = ""
    images: tuple[str, ...] = ()
    """`data:` URIs and paths."""


def content_of(value: Any) -> Content:
    """From a string, a part or a list of parts."""
    if isinstance(value, str):
        return Content(value)
    parts = list(parts_of(value))
    text = "\n".join(part.text for part in parts if part.text)
    return Content(text, tuple(image for part in parts for image in part.images))


def parts_of(value: Any) -> Iterator[Content]:
    for part in value if isinstance(value, list) else [value]:
        match part:
            case None | {"type": "thinking" | "redacted_thinking" | "tool_use" | "tool_result"}:
                continue
            case str(text) | {"text": str(text)} | {"refusal": str(text)}:
                yield Content(text)
            case {"type": "image", "source": {"data": str(data)}} | {
                "type": "image",
                "data": str(data),
            }:
                yield Content("", (f"data:image;base64,{data}",))
            case {"image_url": str(url) | {"url": str(url)}} | {
                "type": "image",
                "source": {"url": str(url)} | {"path": str(url)},
            }:
                yield _image(url)
            case {"image_urls": list(urls)}:
                yield from map(_image, urls)
            case {"type": "encrypted_content" | "fallback" | "input_image"}:
                continue
            case {"type": str(kind), "source": {"data": _}} | {
                "type": "file" | "input_file" | "input_audio" | "audio" as kind
            }:
                yield Content(f"[{kind}]")
            case _:
                yield Content(json.dumps(part, ensure_ascii=False))


def _image(place: str) -> Content:
    """An image on the web is named, never fetched."""
    if not place.startswith("data:") and "://" in place:
        return Content(f"[image: {place}]")
    return Content("", (place,))


def time_of(value: Any) -> datetime | None:
    """From ISO text, or seconds or milliseconds since 1970. A time without a zone is UTC."""
    if not value:
        return None
    try:
        return in_utc(_TIME.validate_python(value))
    except (ValueError, OverflowError):
        return None


def exit_code(value: int | str | None) -> int:
    return int(value or 0)
