"""The Docker engine, with each of its failures told in a sentence."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..spec import SandboxError, printable

if TYPE_CHECKING:
    from docker import APIClient

START = "install Docker, start it and make sure that your user may use it"
JOIN = "join the `docker` group and log in again"
GONE = "the Docker engine stopped answering"


class Unreachable(SandboxError):
    def __init__(self, fault: str, fix: str) -> None:
        super().__init__(fault, fix)
        self.fault, self.fix = fault, fix

    def __str__(self) -> str:
        return f"{self.fault}; {self.fix}."


def connect(timeout: int = 60) -> "APIClient":
    import docker

    try:
        return docker.from_env(timeout=timeout).api  # asks the engine for its version
    except (docker.errors.DockerException, OSError) as error:
        # The SDK wraps the cause three deep, and keeps its name in the text.
        if "PermissionError" in str(error):
            raise Unreachable("Your user may not use the Docker engine", JOIN) from error
        raise Unreachable("No Docker engine answers", START) from error


@contextmanager
def explained(aim: str) -> Iterator[None]:
    """The SDK lets the errors of requests, urllib3 and credential helpers through as they are."""
    from docker.credentials.errors import StoreError
    from docker.errors import DockerException, StreamParseError
    from requests import RequestException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (DockerException, StoreError) as error:
        cause = printable(str(getattr(error, "explanation", None) or error)).rstrip(".")
        raise SandboxError(f"Docker cannot {aim} ({cause}).") from error
    except (RequestException, HTTPError, StreamParseError) as error:
        raise SandboxError(f"Cannot {aim}, because {GONE}; start it and try again.") from error


def failure_in(event: Mapping[str, Any]) -> str:
    """A build or a pull that fails has status 200, and says so in its stream."""
    return printable((event.get("errorDetail") or {}).get("message") or event.get("error", ""))


def pull(api: "APIClient", image: str, platform: str) -> None:
    for event in api.pull(image, platform=platform, stream=True, decode=True):
        if cause := failure_in(event):
            raise SandboxError(f"Docker cannot pull the image {image} ({cause.rstrip('.')}).")
