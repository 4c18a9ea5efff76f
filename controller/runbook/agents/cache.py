"""Each trajectory as one greppable file, written once and hard-linked into workspaces."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runbook.errors import RunbookError
from runbook.evidence import runs
from runbook.evidence.excerpts import Excerpt
from runbook.files import write_whole
from runbook.search.haystack import Haystack

FOLDER = "cache"
# In lower case, since some file systems would take `A` and `a` for one file.
_SAFE_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")


def file_name(id: str) -> str:
    if _SAFE_ID.fullmatch(id):
        return f"{id}.txt"
    readable = re.sub(r"[^a-z0-9]+", "_", id.lower())[:60]
    return f"{readable}+{hashlib.sha256(id.encode()).hexdigest()[:12]}.txt"


def keep_only(scope_folder: Path, numbers: set[int]) -> None:
    """Remove all but these trajectories' files: also half-written ones, and baselines' pools."""
    kept = set(map(str, numbers))
    for path in (scope_folder / FOLDER / n for key, n in _files(scope_folder) if key not in kept):
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _files(scope_folder: Path) -> list[tuple[str, str]]:
    """Each file's trajectory number, and its name."""
    folder = scope_folder / FOLDER
    names = os.listdir(folder) if folder.exists() else []  # noqa: PTH208
    return [(name.partition("-")[0], name) for name in names]


class Cache:
    def __init__(self, scope_folder: Path, haystack: Haystack) -> None:
        self._folder, self._haystack = scope_folder / FOLDER, haystack
        self._files = dict(_files(scope_folder))

    def file(self, run: int) -> str:
        number = str(self._haystack.run_numbers[run])
        edition = self._haystack.catalog.progress.edition
        name = f"{number}-{self._haystack.generation(run)}-{edition}.txt"
        if (found := self._files.get(number)) != name:
            if found and found.endswith(".txt"):
                (self._folder / found).unlink(missing_ok=True)
            write_whole(self._folder / name, "".join(self._text(run)).encode())
            # A forget clears the cache after the index, so one of us two removes this file.
            if not self._haystack.catalog.rows("SELECT 1 FROM runs WHERE number = ?", int(number)):
                (self._folder / name).unlink(missing_ok=True)
                raise RunbookError("A trajectory was forgotten during the query: ask again.")
        return f"{self._folder}/{name}"

    def _text(self, run: int) -> Iterator[str]:
        """Each line starts `STATE:LINE|`, so that a match found by grep can be cited."""
        yield runs.heading(self._haystack, run, 4000)
        for state in self._haystack.states(run):
            excerpt = Excerpt.of(self._haystack, state)
            view, index = excerpt.view, excerpt.index
            about = excerpt.header.split("\n") + excerpt.beyond_header()
            about += [f"thought: {' '.join(view.thought.split())}"] if view.thought else []
            about += [f"screenshot: screenshots/{name}" for name in view.step.images]
            yield from (f"\n{index}:0|{line}" for line in about)
            lines = enumerate(excerpt.shown_lines, 1)
            yield "".join([f"\n{index}:{n}|{line}" for n, line in lines])
        yield "\n"
