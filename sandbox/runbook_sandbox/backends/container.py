"""The Docker backend: what the container looks like. `keeper` makes it and removes it."""

import json
import os
import signal
import sys

from ..folder import Folder
from ..spec import MIB, Spec
from .image import chosen_base
from .launch import NOBODY, SHARED_MEMORY, Launch, guest_command, read_only_mounts

# Room for the guest itself, and for it to stop a command before the kernel picks a victim.
HEADROOM = 256 * MIB
# In a project's image the first Python on PATH is the project's, which may be too old.
ANY_PYTHON = """
IFS=:
for folder in $PATH; do
    "$folder/python3" -IS -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null &&
        exec "$folder/python3" "$@"
done
echo "the image has no python3 of version 3.9 or later on its PATH" >&2
exit 1
"""


def launch(spec: Spec, folder: Folder) -> Launch:
    limits = spec.limits
    scratch = limits.scratch * len(spec.scratch_folders)  # which the kernel counts as memory
    memory = limits.memory + scratch + HEADROOM
    tmpfs = f"rw,exec,nosuid,nodev,mode=1777,size={limits.scratch}"
    host_config = {
        "AutoRemove": True,
        "NetworkMode": "none",
        "IpcMode": "private",
        "ReadonlyRootfs": True,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Init": False,
        "Memory": memory,
        "MemorySwap": memory,
        "PidsLimit": limits.processes,
        "ShmSize": SHARED_MEMORY,
        "Tmpfs": {"/tmp": tmpfs}
        | dict.fromkeys(spec.writable, f"{tmpfs},uid={NOBODY},gid={NOBODY}"),
        "LogConfig": {"Type": "none"},
        "Mounts": [
            {"Type": "bind", "Source": host, "Target": guest, "ReadOnly": True}
            for host, guest in read_only_mounts(spec, folder)
        ],
    }
    container = {
        "name": folder.path.name,
        "entrypoint": (["/bin/sh", "-c", ANY_PYTHON] if spec.image else []) + guest_command(limits),
        "user": f"{NOBODY}:{NOBODY}",
        "hostname": "sandbox",
        "working_dir": "/workspace",
        "stdin_open": True,  # and it closes when the keeper's connection does
        "healthcheck": {"test": ["NONE"]},
        "use_config_proxy": False,
        "host_config": host_config,
    }
    order = {
        "container": container,
        "image": spec.image,
        "base": chosen_base(spec.base_image),
        "parent": os.getpid(),
    }
    return Launch(
        [sys.executable, "-P", "-m", f"{__package__}.keeper", json.dumps(order)],
        {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        signal.SIGTERM,
    )
