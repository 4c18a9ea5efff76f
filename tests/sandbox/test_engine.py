"""An engine that fails, or cannot do what the sandbox asks."""

import json

import pytest

from runbook_sandbox import Sandbox, SandboxError, Spec, diagnose
from tests.support.engines import HANG_UP, scripted_engine

STEP = {"stream": "Step 1/6"}


@pytest.fixture(autouse=True)
def docker_config(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    return tmp_path / "config.json"


def failure(root, **options):
    sandbox = Sandbox(Spec("docker", root, **options))
    with pytest.raises(SandboxError) as caught:
        sandbox.run("true")
    sandbox.close(wait=True)
    return str(caught.value)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({"error": "no space"}, "The sandbox image could not be built (no space); check"),
        ({"errorDetail": {"message": "no space"}}, "The sandbox image could not be built (no sp"),
        (HANG_UP, "Cannot build the sandbox image, because the Docker engine stopped answering;"),
    ],
)
def test_a_build_that_fails_midway(monkeypatch, tmp_path, event, expected):
    with scripted_engine(monkeypatch, {"/build": [STEP, event]}):
        assert failure(tmp_path).startswith(expected)


@pytest.mark.filterwarnings("ignore:docker-credential")
def test_a_missing_credential_helper_is_named(monkeypatch, tmp_path, docker_config):
    docker_config.write_text(json.dumps({"credsStore": "absent"}))
    with scripted_engine(monkeypatch, {}):
        said = failure(tmp_path)
    assert said.startswith("Docker cannot build the sandbox image (docker-credential-absent not")


def test_an_engine_that_drops_the_process_limit_is_refused(monkeypatch, tmp_path):
    made = {"Id": "made", "Warnings": ["The cgroup is not mounted. PIDs limit discarded."]}
    with scripted_engine(monkeypatch, {"/containers/create": made}) as requests:
        assert "cannot limit a sandbox's processes" in failure(tmp_path, image="own")
    assert requests[-2:] == ["POST /containers/create", "DELETE /containers/made"]


def test_an_engine_that_stops_during_the_checks(monkeypatch):
    with scripted_engine(monkeypatch, {"/images": [HANG_UP]}):
        (check,) = diagnose("docker")
    assert not check.ok and "stopped answering" in check.detail
