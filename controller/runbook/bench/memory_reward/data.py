"""The pairs, in the official order."""

import hashlib
import random
import re
from collections import defaultdict
from pathlib import Path

from msgspec import Struct

from runbook.bench.datafile import as_row, read_rows
from runbook.bench.download import download, sha256
from runbook.bench.records import Case
from runbook.errors import RunbookError, UsageError
from runbook.extras import optional

REPOSITORY = "LCM-Lab/MemoryRewardBench"
GENERATION = "Long-form_Generation"
FAMILIES = ("Long-context_Reasoning", "Multi-turn_Dialogue_Understanding", GENERATION)
PAIRS = 2400

_SEED = 42
_PATTERNS = ("*.jsonl*", "*.json", "*.parquet")
_WHAT = "a pair of MemoryRewardBench"
_QUESTION_CHARACTERS = 300


class Row(Struct):
    """The other fields of a file are dropped, since some give the label away."""

    question: str
    chosen: str
    rejected: str
    task: str
    subtask: str
    ctx_length: str


class Pair(Struct):
    family: str
    index: int
    row: Row
    order: list[int]
    """What is shown as A and as B: 0 is the better record."""

    @property
    def case(self) -> Case:
        row = self.row
        return Case(
            f"{self.family}/{self.index}",
            row.question[:_QUESTION_CHARACTERS],
            "AB"[self.order.index(0)],
            {"family": self.family, "task": row.task, "setting": row.subtask}
            | {"length": row.ctx_length},
        )

    @property
    def records(self) -> list[str]:
        return [(self.row.chosen, self.row.rejected)[which] for which in self.order]


class Data:
    def __init__(self, path: Path | None, families: list[str], limit: int | None) -> None:
        """`limit` is for each family, and the shuffle makes that a random sample."""
        self.path = path or download(REPOSITORY, "main", _PATTERNS)
        files = _files(self.path) if self.path.is_dir() else [self.path]
        rows = defaultdict(list)
        for file in files:
            named = _family_of(file.name) or _family_of(file.parent.name)
            for row in _read(file):
                rows[named or _family_of(row.task) or _plain(file)].append(row)
        if unknown := [name for name in families if name not in rows]:
            raise UsageError(f"The data has no family {unknown[0]!r}: it has {', '.join(rows)}.")
        self.hash = hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()
        chosen = dict.fromkeys(families or rows)
        self.pairs = [pair for name in chosen for pair in _shuffled(name, rows[name])[:limit]]

    @property
    def caveats(self) -> list[str]:
        return [f"it has {len(self.pairs)} of the {PAIRS} pairs"] * (len(self.pairs) != PAIRS)


def _shuffled(family: str, rows: list[Row]) -> list[Pair]:
    chance = random.Random(_SEED)
    pairs = [Pair(family, index, row, [0, 1]) for index, row in enumerate(rows)]
    chance.shuffle(pairs)
    for pair in pairs:
        chance.shuffle(pair.order)
    return pairs


def _files(folder: Path) -> list[Path]:
    """Those named for a family, and in one format, lest a converted copy count twice."""
    for pattern in _PATTERNS:
        visible = (f for f in folder.rglob(pattern) if "/." not in f"/{f.relative_to(folder)}")
        if files := sorted(f for f in visible if _family_of(f"{f.parent.name}/{f.name}")):
            return files
    raise UsageError(
        f"{folder} has no file named for a family, such as {GENERATION}.jsonl: "
        "name one file with --data."
    )


def _read(file: Path) -> list[Row]:
    if file.suffix != ".parquet":
        return read_rows(file, Row, _WHAT)
    try:
        table = optional("pyarrow.parquet").read_table(file)
    except (OSError, ValueError) as error:
        raise RunbookError(f"Cannot read {file}: {str(error).splitlines()[0]}") from error
    return [as_row(row, Row, f"A row of {file}", _WHAT) for row in table.to_pylist()]


def _family_of(name: str) -> str | None:
    return next((family for family in FAMILIES if family.lower() in name.lower()), None)


def _plain(file: Path) -> str:
    return re.sub(r"[^\w-]", "_", file.name.partition(".")[0]) or "pairs"
