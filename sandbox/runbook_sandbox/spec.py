"""What callers pass to a sandbox, and what they get back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Backend = Literal["docker", "bubblewrap"]
Stop = Literal["time", "memory", "output"]

MIB = 1 << 20


class SandboxError(Exception):
    """The sandbox cannot do its work. The message is one sentence that says what to do."""


class SandboxFileError(SandboxError, OSError):
    """A file cannot be read inside the sandbox, which itself is still usable."""


@dataclass(frozen=True)
class Limits:
    memory: int = 2048 * MIB  # bytes, for all processes together
    processes: int = 512  # threads count too
    scratch: int = 256 * MIB  # bytes in /tmp, and in each of `Spec.writable`
    seconds: float = 30.0  # for each command
    output: int = MIB  # bytes, for each command

    def __post_init__(self) -> None:
        # Docker and tmpfs would take zero to mean "no limit".
        for name, value in vars(self).items():
            if not value > 0:
                raise SandboxError(f"The sandbox's {name} limit must be above zero, not {value}.")


@dataclass(frozen=True)
class Spec:
    backend: str  # a Backend
    root: Path
    limits: Limits = Limits()
    mounts: Sequence[tuple[Path | str, Path | str]] = ()  # read-only: (host path, guest path)
    base_image: str | None = None
    progress: Callable[[str], None] | None = None
    image: str | None = None  # Docker only: an image of the caller's, which the engine has
    writable: Sequence[str] = ()  # empty scratch folders besides /tmp; they hide what is there

    @property
    def scratch_folders(self) -> list[str]:
        return ["/tmp", *self.writable]


@dataclass(frozen=True)
class Result:
    output: str
    exit_code: int
    stopped: Stop | None
    seconds: float


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str
    body: bytes


@dataclass(frozen=True)
class HttpResponse:
    status: int
    content_type: str
    body: Iterable[bytes]


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    fix: str = ""


def printable(text: str) -> str:
    """One short line of someone else's text, safe to show in a terminal."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:400]).split())
