"""Reaching the background process of a session: one JSON request a connection."""

import json
import os
import re
import secrets
import shutil
import socket
import stat
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from runbook.cli.terminal import warn
from runbook.errors import RunbookError, UsageError

Json = dict[str, Any]

ABOUT = "about.json"
# Always named from inside its folder, since a socket's path is limited to about 100 bytes.
_SOCKET = "socket"


def home() -> Path:
    """Holds a folder for each session. Only this user can enter it."""
    folder = Path(tempfile.gettempdir(), f"runbook-workspaces-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise RunbookError(f"{folder} is not private to you: remove it, or set TMPDIR.")
    return folder


def spawn() -> str:
    """Start a session's process, which shares no stream or terminal with the caller."""
    import subprocess

    folder = home() / secrets.token_hex(4)
    folder.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(folder):
            listener.bind(_SOCKET)
        listener.listen()
        subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.holder", folder],
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    return folder.name


def ask(name: str, request: Json) -> Json:
    with _connect(name) as connection, suppress(ConnectionError):
        send(connection, request)
        for reply in map(json.loads, connection.makefile("rb")):
            if "progress" in reply:
                warn(reply["progress"])
            elif "error" in reply:
                raise (UsageError if reply["is_usage"] else RunbookError)(reply["error"])
            else:
                return dict(reply)
    raise RunbookError(f"The session {name} ended before it answered: start another.")


def send(connection: socket.socket, message: Json) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def live() -> list[Json]:
    found = []
    for about in home().glob(f"*/{ABOUT}"):
        with suppress(RunbookError, FileNotFoundError), _connect(about.parent.name):
            found.append(json.loads(about.read_bytes()))
    return sorted(found, key=lambda session: session["started"])


def _connect(name: str) -> socket.socket:
    folder = home() / name
    if re.fullmatch("[0-9a-f]+", name):
        connection = socket.socket(socket.AF_UNIX)
        try:
            with chdir(folder):
                connection.connect(_SOCKET)
        except ConnectionRefusedError:  # its process was killed
            shutil.rmtree(folder, ignore_errors=True)
        except FileNotFoundError:
            pass
        else:
            return connection
        connection.close()
    raise RunbookError(f"There is no session {name!r}: `runbook workspace list` shows those open.")
