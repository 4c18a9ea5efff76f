"""Images, in the two formats that every server reads."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from runbook.errors import UsageError

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_MEDIA_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg"}
# In base64 this stays under the 20 MB that OpenAI takes, and a request through the sandbox too.
MAX_BYTES = 10_000_000


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    url: str = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", _data_url(self.data))

    @classmethod
    def open(cls, path: str | Path) -> "Image":
        try:
            return cls(Path(path).read_bytes())
        except OSError as error:
            raise UsageError(f"Cannot read the image {path}: {error.strerror}.") from None
        except UsageError:
            raise UsageError(f"{path} is not an image, or is damaged.") from None


def _data_url(data: bytes) -> str:
    from PIL import ExifTags, ImageOps
    from PIL import Image as Pillow

    try:
        with Pillow.open(io.BytesIO(data)) as picture:
            picture.load()
            media_type = _MEDIA_TYPES.get(picture.format or "")
            is_rotated = picture.getexif().get(ExifTags.Base.Orientation, 1) != 1
            if media_type is None or is_rotated or len(data) > MAX_BYTES:
                mode = "RGBA" if picture.has_transparency_data else "RGB"
                media_type, data = "image/png", _png(ImageOps.exif_transpose(picture).convert(mode))
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        raise UsageError("The data is not an image, or is damaged.") from None
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _png(picture: "Picture") -> bytes:
    while True:
        picture.save(png := io.BytesIO(), "PNG", compress_level=3)
        if png.tell() <= MAX_BYTES:
            return png.getvalue()
        side = int(max(picture.size) * 0.9 * (MAX_BYTES / png.tell()) ** 0.5)
        picture.thumbnail((side, side))
