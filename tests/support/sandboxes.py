"""Import `backend` into a test module to run its tests on Docker and on bubblewrap."""

import functools
import os
import tempfile
from pathlib import Path

import pytest

from runbook_sandbox import Sandbox, SandboxError, Spec, available_backend

LOCAL_BASE = "runbook-base:local"


@functools.cache
def local_base():
    import docker

    client = docker.from_env()
    try:
        return LOCAL_BASE if client.images.list(LOCAL_BASE) else None
    finally:
        client.close()


@functools.cache
def why_unusable(name):
    """Start one sandbox, which also builds the image before any test needs it."""
    with tempfile.TemporaryDirectory() as root:
        sandbox = Sandbox(Spec(name, Path(root)))
        try:
            sandbox.wait_until_ready()
        except SandboxError as error:
            return str(error)
        finally:
            sandbox.close(wait=True)
    return None


def require(name, monkeypatch):
    """Skip unless the backend works. Child processes inherit the choice of base image."""
    try:
        available_backend(name)
    except SandboxError as error:
        pytest.skip(str(error))
    if name == "docker" and not os.environ.get("RUNBOOK_BASE_IMAGE") and local_base():
        monkeypatch.setenv("RUNBOOK_BASE_IMAGE", local_base())
    if reason := why_unusable(name):
        pytest.skip(reason)
    return name


@pytest.fixture(params=["docker", "bubblewrap"])
def backend(request, monkeypatch):
    return require(request.param, monkeypatch)
