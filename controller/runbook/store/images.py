"""Image files, named by their content."""

import base64
import hashlib
import io
from collections.abc import Container
from functools import lru_cache
from pathlib import Path
from typing import IO

from runbook.errors import RunbookError
from runbook.files import write_whole

SUFFIXES = {"PNG": "png", "JPEG": "jpg", "MPO": "jpg", "WEBP": "webp", "GIF": "gif", "BMP": "bmp"}
FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP"]
MAX_BYTES = 100_000_000
MAX_PIXELS = 80_000_000


class Images:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def add(self, source: str) -> str | None:
        """Keep a copy of a file or a `data:` URI. None if it is missing, no image or too large."""
        try:
            if source.startswith("data:"):
                data = base64.b64decode(source.partition(",")[2])
                name = _name_of(data)
            elif (file := Path(source)).is_file() and (status := file.stat()).st_size <= MAX_BYTES:
                name = _name_of_file(file.absolute(), status.st_ctime_ns, status.st_size)
                if self._holds(name, status.st_size):
                    return name
                data = file.read_bytes()
            else:
                return None
        except (OSError, ValueError):
            return None
        if not self._holds(name, len(data)):
            try:
                write_whole(self.path(name), data)
            except OSError as error:
                raise RunbookError(f"Cannot write in {self.folder}: {error.strerror}.") from error
        return name

    def _holds(self, name: str, size: int) -> bool:
        """A power cut can leave a file empty."""
        path = self.path(name)
        return path.is_file() and path.stat().st_size == size

    def keep_only(self, names: Container[str]) -> None:
        for path in self.folder.glob("*/*"):
            if path.name not in names:
                path.unlink()


@lru_cache(maxsize=65536)
def _name_of_file(file: Path, *_version: int) -> str:
    with file.open("rb") as stream:
        # The header first: a log can name any file, of any size.
        suffix = _suffix(stream)
        stream.seek(0)
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()[:40]}.{suffix}"


def _name_of(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise ValueError("too many bytes")
    return f"{hashlib.sha256(data).hexdigest()[:40]}.{_suffix(io.BytesIO(data))}"


def _suffix(stream: IO[bytes]) -> str:
    return SUFFIXES[_format(stream, FORMATS)]


def is_usable(file: Path) -> bool:
    """Whether it is an image within the limits, by its header."""
    try:
        return file.is_file() and file.stat().st_size <= MAX_BYTES and bool(_format(file, None))
    except (OSError, ValueError):
        return False


def _format(source: Path | IO[bytes], formats: list[str] | None) -> str:
    from PIL import Image

    try:
        with Image.open(source, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError("too many pixels")
            return image.format or ""
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from error
