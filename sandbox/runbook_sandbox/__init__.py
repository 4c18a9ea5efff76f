"""Runs shell commands in isolation, under Docker or bubblewrap."""

from .backends import engine as docker_engine
from .backends.checks import available_backend, diagnose
from .folder import sweep
from .guest.protocol import GUEST_HTTP_PORT
from .pool import Pool
from .sandbox import Sandbox
from .spec import (
    Backend,
    Check,
    HttpRequest,
    HttpResponse,
    Limits,
    Result,
    SandboxError,
    SandboxFileError,
    Spec,
)

__all__ = [
    "GUEST_HTTP_PORT",
    "Backend",
    "Check",
    "HttpRequest",
    "HttpResponse",
    "Limits",
    "Pool",
    "Result",
    "Sandbox",
    "SandboxError",
    "SandboxFileError",
    "Spec",
    "available_backend",
    "diagnose",
    "docker_engine",
    "sweep",
]
