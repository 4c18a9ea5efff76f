"""The host's end of the channel: a backend's process, and frames over its standard streams."""

import json
import os
import socket
import subprocess
import threading
from contextlib import suppress

from .backends.launch import Launch
from .guest.protocol import PREFIX, Header, lengths
from .spec import printable

SEND_SECONDS = 60
EXIT_SECONDS = 120


class Channel:
    """Make it on a thread that lasts: bubblewrap dies with the thread that started it."""

    def __init__(self, launch: Launch) -> None:
        self._stop_signal = launch.stop_signal
        self._sending = threading.Lock()
        self._signalling = threading.Lock()
        self._stopped = False
        # Unlike a pipe, a socket can time out and can be shut under a blocked writer.
        self._input, theirs = socket.socketpair()
        self._input.settimeout(SEND_SECONDS)
        try:
            self._process = subprocess.Popen(
                launch.command,
                env=launch.env,
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=launch.files,
                start_new_session=True,  # no terminal to type into, and no Ctrl-C from it
            )
        finally:
            theirs.close()
            for descriptor in launch.files:
                os.close(descriptor)

    def send(self, frame: bytes) -> None:
        """Send a frame. If that fails the channel stops, which `receive` then reports."""
        with self._sending:
            try:
                self._input.sendall(frame)
            except OSError:
                self.stop()
            except BaseException:
                self.stop()  # half a frame may have gone out
                raise

    def receive(self) -> tuple[Header, bytes]:
        header_size, body_size = lengths(self._read(PREFIX.size))
        return json.loads(self._read(header_size)), self._read(body_size)

    def _read(self, size: int) -> bytes:
        assert self._process.stdout
        data: bytes = self._process.stdout.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def stop(self) -> None:
        """Tell the backend to end, without waiting for it."""
        with self._signalling:
            if not self._stopped:
                self._stopped = True
                with suppress(OSError):
                    os.killpg(self._process.pid, self._stop_signal)
                with suppress(OSError):
                    self._input.shutdown(socket.SHUT_RDWR)

    def finish(self) -> str:
        """Wait until the backend has ended, and return the last line of its standard error."""
        self.stop()
        assert self._process.stdout
        assert self._process.stderr
        self._process.stdout.close()
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with self._sending:
            self._input.close()
        with self._process.stderr as errors:
            last_words: bytes = errors.read(1 << 16)
        return printable(last_words.decode(errors="replace").strip().rpartition("\n")[2])
