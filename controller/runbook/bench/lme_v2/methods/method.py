"""What a method is, and those that `Memory.query` runs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from runbook.bench.models import Meter
from runbook.bench.recall import BenchMemory, Recalled
from runbook.bench.records import Json
from runbook.bench.runner import Run
from runbook.errors import RunbookError
from runbook.search.haystack import Filter
from runbook.settings import Mode
from runbook_sandbox import SandboxError


class Ask(NamedTuple):
    """All that a memory learns of a question. The image's file is named by its id, so not that."""

    text: str
    image: bytes | None
    haystack: Sequence[str]


class Method:
    """As it stands, the baseline with no memory."""

    def __init__(self, memory: BenchMemory) -> None:
        self.memory = memory

    def describe(self) -> Json:
        """The settings that can change its evidence."""
        return {}

    def prepare(self, run: Run, ids: Sequence[str]) -> None:
        """What the method does when trajectories are inserted. It is kept in the store."""

    def warm(self) -> None:
        """Start what a long-running memory would have started before its first query."""

    def recall(self, ask: Ask, meter: Meter) -> Recalled:
        return Recalled()

    def close(self) -> None:
        self.memory.close()


class Queried(Method):
    def __init__(self, memory: BenchMemory, mode: Mode, **limits: int) -> None:
        super().__init__(memory)
        self._mode, self._limits = mode, limits

    def describe(self) -> Json:
        return self.memory.describe(self._mode) | self._limits

    def warm(self) -> None:
        with self.memory.index.reading(Filter()):
            pass
        if self._mode != "fast":
            self.memory.crew.endpoint.client()
        if self._mode == "agent":
            try:
                with self.memory.crew.pool().take() as sandbox:
                    sandbox.wait_until_ready()  # the first may have to build the image
            except SandboxError as error:
                raise RunbookError(str(error)) from error
            self.memory.crew.prepare("agent")

    def recall(self, ask: Ask, meter: Meter) -> Recalled:
        with tempfile.TemporaryDirectory() as folder:
            image = Path(folder, "question.png")
            image.write_bytes(ask.image or b"")
            options = {"image": image if ask.image else None, "trajectory_ids": ask.haystack}
            return self.memory.measure(meter, ask.text, self._mode, **options, **self._limits)
