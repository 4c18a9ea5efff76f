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


def launch(spec: Spec, folder: Folder) -> Launch:
    limits = spec.limits
    memory = limits.memory + limits.scratch + HEADROOM  # the kernel counts /tmp as memory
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
        "Tmpfs": {"/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={limits.scratch}"},
        "LogConfig": {"Type": "none"},
        "Mounts": [
            {"Type": "bind", "Source": host, "Target": guest, "ReadOnly": True}
            for host, guest in read_only_mounts(spec, folder)
        ],
    }
    container = {
        "name": folder.path.name,
        "entrypoint": guest_command(limits),
        "user": f"{NOBODY}:{NOBODY}",
        "hostname": "sandbox",
        "working_dir": "/workspace",
        "stdin_open": True,  # and it closes when the keeper's connection does
        "healthcheck": {"test": ["NONE"]},
        "use_config_proxy": False,
        "host_config": host_config,
    }
    order = {"container": container, "base": chosen_base(spec.base_image), "parent": os.getpid()}
    return Launch(
        [sys.executable, "-P", "-m", f"{__package__}.keeper", json.dumps(order)],
        {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        signal.SIGTERM,
    )
