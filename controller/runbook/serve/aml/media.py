"""Images in requests and results, within the contract's limits."""

import base64
import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from runbook.serve.aml.contract import Content, ImagePart, ImageUrl, Part, RefusedError, TextPart

MIB = 2**20
IMAGE_BYTES = 10 * MIB
REQUEST_BYTES = 30 * MIB
REPLY_BYTES = 30 * MIB

_HEADER = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_TYPES = {".jpg": "image/jpeg", ".png": "image/png", ".webp": "image/webp"}


def text_of(content: Content | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.text for part in content if isinstance(part, TextPart) and part.text)
    return content or ""


def images_of(content: Content | None) -> list[str]:
    """As data URIs. The store would take anything else for the path of a file."""
    parts = content if isinstance(content, list) else []
    return [_data_uri(part.image_url.url) for part in parts if isinstance(part, ImagePart)]


def captioned(content: Content | None) -> list[Content | None]:
    """Where text and images alternate, cut so that each image stays with the text beside it."""
    if not isinstance(content, list):
        return [content]
    filled = (part for part in content if isinstance(part, ImagePart) or (part.text or "").strip())
    runs = [list(run) for _, run in groupby(filled, type)]
    pairs: list[list[Part]] = [a + b for a, b in zip(runs[::2], runs[1::2], strict=False)]
    if len(pairs) < 2:
        return [content]
    if len(runs) % 2:
        pairs[-1] += runs[-1]
    return [*pairs]


def decoded(uris: Iterable[str]) -> Iterator[bytes]:
    """Each image of one request, or a refusal."""
    from PIL import Image

    total = 0
    for uri in uris:
        try:
            data = base64.b64decode(uri.partition(",")[2])
            Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP"])
        except (OSError, ValueError, Image.DecompressionBombError):
            raise RefusedError(422, "An image is not a readable JPEG, PNG or WebP.") from None
        total += len(data)
        if len(data) > IMAGE_BYTES or total > REQUEST_BYTES:
            limits = f"{IMAGE_BYTES // MIB} MiB, and a request's {REQUEST_BYTES // MIB} MiB"
            raise RefusedError(413, f"An image may take {limits} in all.")
        yield data


class Attachments:
    """The images of one reply. The best results get theirs, while there is room."""

    def __init__(self, room: int) -> None:
        self._room = room

    def take(self, path: Path) -> ImagePart | None:
        if path.suffix not in _TYPES or not path.is_file():
            return None
        size = path.stat().st_size
        on_the_wire = size * 4 // 3 + 100
        if size > IMAGE_BYTES or on_the_wire > self._room:
            return None
        self._room -= on_the_wire
        url = f"data:{_TYPES[path.suffix]};base64,{base64.b64encode(path.read_bytes()).decode()}"
        return ImagePart(type="image_url", image_url=ImageUrl(url=url))


def _data_uri(url: str) -> str:
    header = _HEADER.match(url)
    if not header:
        raise RefusedError(422, "An image must be a Base64 data URI: no URL is ever fetched.")
    # Some encoders leave out the padding, and more than enough does no harm.
    return f"data:image;base64,{url[header.end() :]}=="
