"""Runs a command with mounts or a network of its own."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

# Not all of `/`: bwrap remounts whatever is mounted beneath a folder, and fails if one of those
# goes away meanwhile, as the file systems of other tests' containers do.
NEEDED = (
    *("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/tmp", tempfile.gettempdir()),
    *(sys.base_prefix, sys.prefix, Path(__file__).resolve().parents[2]),
)


def apart(*options):
    """The words to put before the command. `options` are bwrap's."""
    binds = [word for path in NEEDED for word in ("--bind-try", path, path)]
    wrapper = list(map(str, ["bwrap", *binds, "--dev", "/dev", "--proc", "/proc", *options]))
    if not shutil.which("bwrap") or subprocess.run([*wrapper, sys.executable, "-c", ""]).returncode:
        pytest.skip("bubblewrap is not installed, or may not mount here")
    return wrapper
