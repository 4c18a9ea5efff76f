"""Fills a sandbox's folder with the kit and the haystack."""

import errno
import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runbook.agents import briefing
from runbook.agents.cache import Cache, file_name
from runbook.agents.overviews import Overviews
from runbook.evidence.inquiry import Inquiry
from runbook.kit import Kit

QUESTION_IMAGE = "question.png"


def seed(
    folder: Path, inquiry: Inquiry, kit: Kit, agent: str, cache: Cache, overviews: Overviews
) -> Iterator[None]:
    """Yields now and then, so that the caller can stop once the workspace is no longer needed."""
    haystack = inquiry.haystack
    context = briefing.template_context(inquiry, kit, agent)
    seed_kit(folder, inquiry, kit, context)
    for run, id in enumerate(haystack.ids):
        yield
        link(cache.file(run), f"{folder}/trajectories/{file_name(id)}")
    for path in kit.paths("manifests"):
        yield
        if text := kit.render(path, haystack=overviews, **context):
            _write(folder / path, f"{text}\n".encode())
    pictured = haystack.steps(haystack.has_image.nonzero()[0].tolist())
    for name in {name for step in pictured for name in step.images}:
        yield
        link(str(haystack.images.path(name)), f"{folder}/screenshots/{name}")


def seed_kit(folder: Path, inquiry: Inquiry, kit: Kit, context: dict[str, Any]) -> None:
    """The folders, the helpers, the workflows and the question."""
    for name in ("helpers", "workflows", "manifests", "trajectories", "screenshots"):
        (folder / name).mkdir()
        (folder / name).chmod(0o755)
    for path in kit.paths("helpers"):
        _write(folder / path, kit.files[path], 0o755)
    for path, text in briefing.workflows(kit, context).items():
        _write(folder / path, f"{text}\n".encode())
    _write(folder / "question.md", f"{inquiry.text}\n".encode())
    if inquiry.image:
        _write(folder / QUESTION_IMAGE, _as_png(inquiry.image))


def _as_png(file: Path) -> bytes:
    from PIL import Image, ImageOps

    png = io.BytesIO()
    with Image.open(file) as picture:
        ImageOps.exif_transpose(picture).convert("RGBA").save(png, "PNG", compress_level=1)
    return png.getvalue()


def _write(path: Path, content: bytes, mode: int = 0o644) -> None:
    """The guest is another user, so the mode cannot be left to the umask."""
    path.write_bytes(content)
    path.chmod(mode)


def link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except FileNotFoundError:
        pass  # it was forgotten a moment ago, or is a screenshot that was deleted by hand
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EPERM, errno.EMLINK, errno.ENOTSUP):
            raise
        shutil.copy(source, target)  # some file systems have no hard links
