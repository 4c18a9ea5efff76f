"""Image files, named by their content."""

import base64
import hashlib
import io
from collections.abc import Container
from functools import lru_cache
from pathlib import Path

from runbook.files import write_whole

SUFFIXES = {"PNG": "png", "JPEG": "jpg", "MPO": "jpg", "WEBP": "webp", "GIF": "gif", "BMP": "bmp"}
FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP"]


class Images:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def add(self, source: str) -> str | None:
        """Keep a copy of a file or a `data:` URI. None if it is missing or is no image."""
        try:
            if source.startswith("data:"):
                data = base64.b64decode(source.partition(",")[2])
                name = _name_of(data)
            elif (file := Path(source)).is_file():
                status = file.stat()
                data, name = (
                    None,
                    _name_of_file(file.absolute(), status.st_ctime_ns, status.st_size),
                )
            else:
                return None
        except (OSError, ValueError):
            return None
        if not self.path(name).exists():
            write_whole(self.path(name), data or Path(source).read_bytes())
        return name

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
    return f"{hashlib.sha256(data).hexdigest()[:40]}.{_suffix(io.BytesIO(data))}"


def _suffix(stream: io.BufferedReader | io.BytesIO) -> str:
    from PIL import Image

    try:
        return SUFFIXES[Image.open(stream, formats=FORMATS).format or ""]
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from error
