"""runbook's own export: JSON Lines with a header, each trajectory and its states, and an end."""

import base64
import mimetypes
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from runbook.formats.log import Format, IncompleteError, Log, Problem, Run
from runbook.formats.records import Record
from runbook.trajectory import State, Trajectory

KEY = "runbook_export"
VERSION = 1


def lines(trajectories: Iterable[tuple[Trajectory, int, Iterable[State]]]) -> Iterator[bytes]:
    """From each trajectory's head, its number of states, and those states."""

    def line(**fields: Any) -> bytes:
        return msgspec.json.encode(fields) + b"\n"

    yield line(**{KEY: VERSION})
    for head, count, states in trajectories:
        yield line(trajectory=head.model_dump(mode="json", exclude_defaults=True), states=count)
        for state in states:
            inline = state.model_copy(update={"images": list(map(_data_uri, state.images))})
            yield line(state=inline.model_dump(mode="json", exclude_defaults=True))
    yield line(end=True)


def _data_uri(path: str) -> str:
    kind = mimetypes.guess_type(path)[0] or f"image/{Path(path).suffix[1:]}"
    return f"data:{kind};base64,{base64.b64encode(Path(path).read_bytes()).decode()}"


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and KEY in record


class _Reader:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._records = iter(log)
        self._next: Record | None = next(self._records, None)

    def runs(self) -> Iterator[Run]:
        line, ended = 0, False
        while record := self._take():
            line, ended = record.line, record.value == {"end": True}
            run = None
            with self._log.at(record):
                match record.value:
                    case {"trajectory": head, "states": int(count)}:
                        run = Run(Trajectory.model_validate(head), self._states(line, count))
                    case dict(fields) if fields.get(KEY, VERSION) != VERSION:
                        cause = f"this runbook reads exports of version {VERSION}: upgrade runbook"
                        self._log.problems.append(Problem(line, cause))
                        return
            if run:
                yield run
        if not ended and not self._log.problems:
            self._log.problems.append(Problem(line, "the export is cut short"))

    def _take(self) -> Record | None:
        record, self._next = self._next, next(self._records, None)
        return record

    def _states(self, line: int, count: int) -> Iterator[State]:
        """A trajectory that lacks a state is not stored: its citations would shift."""
        while self._next and isinstance(self._next.value, dict) and "state" in self._next.value:
            record, state = self._next, None
            self._take()
            with self._log.at(record):
                state = State.model_validate(record.value["state"])
            if state:
                count -= 1
                yield state
        if count:
            raise IncompleteError(line, "the trajectory lacks some of its states")


FORMAT = Format("runbook", recognises, lambda log: _Reader(log).runs())
