"""The background process that holds a session's sandbox. Its standard input is the listener."""

import base64
import json
import shutil
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runbook.agents.outside import Outside
from runbook.agents.submission import Referee
from runbook.agents.trace import Trace
from runbook.cli.workspace.sessions import ABOUT, Json, send
from runbook.errors import RunbookError, UsageError
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.model import Evidence
from runbook.files import write_whole
from runbook.llm import Image
from runbook.llm.messages import images_of, text_of
from runbook.memory import Memory
from runbook.search.haystack import Filter
from runbook.trajectory import well_formed

REQUEST_SECONDS = 30


class Holder:
    def __init__(self, listener: socket.socket, folder: Path) -> None:
        self._listener, self._folder = listener, folder
        self._caller: socket.socket | None = None
        self._idle_seconds: float = REQUEST_SECONDS
        self._images = 0

    def serve(self) -> None:
        """The last reply waits until everything is cleared away."""
        try:
            reply = self._hold(self._next_request())
        except RunbookError as error:
            reply = _failure(error)
        except Exception as error:  # there is no terminal to show it on
            reply = _failure(RunbookError(f"The session failed: {error!r}."))
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._tell(reply)

    def _hold(self, start: Json) -> Json:
        started = time.perf_counter()
        self._idle_seconds = start["idle_seconds"]
        with Memory.existing(**start["settings"], keep_warm=False) as memory:
            inquiry = _inquiry(memory, start)
            trace = Trace(inquiry.text, start["mode"], image=start["image"])
            trace.trajectories = len(inquiry.haystack.ids)
            memory.crew.progress = self._report
            evidence = Evidence(mode=start["mode"])
            try:
                with _seat(memory, inquiry, trace) as outside:
                    self._greet(outside, trace, memory.scope.name)
                    while not outside.referee.is_done:
                        if (request := self._next_request())["tool"] == "stop":
                            trace.error = "The session was stopped with nothing submitted."
                            return {}
                        self._take_turn(outside, request)
                    evidence = outside.referee.result()
            except RunbookError as error:
                trace.error = str(error)
                raise
            finally:
                memory.finish(evidence, trace, time.perf_counter() - started)
        return {"evidence": evidence.model_dump()}

    def _greet(self, outside: Outside, trace: Trace, scope: str) -> None:
        about = {"session": self._folder.name, "started": trace.time, "mode": trace.mode}
        about |= {"scope": scope, "question": trace.question}
        write_whole(self._folder / ABOUT, json.dumps(about).encode())
        briefing = outside.briefing
        told = {"instructions": briefing.instructions, "first_message": briefing.message}
        image = self._save(briefing.image) if briefing.image else None
        if not self._tell({"session": self._folder.name, **told, "image": image}):
            raise RunbookError("Nobody was left to take the session.")

    def _take_turn(self, outside: Outside, request: Json) -> None:
        try:
            results = outside.turn(request["tool"], request["arguments"])
        except UsageError as error:
            self._tell(_failure(error))
            return
        if not outside.referee.is_done:
            images = [self._save(image) for parts in results for image in images_of(parts)]
            outputs = [text_of(parts) for parts in results if not images_of(parts)]
            self._tell({"outputs": outputs, "images": images})

    def _save(self, image: Image) -> str:
        """In the form that a model would be sent."""
        self._images += 1
        media_type, data = image.url.removeprefix("data:image/").split(";base64,")
        path = self._folder / f"{self._images}.{media_type}"
        path.write_bytes(base64.b64decode(data))
        return str(path)

    def _next_request(self) -> Json:
        """A connection that asks nothing, as from `list`, does not count as use."""
        deadline = time.monotonic() + self._idle_seconds
        while (seconds := deadline - time.monotonic()) > 0:
            if self._caller:
                self._caller.close()
            self._listener.settimeout(seconds)
            with suppress(TimeoutError, ConnectionError, ValueError):
                self._caller = self._listener.accept()[0]
                self._caller.settimeout(REQUEST_SECONDS)
                with self._caller.makefile("rb") as lines:
                    return dict(json.loads(lines.readline()))
        raise RunbookError("The session was left idle with nothing submitted.")

    def _report(self, progress: str) -> None:
        self._tell({"progress": progress})

    def _tell(self, reply: Json) -> bool:
        """Whether the caller was still there."""
        with suppress(OSError):
            if self._caller:
                send(self._caller, reply)
                return True
        return False


def _inquiry(memory: Memory, start: Json) -> Inquiry:
    ids = start["ids"]
    with memory.haystack(Filter(frozenset(ids) if ids else None)) as haystack:
        for id in ids or ():
            haystack.run(id)  # refuses one that is not there
        image = Path(start["image"]) if start["image"] else None
        return Inquiry(haystack, well_formed(start["text"]), image, **start["limits"])


@contextmanager
def _seat(memory: Memory, inquiry: Inquiry, trace: Trace) -> Iterator[Outside]:
    crew, settings = memory.crew, memory.settings
    if trace.mode == "quick":
        briefing = crew.brief(inquiry, "quick", trace)
        yield Outside(settings, briefing, Referee(inquiry, "quick", trace), trace)
        return
    with crew.workspace(inquiry, "outside", trace) as workspace:
        workspace.wait_until_ready()
        yield Outside(settings, workspace.briefing, workspace.referee, trace, workspace)


def _failure(error: RunbookError) -> Json:
    return {"error": str(error), "is_usage": isinstance(error, UsageError)}


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    Holder(socket.socket(fileno=sys.stdin.fileno()), Path(sys.argv[1])).serve()
