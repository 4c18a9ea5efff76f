"""A memory that lasts for one episode or one user: ours in any mode, or BM25."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, get_args

from msgspec import Meta, Struct

from runbook.bench.bm25 import Bm25
from runbook.bench.datafile import as_row
from runbook.bench.models import Meter
from runbook.bench.recall import BenchMemory, Recalled
from runbook.bench.records import Json
from runbook.errors import UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET
from runbook.kit import Kit
from runbook.settings import Mode
from runbook.trajectory import Trajectory

BM25 = "bm25"
_MODES: dict[str, Mode] = {mode: mode for mode in get_args(Mode)}


class _Configuration(Struct, forbid_unknown_fields=True):
    mode: str = "fast"
    budget: Annotated[int, Meta(ge=1)] = DEFAULT_BUDGET
    settings: Json = {}


@dataclass(frozen=True)
class Method:
    name: str = "fast"
    budget: int = DEFAULT_BUDGET
    settings: Json = field(default_factory=dict)
    """Runbook's own, such as `model`."""

    def __post_init__(self) -> None:
        if self.name not in (names := [*_MODES, BM25]):
            raise UsageError(f"There is no method {self.name!r}: choose {', '.join(names)}.")

    @classmethod
    def configured(cls, config: Json) -> "Method":
        """From a plug-in's configuration: `mode`, `budget` and `settings`."""
        given = as_row(config, _Configuration, "The plug-in's configuration", "valid")
        method = cls(given.mode, given.budget, given.settings)
        method.describe()  # refuses wrong settings before the harness pays for anything
        return method

    def describe(self) -> tuple[Json, Kit | None]:
        """What can change its evidence, and the kit if it uses one."""
        with self.open() as scratch:
            if isinstance(memory := scratch.memory, Bm25):
                return {"mode": BM25, "budget": self.budget}, None
            described = memory.describe(_MODES[self.name]) | {"budget": self.budget}
            return described, None if self.name == "fast" else memory.crew.kit

    @contextmanager
    def open(self) -> Iterator["Scratch"]:
        if self.name == BM25:
            yield Scratch(self, Bm25())
            return
        with (
            TemporaryDirectory(prefix="runbook-bench-") as folder,
            closing(BenchMemory(Path(folder) / "store", "bench", **self.settings)) as memory,
        ):
            yield Scratch(self, memory)

    def open_for(self, owner: object) -> "Scratch":
        """Lasts as long as `owner`, since the official harnesses close nothing."""
        stack = ExitStack()
        weakref.finalize(owner, stack.close)
        return stack.enter_context(self.open())


class Scratch:
    """Stores nothing until it is asked, so a job that resumes with its steps saved is quick."""

    def __init__(self, method: Method, memory: BenchMemory | Bm25) -> None:
        self.method, self.memory = method, memory
        self._waiting: dict[str, Trajectory] = {}

    def insert(self, trajectory: Trajectory) -> None:
        self._waiting[trajectory.id] = trajectory

    def settle(self) -> None:
        """Store what waits. From then until the next insert, threads may share our memory."""
        for id in list(self._waiting):
            self.memory.insert(self._waiting[id])
            del self._waiting[id]

    def recall(self, meter: Meter, text: str) -> Recalled:
        """The budget is the only limit, for every method."""
        self.settle()
        if isinstance(self.memory, Bm25):
            return self.memory.recall(text, self.method.budget)
        limits = {"budget": self.method.budget, "max_states": _states_within(self.method.budget)}
        return self.memory.measure(meter, text, _MODES[self.method.name], **limits)


def _states_within(budget: int) -> int:
    """More than can fit, since a state's header alone takes several tokens."""
    return max(budget // 5, 1)
