"""The bubblewrap backend: namespaces around the host's own bash and Python."""

import os
import secrets
import shutil
import signal
import sys
from pathlib import Path

from ..folder import Folder
from ..spec import SandboxError, Spec
from . import seccomp
from .launch import NOBODY, SHARED_MEMORY, Launch, guest_command, read_only_mounts

INSTALL = "install bubblewrap 0.8 or later and python3 (apt install bubblewrap python3 ripgrep jq)"
SYSTEM_PATH = "/usr/bin:/bin"
SYSTEM = (
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/bin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache"),
)
# Neither Debian nor systemd gives these ids to anyone.
SPARE_USERS = range(60578, 61184)
# bwrap gives up the right to signal another user, so root's bwrap cannot take the guest with it
# when it dies. As process 1 of an outer namespace, it does.
ROOT_WRAPPER = "setpriv --pdeathsig KILL unshare --pid --kill-child --mount-proc"


def program() -> str:
    """The path of bwrap, if this machine has all that the backend needs."""
    if sys.platform != "linux":
        raise SandboxError("The bubblewrap sandbox runs only on Linux; use Docker here.")
    needed = ["bash", "python3", *(["setpriv", "unshare"] if os.geteuid() == 0 else [])]
    missing = [name for name in needed if not shutil.which(name, path=SYSTEM_PATH)]
    if missing:
        raise SandboxError(f"The bubblewrap sandbox needs {missing[0]} in /usr/bin; install it.")
    if path := shutil.which("bwrap"):
        return path
    raise SandboxError(f"The bwrap program was not found; {INSTALL}.")


def _identity() -> tuple[int, list[str], list[str]]:
    """The guest's user id, bwrap's options for it, and the words that precede its command."""
    if os.geteuid() != 0:
        return NOBODY, ["--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY)], []
    # A user namespace would only rename root, who would still own root's files and be free of
    # the process limit. So really change user, to one whose process count is hardly shared.
    user = secrets.choice(SPARE_USERS)
    needed = ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP")
    change = f"setpriv --reuid {user} --regid {user} --clear-groups"
    drop = "--inh-caps=-all --bounding-set=-all --"
    options = [word for name in needed for word in ("--cap-add", name)]
    return user, options, [*change.split(), *drop.split()]


def _descriptor(data: bytes) -> int:
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    return reader


def _bind(host: str, guest: str) -> list[str]:
    # bwrap would make the missing parents private to root.
    parents = [word for path in reversed(Path(guest).parents[:-1]) for word in ("--dir", str(path))]
    return [*parents, "--ro-bind", host, guest]


def launch(spec: Spec, folder: Folder) -> Launch:
    if spec.image:
        raise SandboxError(f"Only Docker can run the image {spec.image}; install and start it.")
    user, identity, change_user = _identity()
    command = ROOT_WRAPPER.split() if change_user else []
    command += [program(), "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL", *identity]
    command += [f"--unshare-{name}" for name in ("pid", "net", "ipc", "uts", "cgroup-try")]
    command += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", "--dir", "/etc"]
    sizes = dict.fromkeys(spec.scratch_folders, spec.limits.scratch) | {"/dev/shm": SHARED_MEMORY}
    for path, size in sizes.items():
        command += ["--perms", "1777", "--size", str(size), "--tmpfs", path]
    system = [(path, path) for path in SYSTEM if Path(path).exists()]
    for host, guest in system + read_only_mounts(spec, folder):
        command += _bind(host, guest)

    files = [_descriptor(seccomp.program())]
    command += ["--seccomp", str(files[0])]
    for path, text in {
        "/etc/passwd": f"nobody:x:{user}:{user}::/tmp:/bin/bash\n",
        "/etc/group": f"nogroup:x:{user}:\n",
        "/etc/hosts": "127.0.0.1 localhost sandbox\n",
    }.items():
        files.append(_descriptor(text.encode()))
        command += ["--perms", "0444", "--file", str(files[-1]), path]
    command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/workspace", "--"]
    command += [*change_user, *guest_command(spec.limits, RLIMIT_NPROC=spec.limits.processes)]
    return Launch(command, {"PATH": SYSTEM_PATH}, signal.SIGKILL, files)
