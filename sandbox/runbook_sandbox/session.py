"""A sandbox's life on the host: one thread starts it, reads its frames and clears up after it."""

import atexit
import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from .answers import Answer, Answers
from .backends import bubblewrap, container
from .channel import Channel
from .folder import Folder
from .guest.protocol import Header, encode
from .spec import SandboxError, Spec, printable

LAUNCHERS = {"docker": container.launch, "bubblewrap": bubblewrap.launch}
START_SECONDS = 900  # building the image is part of starting
GRACE_SECONDS = 20
ADVICE = "try again, and run `runbook doctor` if it keeps happening"

_live: set["Session"] = set()
os.register_at_fork(after_in_child=_live.clear)


@atexit.register
def _close_all() -> None:
    sessions = list(_live)
    for session in sessions:
        session.close()
    for session in sessions:
        session.wait_until_gone()


class Session:
    def __init__(self, spec: Spec, folder: Folder, answer: Callable[[Header, bytes], Answer]):
        self.failure: str | None = None
        self._spec = spec
        self._folder = folder
        self._answer = answer
        self._channel: Channel | None = None
        self._ids = itertools.count()
        self._calls: dict[int, Future[tuple[Header, bytes]]] = {}
        self._lock = threading.Lock()
        self._settled = threading.Event()  # ready, or failed
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._live_out, name="sandbox", daemon=True)
        _live.add(self)
        self._thread.start()

    def wait_until_ready(self) -> Channel:
        if not self._settled.wait(START_SECONDS):
            self.fail(f"The sandbox did not start in time; {ADVICE}.")
        if self.failure or not self._channel:
            raise SandboxError(self.failure)
        return self._channel

    def call(self, header: Header, body: bytes, seconds: float) -> tuple[Header, bytes]:
        id = next(self._ids)
        try:
            frame = encode({**header, "id": id}, body)
        except ValueError:
            raise SandboxError("The command or its input is too large for the sandbox.") from None
        channel = self.wait_until_ready()
        reply: Future[tuple[Header, bytes]] = Future()
        with self._lock:
            if self.failure:
                raise SandboxError(self.failure)
            self._calls[id] = reply
        channel.send(frame)
        try:
            return reply.result(min(seconds + GRACE_SECONDS, threading.TIMEOUT_MAX))
        except TimeoutError:
            raise self.fail(f"The sandbox stopped answering; {ADVICE}.") from None

    def fail(self, message: str) -> SandboxError:
        """End the sandbox. The first reason is the one that every caller hears."""
        with self._lock:
            self.failure = self.failure or message
            while self._calls:
                self._calls.popitem()[1].set_exception(SandboxError(self.failure))
            if self._channel:
                self._channel.stop()
        self._settled.set()
        return SandboxError(self.failure)

    def close(self) -> None:
        self.fail("The sandbox is closed; start a new one.")
        self._closed.set()

    def wait_until_gone(self) -> None:
        self._thread.join()

    def _live_out(self) -> None:
        try:
            self._start_and_serve()
        except SandboxError as error:
            self.fail(str(error))
        except Exception as error:
            self.fail(f"The sandbox failed ({printable(str(error))}); {ADVICE}.")
        if self._channel:
            last_words = self._channel.finish()
            event = "stopped unexpectedly" if self._settled.is_set() else "could not start"
            self.fail(f"The sandbox {event}{f' ({last_words})' if last_words else ''}; {ADVICE}.")
        self._closed.wait()  # the caller may still be writing to the workspace
        self._folder.remove()
        _live.discard(self)

    def _start_and_serve(self) -> None:
        self._folder.install_guest()
        channel = Channel(LAUNCHERS[self._spec.backend](self._spec, self._folder))
        with self._lock:
            self._channel = channel
            if self.failure:
                return
        self._folder.sweep()
        with suppress(EOFError):
            self._await_guest(channel)
            self._settled.set()
            self._serve(channel)

    def _await_guest(self, channel: Channel) -> None:
        while (header := channel.receive()[0])["kind"] != "ready":
            if header["kind"] == "error":
                raise SandboxError(header["text"])
            if self._spec.progress:
                self._spec.progress(printable(header["text"]))

    def _serve(self, channel: Channel) -> None:
        """Commands have run by now, so a frame may be anything; a bad one ends the sandbox."""
        answers = Answers(channel.send)
        try:
            while not self.failure:
                header, body = channel.receive()
                if header["kind"] == "result":
                    with self._lock:
                        self._calls.pop(header["id"]).set_result((header, body))
                elif header["kind"] == "cancel":
                    answers.cancel(header)
                else:
                    answers.start(header, self._answer(header, body))
        finally:
            answers.cancel_all()
