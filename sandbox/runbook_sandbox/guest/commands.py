"""Runs the host's commands and holds them to their limits."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from . import processes
from .protocol import Header

WATCH_SECONDS = 0.025
PIPE_BYTES = 1 << 16


class Command:
    def __init__(self, request: Header, stdin: bytes) -> None:
        self.id = request["id"]
        self.output = bytearray()
        self.stopped: str | None = None
        self.kills_before = processes.kernel_memory_kills()
        self._max_output = request["max_output"]
        self._unsent = memoryview(stdin)
        self._ended = False
        self._loop = asyncio.get_running_loop()

        self._reader, theirs_out = os.pipe()
        theirs_in, self._writer = os.pipe()
        # With no input, not even an empty pipe: ripgrep would search that, not the folder.
        source = theirs_in if request["stdin"] else os.open(os.devnull, os.O_RDONLY)
        try:
            self.pid = processes.spawn(request["command"], request["env"], source, theirs_out)
        except OSError:
            os.close(self._reader)
            os.close(self._writer)
            raise
        finally:
            for descriptor in {theirs_in, theirs_out, source}:
                os.close(descriptor)
        os.set_blocking(self._reader, False)
        os.set_blocking(self._writer, False)
        self._loop.add_reader(self._reader, self._collect)
        self._loop.add_writer(self._writer, self._feed)
        self._timer = self._loop.call_later(request["seconds"], self.stop, "time")

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        if not self._ended:
            processes.kill(self.pid)
            processes.kill(-self.pid)

    def finish(self) -> None:
        self._ended = True
        self._timer.cancel()
        while self._collect():
            pass
        self._loop.remove_reader(self._reader)
        os.close(self._reader)
        self._close_input()

    def _collect(self) -> bool:
        """Take some output, and say whether more may be waiting."""
        try:
            data = os.read(self._reader, PIPE_BYTES)
        except BlockingIOError:
            return False
        self.output += data
        if len(self.output) > self._max_output:
            del self.output[self._max_output :]
            self.stop("output")
        elif data:
            return True
        self._loop.remove_reader(self._reader)
        return False

    def _feed(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._writer, self._unsent[:PIPE_BYTES]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._close_input()

    def _close_input(self) -> None:
        if self._writer >= 0:
            self._loop.remove_writer(self._writer)
            os.close(self._writer)
            self._writer = -1


class Commands:
    def __init__(self, send: Callable[[Header, bytes], None], memory: int) -> None:
        self._send = send
        self._memory = memory
        self._running: dict[int, Command] = {}
        self._watching = False
        self._loop = asyncio.get_running_loop()
        self._loop.add_signal_handler(signal.SIGCHLD, self._reap)

    def start(self, request: Header, stdin: bytes) -> None:
        try:
            command = Command(request, stdin)
        except OSError as error:
            message = f"cannot run the command: {error.strerror}\n"
            self._report(request["id"], 126, None, message.encode())
            return
        self._running[command.pid] = command
        self._keep_watching()

    def _report(self, id: int, exit_code: int, stopped: str | None, output: bytes) -> None:
        self._send({"kind": "result", "id": id, "exit_code": exit_code, "stopped": stopped}, output)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self._running.pop(child[0], None):
                    self._finish(command, os.waitstatus_to_exitcode(child[1]))

    def _finish(self, command: Command, code: int) -> None:
        processes.kill_strays(self._running)
        command.finish()
        code = 128 - code if code < 0 else code
        stopped = command.stopped
        if code and not stopped and processes.kernel_memory_kills() > command.kills_before:
            stopped = "memory"
        self._report(command.id, code, stopped, bytes(command.output))

    def _keep_watching(self) -> None:
        if self._running and not self._watching:
            self._watching = True
            self._loop.call_later(WATCH_SECONDS, self._watch)

    def _watch(self) -> None:
        """Stop the hungriest command if all of them together are over the memory limit."""
        self._watching = False
        self._keep_watching()
        usage = {top: sum(tree.values()) for top, tree in processes.trees().items()}
        if usage.keys() - self._running.keys():
            processes.kill_strays(self._running)
        live = {pid: usage.get(pid, 0) for pid in self._running}
        if sum(live.values()) > self._memory:
            self._running[max(live, key=live.__getitem__)].stop("memory")
