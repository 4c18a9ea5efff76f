"""A run folder. Each file is written whole, so a killed run leaves none half there."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from runbook.bench.records import Plan, Result, Tokens
from runbook.errors import RunbookError, UsageError
from runbook.files import write_whole
from runbook.trajectory import well_formed

T = TypeVar("T")


def write_json(path: Path, value: Any) -> None:
    write_whole(path, msgspec.json.encode(well_formed(msgspec.to_builtins(value))) + b"\n")


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise RunbookError(f"Cannot read {path}: {error}.") from None


def file_name(key: str) -> str:
    """Readable where it can be, and never a path."""
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', key)[:60]}-{digest}.json"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_file = path / "run.json"
        self.kit_file = path / "kit.json"
        self.tokens_file = path / "tokens.json"

    @classmethod
    def existing(cls, path: Path) -> "RunFolder":
        """Also takes a folder inside a run, such as one in a benchmark's official layout."""
        for folder in (cls(path), cls(path.absolute().parent)):
            if path.is_dir() and folder.plan_file.is_file():
                return folder
        raise UsageError(f"{path} is not a run: name a folder that was given as --out.")

    def claim(self) -> int:
        """A lock that lasts until the descriptor is closed or the process ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = self.path / ".lock"
        if not (lock.exists() or self.plan_file.exists()) and any(self.path.iterdir()):
            raise UsageError(f"{self.path} holds other files and is not a run: name another --out.")
        descriptor = os.open(lock, os.O_CREAT | os.O_RDWR, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise RunbookError(f"Another process is running in {self.path}.") from None
        return descriptor

    def plan(self) -> Plan:
        return read_json(self.plan_file, Plan)

    def tokens(self) -> dict[str, Tokens]:
        """By stage, over every sitting, failed attempts included."""
        return read_json(self.tokens_file, dict[str, Tokens]) if self.tokens_file.exists() else {}

    def kit(self) -> dict[str, str]:
        return read_json(self.kit_file, dict[str, str]) if self.kit_file.exists() else {}

    def stage_folder(self, stage: str) -> Path:
        return self.path / "steps" / stage

    def step_file(self, stage: str, key: str) -> Path:
        return self.stage_folder(stage) / file_name(key)

    def result_file(self, id: str) -> Path:
        return self.path / "results" / file_name(id)

    def result(self, id: str) -> Result | None:
        file = self.result_file(id)
        return read_json(file, Result) if file.exists() else None

    def results(self) -> Iterator[Result]:
        """In the order of the cases. Those that have not run are left out."""
        return filter(None, map(self.result, self.plan().cases))

    def drop(self, stages: list[str]) -> None:
        """Forget these stages' work, and the results that were made from it."""
        for folder in [self.path / "results", *map(self.stage_folder, stages)]:
            if folder.exists():
                shutil.rmtree(folder)
        kept = {stage: used for stage, used in self.tokens().items() if stage not in stages}
        write_json(self.tokens_file, kept)

    def take(self, source: "RunFolder", stages: list[str]) -> None:
        for stage in stages:
            if (steps := source.stage_folder(stage)).exists():
                shutil.copytree(steps, self.stage_folder(stage), dirs_exist_ok=True)
        taken = {stage: used for stage, used in source.tokens().items() if stage in stages}
        write_json(self.tokens_file, taken)
