"""The sandbox's Docker image."""

import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..folder import locked
from ..spec import SandboxError
from . import engine

if TYPE_CHECKING:
    from docker import APIClient


def dockerfile() -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "Dockerfile"
    return in_wheel if in_wheel.exists() else package.parents[1] / "Dockerfile"


def chosen_base(base_image: str | None) -> str | None:
    return base_image or os.environ.get("RUNBOOK_BASE_IMAGE") or None


def tag(base: str | None) -> str:
    digest = hashlib.sha256(dockerfile().read_bytes() + b"\0" + (base or "").encode())
    return f"runbook-sandbox:{digest.hexdigest()[:16]}"


def is_built(api: "APIClient", base: str | None) -> bool:
    from docker.errors import NotFound

    try:
        api.inspect_image(tag(base))  # type: ignore[no-untyped-call]
    except NotFound:
        return False
    return True


def ensure(api: "APIClient", base: str | None, progress: Callable[[str], None]) -> str:
    """The image's tag, once it is built."""
    if not is_built(api, base):
        with locked(dockerfile()):  # sandboxes that start together share one build
            if not is_built(api, base):
                _build(api, base, progress)
    return tag(base)


def _build(api: "APIClient", base: str | None, progress: Callable[[str], None]) -> None:
    progress(f"Building the sandbox image {tag(base)}; this happens once.")
    for event in api.build(
        fileobj=io.BytesIO(dockerfile().read_bytes()),
        tag=tag(base),
        target="sandbox",
        buildargs={"BASE_IMAGE": base} if base else {},
        forcerm=True,
        rm=True,
        decode=True,
    ):
        if cause := engine.failure_in(event):
            raise SandboxError(
                f"The sandbox image could not be built ({cause}); check the "
                "network, or set RUNBOOK_BASE_IMAGE to a Debian image that Docker has."
            )
        # A download reports every few kilobytes; only its milestones are worth a line.
        text = "" if event.get("progressDetail") else event.get("stream") or event.get("status", "")
        for line in filter(str.strip, text.splitlines()):
            progress(line)
