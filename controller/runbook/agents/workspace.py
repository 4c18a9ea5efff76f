"""One query's sandbox, as any agent uses it: run a command, look at an image, submit."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from runbook.agents.briefing import Briefing
from runbook.agents.primitives import Primitives
from runbook.agents.submission import AgentError, Referee
from runbook.agents.trace import Trace
from runbook.errors import RunbookError
from runbook.evidence.inquiry import Inquiry
from runbook.llm import Image
from runbook.store import Scope
from runbook_sandbox import Sandbox, SandboxFileError

MAX_IMAGE_BYTES = 10 << 20

_STOPPED = {
    "time": "[stopped: it ran past the time limit]",
    "memory": "[stopped: it used more than the memory limit]",
    "output": "[stopped: the output is cut here; ask for less]",
}


class Workspace:
    """It is seeded in the background, while the model takes its first turn."""

    def __init__(
        self,
        sandbox: Sandbox,
        seeding: Iterator[None],
        briefing: Briefing,
        inquiry: Inquiry,
        scope: Scope,
        trace: Trace,
    ) -> None:
        self.sandbox, self.inquiry, self.trace = sandbox, inquiry, trace
        self.briefing = briefing
        self.referee = Referee(inquiry, "agent", trace)
        self._primitives = Primitives(inquiry.haystack, scope, self.referee)
        sandbox.on_request = self._primitives.answer
        self._closing = threading.Event()
        self._waiting, self._waited = threading.Lock(), 0.0
        self._thread = ThreadPoolExecutor(1)
        self._seeded = self._thread.submit(self._seed, seeding)

    def wait_until_ready(self) -> None:
        with self._waiting:
            started = time.monotonic()
            try:
                self._seeded.result()
            except RunbookError as error:  # not the agent's to mend, so it ends the query
                raise AgentError(str(error)) from error
            self.sandbox.wait_until_ready()
            self._waited += time.monotonic() - started

    def clock(self) -> float:
        """The agent's time. It stands while the image or the cache is being built."""
        return time.monotonic() - self._waited

    def shell(self, command: str, seconds: float | None = None) -> str:
        """The command's output, and how it ended unless it ended well."""
        self.wait_until_ready()
        result = self.sandbox.run(command, seconds=seconds)
        failure = f"[exit status {result.exit_code}]" if result.exit_code else ""
        ending = _STOPPED[result.stopped] if result.stopped else failure
        return "\n".join(filter(None, [result.output.rstrip("\n"), ending])) or "[no output]"

    def image(self, name: str) -> Image:
        """A cited state's screenshot, or an image file as the sandbox sees it."""
        haystack = self.inquiry.haystack
        if name.rpartition(":")[0] in haystack:
            (step,) = haystack.steps([self._primitives.state(name)])
            if not step.images:
                raise RunbookError(f"{name} has no screenshot.")
            return Image.open(haystack.images.path(step.images[0]))
        self.wait_until_ready()
        try:
            return Image(self.sandbox.read(name, MAX_IMAGE_BYTES))
        except SandboxFileError as error:
            raise RunbookError(str(error)) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.shutdown()
        self.sandbox.close()

    def _seed(self, seeding: Iterator[None]) -> None:
        with self.trace.timing("workspace"):
            for _ in seeding:
                if self._closing.is_set():
                    return
