"""Starts, measures and kills process trees.

A command's first process, its leader, adopts its orphaned descendants. So whatever a command
starts stays beneath the leader, even after setsid or a double fork, and any other child of
process 1 is a stray that a finished command left behind.
"""

from __future__ import annotations

import ctypes
import os
import re
import signal
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from .protocol import SOCKET_PATH

ENVIRONMENT = {
    "PATH": "/workspace/helpers:/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "TMPDIR": "/tmp",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "RUNBOOK_SOCKET": SOCKET_PATH,
}
PROC = Path("/proc")
OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36

_prctl = ctypes.CDLL(None).prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
_PARENT = re.compile(rb"^PPid:\s+(\d+)", re.MULTILINE)
_MEMORY = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB", re.MULTILINE)


def protect_self() -> None:
    """Commands share the guest's user, but must not trace it or open its channel in /proc."""
    _prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)


def spawn(command: str, env: dict[str, str], stdin: int, output: int) -> int:
    pid = os.fork()
    if pid:
        return pid
    try:
        signal.set_wakeup_fd(-1)
        for source, target in ((stdin, 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        os.setsid()
        _prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve("/bin/bash", ["bash", "-c", "--", command], {**ENVIRONMENT, **env})
    except (OSError, ValueError) as error:
        os.write(2, f"cannot run the command: {error}\n".encode())
    finally:
        os._exit(126)


def _read(path: Path | str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:  # the process has ended
        return b""


def _memory(folder: Path, status: bytes) -> int:
    sizes = _MEMORY.findall(status)
    if not sizes:  # the main thread has ended, but others may hold the memory
        with suppress(OSError):
            threads = (_MEMORY.findall(_read(t / "status")) for t in (folder / "task").iterdir())
            sizes = next(filter(None, threads), [])
    return sum(map(int, sizes)) * 1024


def trees() -> dict[int, dict[int, int]]:
    """For each child of process 1, the bytes of memory of each process in its tree."""
    children: dict[int, list[int]] = {}
    memory = {}
    for folder in PROC.iterdir():
        if folder.name.isdigit() and folder.name != "1":
            status = _read(folder / "status")
            if parent := _PARENT.search(status):
                children.setdefault(int(parent[1]), []).append(int(folder.name))
                memory[int(folder.name)] = _memory(folder, status)
    found = {}
    for top in children.get(1, []):
        tree = [top]
        for pid in tree:
            tree.extend(children.pop(pid, []))
        found[top] = {pid: memory[pid] for pid in tree}
    return found


def kill(pid: int, number: int = signal.SIGKILL) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def kill_strays(leaders: Collection[int]) -> None:
    """Kill every process in the sandbox that is not in the tree of one of these leaders."""
    if not leaders:
        kill(-1)
    elif any(top not in leaders for top in trees()):
        kill(-1, signal.SIGSTOP)  # so that no stray can fork its way out
        for top, tree in trees().items():
            if top not in leaders:
                for pid in tree:
                    kill(pid)
        kill(-1, signal.SIGCONT)


def kernel_memory_kills() -> int:
    """How many processes a container's memory limit has killed so far."""
    counters = b"".join(map(_read, OOM_COUNTERS))
    return sum(map(int, re.findall(rb"^oom_kill (\d+)", counters, re.MULTILINE)))
