"""Finds the files to read."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from runbook.errors import UsageError

STDIN = Path("-")
Paths = Iterable[str | os.PathLike[str]]

# OpenHands keeps one run as a folder with a file for each event.
_EVENT = re.compile(r"(?:event-)?(\d+)(?:-[\w-]+)?\.json")


class Input(NamedTuple):
    path: Path
    named: bool
    """Whether the user named it, rather than a folder that holds it."""
    parts: tuple[Path, ...] = ()
    """The files of a run that is kept as a folder."""
    size: int = 0
    is_file: bool = True
    """False for standard input, pipes and devices, which can be read only once."""
    error: str | None = None


def check_paths(paths: Paths) -> list[Path]:
    checked = [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111
    for path, given in zip(checked, paths, strict=True):
        if path != STDIN and not (os.fspath(given) and os.path.exists(path)):  # noqa: PTH110
            raise UsageError(f"There is no file or folder {os.fspath(given)!r}.")
    return checked


def inputs(paths: list[Path], store: Path) -> list[Input]:
    """Each once, in a fixed order. The store's own files are no input."""
    found: dict[str, Input] = {}
    visited = {os.path.realpath(store)}
    for path in paths:
        if path != STDIN and path.is_dir():
            if os.path.realpath(path) == os.path.realpath(store):
                raise UsageError(f"{path} is the store itself: copy a scope with `runbook export`.")
            candidates = _walk(path, visited)
        else:
            candidates = iter([_input(path, named=True)])
        for each in candidates:
            key = os.path.realpath(each.path)
            if key not in found or each.named:
                found[key] = each
    return list(found.values())


def _walk(folder: Path, visited: set[str]) -> Iterator[Input]:
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Input(folder, False, error=error.strerror)
        return
    has_events = False
    for entry in entries:
        path = folder / entry.name
        if os.path.isdir(entry):  # noqa: PTH112
            if entry.name != ".git":
                yield from _walk(path, visited)
        elif not (has_events and _is_event(path)):
            has_events |= _is_event(path)
            yield _input(path, named=False)


def _is_event(path: Path) -> bool:
    return bool(_EVENT.fullmatch(path.name)) and path.absolute().parent.name == "events"


def _input(path: Path, *, named: bool) -> Input:
    if path == STDIN:
        return Input(path, named, is_file=False)
    try:
        if _is_event(path):
            events = [(_EVENT.fullmatch(part.name), part) for part in path.parent.iterdir()]
            numbered = sorted((int(found[1]), part) for found, part in events if found)
            parts = tuple(part for _, part in numbered if part.is_file())
            return Input(path.parent, named, parts, sum(part.stat().st_size for part in parts))
        status = path.stat()
    except FileNotFoundError:
        return Input(path, named, is_file=False)
    except OSError as error:
        return Input(path, named, error=error.strerror)
    return Input(path, named, size=status.st_size, is_file=stat.S_ISREG(status.st_mode))
