import json
import os
import socket

import pytest

from runbook_sandbox import Sandbox, SandboxError, SandboxFileError, Spec
from tests.support.sandboxes import require

CANARY = "canary-5b1e0c"


def test_a_listener_on_the_hosts_loopback_is_out_of_reach(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = sandbox.run(f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "Connection refused" in result.output
    assert sandbox.run("awk 'NR > 1' /proc/net/route").output == ""


def test_a_host_file_is_out_of_reach_even_through_a_link(sandbox, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text(CANARY)
    (sandbox.workspace / "link").symlink_to(secret)
    result = sandbox.run(f"cat {secret} link {__file__}")
    (sandbox.workspace / "link").unlink()
    assert result.output.count("No such file") == 3
    sandbox.run(f"ln -s {secret} /tmp/link")
    with pytest.raises(SandboxFileError):
        sandbox.read("/tmp/link", 100)


def test_the_controllers_environment_and_proxy_settings_stay_outside(start, monkeypatch, tmp_path):
    proxies = {"proxies": {"default": {"httpProxy": f"http://{CANARY}@proxy.invalid"}}}
    (tmp_path / "config.json").write_text(json.dumps(proxies))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", CANARY)
    sandbox = start()
    seen = sandbox.run("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline").output
    assert "RUNBOOK_SOCKET" in seen
    assert CANARY not in seen
    if sandbox.spec.backend == "docker":
        import docker

        with docker.from_env().api as api:
            container = api.inspect_container(sandbox.workspace.parent.name)
        assert CANARY not in json.dumps(container)
        assert container["HostConfig"]["LogConfig"]["Type"] == "none"


def test_sandboxes_share_nothing(sandbox, start):
    (sandbox.workspace / "scope").write_text(CANARY)
    sandbox.run("cp scope /tmp/scope")
    assert start().run(f"grep -rs {CANARY} /workspace /workspace/../tmp /run").output == ""


def test_the_workspace_and_its_hard_links_cannot_be_changed(sandbox, tmp_path):
    stored = tmp_path / "stored"
    stored.write_text(CANARY)
    stored.chmod(0o666)
    os.link(stored, sandbox.workspace / "linked")
    assert sandbox.run("cat linked").output == CANARY
    for command in ("echo x >> linked", "rm linked", "chmod 0 linked", "touch new"):
        assert "Read-only file system" in sandbox.run(command).output
    assert sandbox.run("ln linked /tmp/linked").exit_code != 0
    assert stored.read_text() == CANARY


def test_only_scratch_is_writable(sandbox):
    folders = "find / -maxdepth 2 -type d -writable ! -path '/tmp/*' ! -path '/proc/*' 2>/dev/null"
    assert set(sandbox.run(folders).output.split()) - {"/dev/mqueue", "/dev/pts"} == {
        "/tmp",
        "/dev/shm",
    }


def test_commands_have_no_privileges(sandbox):
    lines = sandbox.run("cat /proc/self/status").output.splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"]
    assert {int(status[f"Cap{kind}"][0], 16) for kind in ("Eff", "Prm", "Bnd", "Amb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
    assert "Operation not permitted" in sandbox.run("unshare --user true").output


def test_commands_cannot_stop_the_guest_or_write_to_its_channel(sandbox):
    assert sandbox.run("for s in INT TERM STOP KILL; do kill -$s 1; done").exit_code == 0
    assert "Permission denied" in sandbox.run("echo forged > /proc/1/fd/1").output


def test_bubblewrap_refuses_memory_that_its_limit_could_not_see(monkeypatch, tmp_path):
    with Sandbox(Spec(require("bubblewrap", monkeypatch), tmp_path)) as sandbox:
        hidden = sandbox.run("python3 -c 'import os; os.memfd_create(\"x\")'")
        assert "Function not implemented" in hidden.output
        assert "not permitted" in sandbox.run("prlimit --pid 1 --nofile=3").output
        assert sandbox.run("ulimit -n 100").exit_code == 0


def test_extra_mounts_are_read_only(start, tmp_path):
    tool = tmp_path / "tool"
    tool.write_text(CANARY)
    tool.chmod(0o666)
    result = start(mounts=[(tool, "/opt/a/tool")]).run("cat /opt/a/tool; echo x > /opt/a/tool")
    assert result.output.startswith(CANARY)
    assert "Read-only file system" in result.output


def test_a_missing_mount_is_named(start, tmp_path):
    with pytest.raises(SandboxError, match="absent in the sandbox, because it does not exist"):
        start(mounts=[(tmp_path / "absent", "/opt/a")]).run("true")
