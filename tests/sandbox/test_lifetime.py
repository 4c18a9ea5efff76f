import contextlib
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from runbook_sandbox import Pool, Sandbox, SandboxError, Spec
from runbook_sandbox.folder import locked
from tests.support.sandboxes import require

CONTROLLER = """
import pathlib, signal, sys
from runbook_sandbox import Pool, Spec
signal.signal(signal.SIGINT, signal.default_int_handler)
pool = Pool(Spec(sys.argv[1], pathlib.Path(sys.argv[2])))
sandbox = pool.take()
"""
ANNOUNCE = """python3 -IS -c 'import os, socket
client = socket.socket(socket.AF_UNIX)
client.connect(os.environ["RUNBOOK_SOCKET"])
client.sendall(b"{}\\n")
client.recv(1)'"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def containers(backend, root):
    if backend != "docker":
        return []
    import docker

    with docker.from_env().api as api:
        everything = api.containers(all=True)
    return [c for c in everything if any(str(root) in m.get("Source", "") for m in c["Mounts"])]


def processes(root):
    """Those whose command names the test's own folder."""
    everything = psutil.process_iter(["cmdline"])
    return [p for p in everything if str(root) in " ".join(p.info["cmdline"] or [])]


def nothing_runs(backend, root):
    return not processes(root) and not containers(backend, root)


@contextlib.contextmanager
def controller(backend, root, code):
    command = [sys.executable, "-c", CONTROLLER + code, backend, root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda n: n.name)
def test_nothing_outlives_a_controller_that_is_signalled(backend, tmp_path, number):
    command = f"setsid bash -c 'sleep 60; : {tmp_path}' & {ANNOUNCE}; wait"
    code = (
        f"pool.warm(); sandbox.on_request = lambda r: print(flush=True); sandbox.run({command!r})"
    )
    with controller(backend, tmp_path, code) as process:
        assert process.stdout.readline()
        assert any(found.name() == "bash" for found in processes(tmp_path))
        process.send_signal(number)
        process.wait()
    eventually(lambda: nothing_runs(backend, tmp_path))
    assert bool(list(tmp_path.iterdir())) == (number == signal.SIGKILL)


@pytest.mark.parametrize("moment", ["launched", "created"])
def test_nothing_outlives_a_controller_killed_during_the_start(backend, tmp_path, moment):
    with controller(backend, tmp_path, "sandbox.run('sleep 60')") as process:
        eventually(psutil.Process(process.pid).children)
        if (moment, backend) == ("created", "docker"):
            eventually(lambda: containers(backend, tmp_path))
        elif moment == "created":
            eventually(lambda: psutil.Process(process.pid).children(recursive=True)[1:])
    eventually(lambda: nothing_runs(backend, tmp_path))


def test_a_forked_child_does_not_keep_the_sandbox_alive(backend, tmp_path):
    code = "import os; sandbox.run('true'); os.fork() and print(flush=True); signal.pause()"
    with controller(backend, tmp_path, code) as process:
        process.stdout.readline()
        parent = psutil.Process(process.pid)
        (child,) = [p for p in parent.children() if p.cmdline() == parent.cmdline()]
    try:
        eventually(lambda: processes(tmp_path) == [child] and not containers(backend, tmp_path))
    finally:
        child.kill()


def test_everything_is_gone_by_the_time_a_controller_exits(backend, tmp_path):
    with controller(backend, tmp_path, "pool.warm(); sandbox.run('true'); pool.take()") as process:
        assert process.wait() == 0
    assert nothing_runs(backend, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_dead_controllers_folder_is_swept_and_others_are_kept(monkeypatch, tmp_path):
    spec = Spec(require("bubblewrap", monkeypatch), tmp_path)
    (tmp_path / "notes").mkdir()
    with Sandbox(spec) as living:
        kept = {tmp_path / "notes", living.workspace.parent}
        with controller(spec.backend, tmp_path, "print(flush=True); sandbox.run('sleep 60')") as p:
            p.stdout.readline()
            (dead,) = set(tmp_path.iterdir()) - kept
        eventually(lambda: not processes(dead))
        # A child that was still starting may hold the lock a little longer.
        with contextlib.suppress(FileNotFoundError), locked(dead):
            pass
        sweeper = Sandbox(spec)
        sweeper.wait_until_ready()
        sweeper.close(wait=True)
        assert set(tmp_path.iterdir()) == kept


def test_a_sandbox_that_dies_midway_says_so(backend, start, tmp_path):
    sandbox = start()
    sandbox.wait_until_ready()

    def die(request):
        if backend == "docker":
            import docker

            with docker.from_env().api as api:
                api.kill(sandbox.workspace.parent.name)
        else:
            (own,) = set(psutil.Process().children()) & set(processes(tmp_path))
            own.kill()

    sandbox.on_request = die
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"^The sandbox stopped unexpectedly.*\.$"):
            sandbox.run(f"{ANNOUNCE}; sleep 15")


def test_closing_interrupts_a_command_and_removes_everything(backend, start, tmp_path):
    sandbox = start()
    sandbox.on_request = lambda request: sandbox.close()
    with pytest.raises(SandboxError, match="is closed"):
        sandbox.run(f"{ANNOUNCE}; sleep 15")
    sandbox.close(wait=True)
    assert nothing_runs(backend, tmp_path)
    assert not sandbox.workspace.exists()


def test_a_pool_hands_out_each_sandbox_once(backend, tmp_path):
    with Pool(Spec(backend, tmp_path)) as pool:
        pool.warm()
        pool.warm()
        (waiting,) = tmp_path.iterdir()
        with pool.take() as first:
            assert first.workspace.parent == waiting
            assert first.run("touch /tmp/used").exit_code == 0
        with pool.take() as second:
            assert second.run("ls /tmp").output == ""
        pool.warm()
    eventually(lambda: not list(tmp_path.iterdir()))
    with pytest.raises(SandboxError, match="closed"):
        pool.take()


def test_a_sandbox_outlives_the_thread_that_made_it(start):
    with ThreadPoolExecutor(1) as thread:
        sandbox = thread.submit(start).result()
        thread.submit(sandbox.wait_until_ready).result()
    assert sandbox.run("sleep .1; echo here").output == "here\n"
