"""Writes a scope as one file that `ingest` reads back whole."""

import bz2
import gzip
import lzma
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import zstandard

from runbook.errors import RunbookError, UsageError
from runbook.formats import exported
from runbook.formats.streams import READ_ERRORS, blocks_of, unpacked
from runbook.ingest.walk import STDIN
from runbook.store import Scope

_PACKERS: dict[str, Callable[[IO[bytes]], AbstractContextManager[Any]]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb", preset=2),  # noqa: SIM115
    ".zst": lambda file: zstandard.ZstdCompressor(write_checksum=True).stream_writer(
        file, closefd=False
    ),
}


def export(scope: Scope, path: Path) -> int:
    """Returns the number of trajectories. `-` is standard output; a suffix picks compression."""
    with scope.store.database.read():
        entries = scope.entries()
        if not entries:
            raise RunbookError(f"Scope {scope.name!r} has no trajectories: see `runbook stats`.")
        lines = exported.lines((e.trajectory, e.states, scope.states(e)) for e in entries)
        if path == STDIN:
            sys.stdout.buffer.writelines(lines)
            return len(entries)
        _check_target(path)
        # A temporary file is its owner's alone, as the store is.
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as file:
            try:
                with _PACKERS.get(path.suffix, nullcontext)(file) as packed:
                    for line in lines:
                        packed.write(line)
                file.close()
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)
    return len(entries)


def _check_target(path: Path) -> None:
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")
    if path.exists() and not (path.is_file() and _is_replaceable(path)):
        raise UsageError(f"{path} exists and is not an earlier export: name a new file.")


def _is_replaceable(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head, _ = unpacked(blocks_of(file))
    except READ_ERRORS:
        return False
    return not head or head.startswith(f'{{"{exported.KEY}"'.encode())
