import subprocess
import sys

import pytest

from runbook_sandbox import Sandbox, SandboxError, Spec, available_backend, diagnose
from runbook_sandbox.backends import engine, image
from tests.support.sandboxes import require


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")


@pytest.fixture
def no_bwrap(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_importing_the_package_does_not_load_docker():
    code = "import sys, runbook_sandbox; sys.exit('docker' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_working_backend_passes_its_checks(backend):
    assert {check.ok for check in diagnose(backend)} == {True}


def test_docker_is_the_default(monkeypatch):
    require("docker", monkeypatch)
    assert available_backend(None) == "docker"


def test_bubblewrap_serves_when_no_engine_answers(monkeypatch, no_engine):
    require("bubblewrap", monkeypatch)
    assert available_backend(None) == "bubblewrap"


def test_a_named_backend_is_never_swapped(no_engine, tmp_path):
    with pytest.raises(SandboxError, match="No Docker engine answers; install Docker"):
        available_backend("docker")
    with Sandbox(Spec("docker", tmp_path)) as sandbox:  # noqa: SIM117
        with pytest.raises(SandboxError, match="No Docker engine answers; install Docker"):
            sandbox.run("true")


def test_an_engine_that_the_user_may_not_use_is_told_from_a_missing_one(monkeypatch, no_engine):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("socket.socket.connect", refuse)  # root may use any real socket
    (check,) = diagnose("docker")
    assert "may not use" in check.detail
    assert "`docker` group" in check.fix


def test_with_neither_backend_the_refusal_says_what_to_install(no_engine, no_bwrap):
    with pytest.raises(SandboxError, match=r"install Docker.*install bubblewrap"):
        available_backend(None)
    with pytest.raises(SandboxError, match="bubblewrap"):
        available_backend("bubblewrap")
    for backend in ("docker", "bubblewrap"):
        (check,) = diagnose(backend)
        assert not check.ok
        assert "install" in check.fix


def test_bwraps_own_complaint_is_passed_on(monkeypatch, tmp_path, no_engine):
    require("bubblewrap", monkeypatch)
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "could not start (bwrap: no namespaces)" in diagnose("bubblewrap")[0].detail
    with pytest.raises(SandboxError, match="No sandbox is available"):
        available_backend(None)


def test_an_unknown_backend_is_refused(tmp_path):
    for attempt in (available_backend, diagnose, lambda name: Sandbox(Spec(name, tmp_path))):
        with pytest.raises(SandboxError, match="choose docker or bubblewrap"):
            attempt("none")


def test_the_image_is_built_on_first_use_and_only_then(monkeypatch, tmp_path):
    require("docker", monkeypatch)
    with engine.connect() as api:
        # Another name for the same base gives a new tag, whose layers are all cached.
        base = f"runbook-test-base:{abs(hash(tmp_path))}"
        api.tag(image.chosen_base(None) or "debian:bookworm-slim", base)
        try:
            assert [check.ok for check in diagnose("docker", base)] == [True, False]
            lines = []
            spec = Spec("docker", tmp_path, base_image=base, progress=lines.append)
            for sandbox in [Sandbox(spec), Sandbox(spec)]:
                assert sandbox.run("true").exit_code == 0
                sandbox.close(wait=True)
            assert sum(line.startswith("Building the sandbox image") for line in lines) == 1
            assert [check.ok for check in diagnose("docker", base)] == [True, True]
        finally:
            api.remove_image(base)
            if image.is_built(api, base):
                api.remove_image(image.tag(base))


def test_a_failed_build_names_the_cause_and_the_way_out(monkeypatch, tmp_path):
    spec = Spec(require("docker", monkeypatch), tmp_path, base_image="Not A Name")
    with Sandbox(spec) as sandbox, pytest.raises(SandboxError) as caught:
        sandbox.run("true")
    assert "could not be built (invalid reference format" in str(caught.value)
    assert "RUNBOOK_BASE_IMAGE" in str(caught.value)
