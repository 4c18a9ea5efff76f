import os

import pytest

from runbook_sandbox import SandboxError, available_backend
from tests.bench.cambench.project import Project
from tests.support.sandboxes import local_base


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def project(tmp_path_factory, pytestconfig):
    try:
        available_backend("docker")
    except SandboxError as error:
        pytest.skip(str(error))
    base = os.environ.get("RUNBOOK_BASE_IMAGE") or local_base() or "debian:bookworm-slim"
    folder = tmp_path_factory.mktemp("project")
    cache = getattr(pytestconfig, "cache", None)
    project = Project(folder, cache.mkdir("sdists") if cache else folder, base)
    yield project
    project.close()
