"""What the backends have in common."""

import json
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..folder import Folder
from ..spec import MIB, Limits, SandboxError, Spec

NOBODY = 65534
SHARED_MEMORY = MIB
GUEST_PROGRAM = "/run/runbook"
BOOT = f"import sys; sys.path.append({GUEST_PROGRAM!r}); from guest.main import main; main()"


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    env: Mapping[str, str]
    stop_signal: signal.Signals
    files: Sequence[int] = field(default=())  # descriptors to hand over


def guest_command(limits: Limits, **rlimits: int) -> list[str]:
    rlimits = {"RLIMIT_CORE": 0, "RLIMIT_NOFILE": 4096, **rlimits}
    settings = json.dumps({"memory": limits.memory, "rlimits": rlimits})
    return ["python3", "-ISB", "-X", "utf8", "-c", BOOT, settings]


def read_only_mounts(spec: Spec, folder: Folder) -> list[tuple[str, str]]:
    mounts = [(str(folder.workspace), "/workspace"), (str(folder.program), GUEST_PROGRAM)]
    for host, guest in spec.mounts:
        if not Path(host).exists():
            raise SandboxError(f"Cannot mount {host} in the sandbox, because it does not exist.")
        mounts.append((str(Path(host).resolve()), str(guest)))
    return mounts
