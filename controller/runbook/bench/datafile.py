"""A benchmark's rows, from JSON Lines or a JSON list, compressed or not."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from runbook.errors import RunbookError, UsageError
from runbook.formats.records import Broken, records_in
from runbook.formats.streams import READ_ERRORS
from runbook.trajectory import well_formed

T = TypeVar("T")


def read_rows(path: Path, kind: type[T], what: str) -> list[T]:
    """All or nothing, since a skipped row would change the score. `what` names one row."""
    if not path.is_file():
        raise UsageError(f"{path} is missing or is not a file.")
    try:
        rows = [as_row(value, kind, f"{path}:{line}", what) for line, value in _values(path)]
    except READ_ERRORS as error:
        raise RunbookError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
    if not rows:
        raise RunbookError(f"{path} is empty.")
    return rows


def as_row(value: Any, kind: type[T], place: str, what: str) -> T:
    try:
        return msgspec.convert(well_formed(value), kind, strict=False)
    except msgspec.ValidationError as error:
        raise RunbookError(f"{place} is not {what}: {error}.") from None


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    for record in records_in(path):
        if isinstance(record, Broken):
            raise RunbookError(f"Cannot read {path}:{record.line}: {record.cause}.")
        yield record.line, record.value
