"""Which backend this machine can run, and what to do if it cannot."""

import tempfile
from pathlib import Path

from ..sandbox import Sandbox, unknown_backend
from ..spec import Backend, Check, SandboxError, Spec
from . import bubblewrap, engine, image

ENGINE_SECONDS = 10
ALLOW_BUBBLEWRAP = f"{bubblewrap.INSTALL}, and allow it to make user namespaces"


def _docker_checks(base_image: str | None) -> list[Check]:
    try:
        api = engine.connect(ENGINE_SECONDS)
    except engine.Unreachable as error:
        return [Check("Docker engine", False, error.fault, error.fix)]
    base = image.chosen_base(base_image)
    try:
        with api, engine.explained("look for the sandbox image"):
            running = Check("Docker engine", True, f"version {api.version()['Version']}")
            if image.is_built(api, base):
                return [running, Check("sandbox image", True, image.tag(base))]
    except SandboxError as error:
        return [Check("Docker engine", False, str(error), engine.START)]
    fix = "run a query in agent mode, which builds it"
    return [running, Check("sandbox image", False, f"{image.tag(base)} is not built yet", fix)]


def _bubblewrap_check() -> Check:
    with tempfile.TemporaryDirectory() as root:
        sandbox = Sandbox(Spec("bubblewrap", Path(root)))
        try:
            absent = sandbox.run("for p in rg jq; do hash $p 2>/dev/null || echo $p; done").output
        except SandboxError as error:
            return Check("bubblewrap", False, str(error), ALLOW_BUBBLEWRAP)
        finally:
            sandbox.close(wait=True)
    if absent:
        detail = f"runs commands, but without {' and '.join(absent.split())}"
        return Check("bubblewrap", True, detail, "install the system's ripgrep and jq packages")
    return Check("bubblewrap", True, "runs commands")


def diagnose(backend: str, base_image: str | None = None) -> list[Check]:
    """Check what a backend needs, building nothing."""
    if backend == "docker":
        return _docker_checks(base_image)
    if backend == "bubblewrap":
        return [_bubblewrap_check()]
    raise unknown_backend(backend)


def available_backend(preferred: str | None = None) -> Backend:
    """The named backend if it is there; with none named, Docker, or else bubblewrap."""
    if preferred == "bubblewrap":
        bubblewrap.program()
        return "bubblewrap"
    if preferred not in (None, "docker"):
        raise unknown_backend(preferred)
    try:
        engine.connect(ENGINE_SECONDS).close()
    except SandboxError:
        if preferred:
            raise
    else:
        return "docker"
    if _bubblewrap_check().ok:
        return "bubblewrap"
    raise SandboxError(f"No sandbox is available; {engine.START}, or on Linux {ALLOW_BUBBLEWRAP}.")
