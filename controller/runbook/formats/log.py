"""What a format's reader is given, and what it gives back."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import pydantic

from runbook.errors import UsageError
from runbook.formats.records import Broken, Position, Record
from runbook.trajectory import State, Trajectory

Json = dict[str, Any]


@dataclass
class Run:
    """A trajectory. Its head is complete once its states have been consumed."""

    head: Trajectory
    states: Iterable[State]
    identity: Literal["unique", "given", "label"] = "unique"
    """Whether the id is the run's alone, may recur in other files, or only names its task."""
    start: int = 0
    """How many states an earlier reading already gave."""
    parent: "Run | None" = None


class Checkpoint(NamedTuple):
    """Where reading can go on when the file has grown. It holds no text of the log."""

    position: Position
    id: str | None = None
    states: int = 0
    notes: Json | None = None
    met: str = ""
    """The tokens of the records so far, between spaces, where the format may repeat records."""


class Problem(NamedTuple):
    line: int
    cause: str


class Format(NamedTuple):
    name: str
    recognises: Callable[[Any], bool]
    """Whether a record is surely of this format."""
    read: Callable[["Log"], Iterator[Run]]


class IncompleteError(Exception):
    """Raised by a run's states, with a line and a cause, to keep the run from being stored."""


class OwnRunError(Exception):
    """The log is of runbook's own agent."""


@dataclass
class Log:
    """One file while it is read."""

    records: Iterator[Record | Broken]
    path: Path | None = None
    format: Format | None = None
    checkpoint: Checkpoint | None = None
    head: Trajectory | None = None
    """The stored trajectory that `checkpoint` goes on with."""
    read_to: Position | None = None
    problems: list[Problem] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    """Record types that the reader does not know."""
    looked_for: list[str] = field(default_factory=list)
    """Other files whose arrival or change is a reason to read this one again."""
    own_runs: int = 0
    passed_over: str = ""
    """Why a run that it holds is not stored."""
    live: bool = False
    """Whether its writer may be in the middle of the last record."""

    def __iter__(self) -> Iterator[Record]:
        """The records that are JSON."""
        for record in self.records:
            if isinstance(record, Record):
                self.read_to = record.end
                yield record
            elif not record.cut:
                self.problems.append(Problem(record.line, record.cause))
            elif not self.live:
                self.problems.append(Problem(record.line, f"the file is cut short: {record.cause}"))

    @contextmanager
    def at(self, record: Record) -> Iterator[None]:
        """A record of the wrong shape costs only itself."""
        try:
            yield
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
            self.problems.append(Problem(record.line, explain(error)))

    def find(self, name: str) -> str:
        """A file that the log names, from the log's folder or the one above it."""
        folder = self.path.parent if self.path else Path.cwd()
        places = places_of(name, folder) + ([folder.parent / name] if self.path else [])
        if found := first_file(places):
            return found
        self.looked_for += map(str, places)
        return str(places[0])


def places_of(name: str, folder: Path) -> list[Path]:
    return [folder / name, folder / "screenshots" / name]


def first_file(places: list[Path]) -> str | None:
    return next(filter(os.path.isfile, map(str, places)), None)


def explain(error: Exception) -> str:
    """The cause, without quoting the record, which may hold a secret."""
    if isinstance(error, pydantic.ValidationError):
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}` is wrong: {first['msg']}"
    if isinstance(error, UsageError | msgspec.ValidationError):
        return str(error)
    return f"the record has an unexpected shape ({type(error).__name__})"


def each_record(
    convert: Callable[[Any, Log], Iterable[Run]],
    records_of: Callable[[Log], Iterable[Record]] = iter,
) -> Callable[[Log], Iterator[Run]]:
    """The reader of a format in which one record holds a whole run."""

    def read(log: Log) -> Iterator[Run]:
        for record in records_of(log):
            runs: list[Run] = []
            try:
                with log.at(record):
                    runs = list(convert(record.value, log))
            except OwnRunError:
                log.own_runs += 1
            yield from runs
            log.checkpoint = Checkpoint(record.end) if record.end else None

    return read
