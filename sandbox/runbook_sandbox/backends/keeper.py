"""A process that owns one container and joins its own standard streams to the guest's.

It outlives a controller that is killed, so it can remove even a container that was made and
never started, which Docker would keep for ever. It also keeps the SDK out of the controller.
"""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.utils.socket import STDOUT, frames_iter

from ..guest.protocol import encode
from ..spec import SandboxError, printable
from . import engine, image

POLL_SECONDS = 0.1
REMOVAL_SECONDS = 30


def write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


class Keeper:
    def __init__(self, order: dict[str, Any]) -> None:
        self._order = order
        self._done = threading.Event()
        self._terminated = False
        self._changing = threading.Lock()  # held while the container is made and started
        self._made: tuple[APIClient, str] | None = None
        self._trouble = ""

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))
        self._in_background(self._start_and_copy_output)
        while not self._terminated and os.getppid() == self._order["parent"]:
            if self._done.wait(POLL_SECONDS):
                break
        self._changing.acquire()
        # The host reports only the last line, and a gone engine is the cause of a broken stream.
        last_words = self._trouble
        try:
            if self._made:
                remove(*self._made)
        except OSError:
            last_words = engine.GONE
        if last_words:
            with suppress(OSError):
                print(last_words, file=sys.stderr, flush=True)

    def _in_background(self, work: Callable[[], None]) -> None:
        def report_and_finish() -> None:
            try:
                work()
            except SandboxError as error:
                with suppress(OSError):
                    write(encode({"kind": "error", "text": str(error)}))
            except OSError as error:
                self._trouble = printable(str(error))
            finally:
                self._done.set()

        threading.Thread(target=report_and_finish, daemon=True).start()

    def _start_and_copy_output(self) -> None:
        def progress(line: str) -> None:
            write(encode({"kind": "progress", "text": line}))

        api = engine.connect()
        with engine.explained("build the sandbox image"):
            tag = self._order["image"] or image.ensure(api, self._order["base"], progress)
        with self._changing, engine.explained("start the sandbox"):
            made = api.create_container(tag, **self._order["container"])
            container = made["Id"]
            self._made = api, container
            # An engine without cgroups drops the limit, and only warns.
            if "pids limit discarded" in str(made.get("Warnings")).lower():
                raise SandboxError(
                    "This Docker engine cannot limit a sandbox's processes; use `--sandbox "
                    "bubblewrap`, or give the engine cgroups (version 2, if it is rootless)."
                )
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            stream = api.attach_socket(container, streams)
            api.start(container)
        connection = getattr(stream, "_sock", stream)
        connection.settimeout(None)

        def copy_input() -> None:
            while data := os.read(0, 1 << 18):
                connection.sendall(data)

        self._in_background(copy_input)
        for source, data in frames_iter(stream, tty=False):  # type: ignore[no-untyped-call]
            if source == STDOUT:
                write(data)
            else:
                os.write(2, data)


def remove(api: APIClient, container: str) -> None:
    deadline = time.monotonic() + REMOVAL_SECONDS
    while time.monotonic() < deadline:
        try:
            api.remove_container(container, force=True, v=True)
        except NotFound:
            return
        except APIError:  # the engine is removing it already
            time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    try:
        Keeper(json.loads(sys.argv[1])).run()
    finally:
        os._exit(0)  # the copying threads may be blocked on a stream
