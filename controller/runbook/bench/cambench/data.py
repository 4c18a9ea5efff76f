"""A folder of tasks, labels and logs, and the history that each condition gives a task."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from runbook.bench.cambench import contextbench
from runbook.bench.cambench.tasks import Label, Task, by_id
from runbook.bench.download import cache_folder, sha256, unpack
from runbook.errors import RunbookError, UsageError


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


class Data:
    def __init__(self, path: Path | None) -> None:
        self.path = path or contextbench.downloaded()
        self.name = "a local data set" if path else "SWE-ContextBench Lite"
        tasks, labels = self._only("tasks.json*"), self._only("labels.json*")
        self.tasks, self.labels = by_id(tasks, Task), by_id(labels, Label)
        self.logs: dict[str, Path] = {}
        for log in sorted(self._histories().glob("*/[!.]*.jsonl")):
            if self.logs.setdefault(log.stem, log) != log:
                raise RunbookError(f"The histories in {self.path} hold {log.name} twice.")
        for label in self.labels.values():
            if label.instance_id not in self.tasks:
                raise RunbookError(f"{labels} names {label.instance_id}, which is not a task.")
            if missing := [id for id in label.related if id not in self.logs]:
                raise RunbookError(f"{labels} names {missing[0]}, which has no log.")
        logs = [(log.parent.name, id, sha256(log)) for id, log in self.logs.items()]
        self.hashes = {"tasks": sha256(tasks), "labels": sha256(labels), "logs": digest(logs)}

    def select(self, ids: Sequence[str], limit: int | None) -> list[Task]:
        """Only a task with a label has relevant history."""
        labelled = [id for id in self.tasks if id in self.labels and self.labels[id].related]
        asked = {id.strip() for listed in ids for id in listed.split(",")}
        if unknown := asked.difference(labelled):
            raise UsageError(f"The data has no labelled task {min(unknown)!r}.")
        if not labelled:
            raise RunbookError(f"No task in {self.path} has a label.")
        return [self.tasks[id] for id in labelled if id in asked or not asked][:limit]

    def groups(self, task: Task) -> dict[str, str]:
        is_same = self.labels[task.instance_id].same_pull_request
        return {"link": "same pull request" if is_same else "other", "repository": task.repo}

    def haystack(self, task: Task) -> list[str]:
        """Its repository's logs, and any related log from another. Never the task's own."""
        related = self.labels[task.instance_id].related
        return [
            id
            for id, log in self.logs.items()
            if (log.parent.name.lower() == task.folder or id in related) and id != task.instance_id
        ]

    def history(self, task: Task, condition: str, noise: int, seed: int) -> list[str]:
        """Distractors are of the same repository while it has any. More noise only adds to them."""
        if condition == "none":
            return []
        related = [id for id in self.labels[task.instance_id].related if id != task.instance_id]
        near = set(self.haystack(task))
        others = sorted(
            self.logs.keys() - {task.instance_id, *related},
            key=lambda id: (id not in near, digest("choice", seed, task.instance_id, id)),
        )
        chosen = related + others[: noise if condition == "noisy" else 0]
        return sorted(chosen, key=lambda id: digest("order", seed, task.instance_id, id))

    def _only(self, pattern: str) -> Path:
        found = sorted(self.path.glob(pattern))
        if len(found) != 1:
            raise UsageError(
                f"{self.path} must be a folder with one {pattern}, and it has {len(found)}."
            )
        return found[0]

    def _histories(self) -> Path:
        if (self.path / "histories").is_dir():
            return self.path / "histories"
        archive = self._only("histories*")
        folder = cache_folder() / f"histories-{sha256(archive)[:16]}"
        if not folder.is_dir():
            unpack(archive, folder)
        return folder / "histories" if (folder / "histories").is_dir() else folder
