"""Images, in the two formats that every server reads."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path

from runbook.errors import UsageError

_MEDIA_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg"}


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
            if media_type is None or is_rotated:
                mode = "RGBA" if picture.has_transparency_data else "RGB"
                png = io.BytesIO()
                ImageOps.exif_transpose(picture).convert(mode).save(png, "PNG", compress_level=3)
                media_type, data = "image/png", png.getvalue()
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        raise UsageError("The data is not an image, or is damaged.") from None
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
