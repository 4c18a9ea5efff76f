import pytest

from runbook_sandbox import Limits, Sandbox, Spec
from tests.support.sandboxes import backend  # noqa: F401

SMALL = Limits(memory=200 << 20, processes=64, scratch=8 << 20, seconds=20, output=100_000)


@pytest.fixture
def start(backend, tmp_path):  # noqa: F811
    """Starts sandboxes for one test."""
    started = []

    def start(**options):
        started.append(Sandbox(Spec(backend, tmp_path / "sandboxes", **options)))
        return started[-1]

    yield start
    for sandbox in started:
        sandbox.close()


@pytest.fixture(scope="session")
def running():
    sandboxes = {}
    yield sandboxes
    for sandbox in sandboxes.values():
        sandbox.close()


@pytest.fixture
def sandbox(backend, running, tmp_path_factory):  # noqa: F811
    """One sandbox with small limits for each backend, which must survive every test."""
    if backend not in running:
        running[backend] = Sandbox(Spec(backend, tmp_path_factory.mktemp("sandboxes"), SMALL))
    running[backend].on_request = running[backend].on_http = None
    yield running[backend]
    assert running[backend].run("echo usable").output == "usable\n"
