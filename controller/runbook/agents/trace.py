"""What a query did: its turns, commands, tokens and timings."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from runbook.errors import RunbookError
from runbook.files import write_whole
from runbook.masking import mask_json
from runbook.search.haystack import Haystack
from runbook.store import Scope
from runbook.trajectory import well_formed


class Call(Struct):
    tool: str
    arguments: str
    output: str = ""
    seconds: float = 0


class Turn(Struct):
    """One model call, and the tool calls that it made."""

    seconds: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    text: str = ""
    calls: list[Call] = []


class Learning(Struct):
    """The call for notes that follows a query. Its time and tokens are not the query's."""

    turn: Turn | None = None
    error: str | None = None


def _new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}"


class Trace(Struct):
    question: str
    mode: str
    id: str = field(default_factory=_new_id)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    image: str | None = None
    trajectories: int = 0
    """The size of the haystack."""
    version: tuple[str, int] | None = None
    """The scope's folder and generation, as the query read them."""
    setup: dict[str, str | None] = {}
    """The model, the agent, the sandbox, and the kit with its commit and content hash."""
    instructions: str = ""
    first_message: str = ""
    turns: list[Turn] = []
    timings: dict[str, float] = {}
    seconds: float = 0
    note: str = ""
    spans: list[dict[str, Any]] = []
    warnings: list[str] = []
    error: str | None = None
    learning: Learning | None = None

    def reads(self, haystack: Haystack) -> None:
        catalog = haystack.catalog
        self.trajectories = len(haystack.ids)
        self.version = catalog.database.path.parent.name, catalog.progress.generation

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.timings[stage] = self.timings.get(stage, 0) + time.perf_counter() - start

    def usage(self) -> dict[str, int]:
        names = ("input_tokens", "output_tokens", "cached_tokens")
        tokens = {name: sum(getattr(turn, name) for turn in self.turns) for name in names}
        return {"model_calls": len(self.turns), **tokens}


def keep(trace: Trace, scope: Scope) -> Path | None:
    """Save a trace, unless something has been forgotten since its query read the scope."""

    def folder() -> Path | None:
        if not (status := scope.status()):
            return None
        name, generation = trace.version or (status.folder.name, status.generation)
        is_current = name == status.folder.name and status.forgotten <= generation
        return status.folder if is_current else None

    if not (before := folder()):
        return None
    path = Traces(before).save(trace)
    # A forget commits and then removes traces, so either it finds this one or this finds it.
    # A lock would make every query wait for a long ingest.
    if folder() == before:
        return path
    path.unlink(missing_ok=True)
    return None


class Traces:
    """A scope's traces, a file each."""

    def __init__(self, scope_folder: Path) -> None:
        self.folder = scope_folder / "traces"

    def save(self, trace: Trace) -> Path:
        path = self.folder / f"{trace.id}.json"
        write_whole(path, msgspec.json.encode(mask_json(well_formed(msgspec.to_builtins(trace)))))
        return path

    def ids(self) -> list[str]:
        """Newest first."""
        return sorted((path.stem for path in self.folder.glob("*.json")), reverse=True)

    def load(self, id: str) -> Trace:
        path = self.folder / f"{id}.json"
        if path.parent != self.folder or not path.is_file():
            raise RunbookError(f"There is no trace {id!r}.")
        try:
            return msgspec.json.decode(path.read_bytes(), type=Trace)
        except ValueError as error:
            raise RunbookError(f"The trace {id!r} is damaged.") from error

    def forget(self, ids: set[str]) -> None:
        """Remove those that cite one of these, or in which a model could have read one."""
        for path in self.folder.glob("*"):
            try:
                trace = msgspec.json.decode(path.read_bytes(), type=Trace)
            except (ValueError, FileNotFoundError):
                path.unlink(missing_ok=True)
                continue
            if trace.first_message or ids & {span["trajectory_id"] for span in trace.spans}:
                path.unlink(missing_ok=True)
