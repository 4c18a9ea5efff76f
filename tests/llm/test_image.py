import base64
import io
import random

import pytest
from PIL import ExifTags
from PIL import Image as Pillow

from runbook.errors import UsageError
from runbook.llm import Image


def encoded(kind, mode="RGB", **options):
    file = io.BytesIO()
    Pillow.new("RGB", (60, 20), "red").convert(mode).save(file, kind, **options)
    return file.getvalue()


def sent(data):
    header, _, content = Image(data).url.partition(";base64,")
    return header, base64.b64decode(content)


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_png_and_jpeg_are_sent_as_they_are(kind):
    assert sent(encoded(kind)) == (f"data:image/{kind}", encoded(kind))


@pytest.mark.parametrize(("kind", "mode"), [("webp", "RGBA"), ("gif", "P"), ("tiff", "CMYK")])
def test_other_formats_become_png(kind, mode):
    header, data = sent(encoded(kind, mode, lossless=True))
    picture = Pillow.open(io.BytesIO(data))
    assert (header, picture.format, picture.size) == ("data:image/png", "PNG", (60, 20))
    assert picture.getpixel((0, 0))[:3] == (255, 0, 0)


def test_an_image_too_large_to_send_is_scaled_down():
    noise = Pillow.frombytes("RGB", (3000, 1500), random.Random(0).randbytes(3 * 3000 * 1500))
    noise.save(file := io.BytesIO(), "PNG", compress_level=0)
    data = sent(file.getvalue())[1]
    width, height = Pillow.open(io.BytesIO(data)).size
    assert len(data) <= 10_000_000 < file.tell()
    assert width > 2000 and width / height == pytest.approx(2, 0.01)


def test_a_photo_is_turned_upright():
    exif = Pillow.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert Pillow.open(io.BytesIO(sent(encoded("jpeg", exif=exif))[1])).size == (20, 60)


@pytest.mark.parametrize("content", [b"", b"plain text", encoded("png")[:60]])
def test_a_file_that_is_no_image_is_named(tmp_path, content):
    (tmp_path / "shot.png").write_bytes(content)
    with pytest.raises(UsageError, match=r"shot\.png is not an image"):
        Image.open(tmp_path / "shot.png")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.png: No such file"):
        Image.open(tmp_path / "gone.png")
