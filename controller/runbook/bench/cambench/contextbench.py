"""Downloads SWE-ContextBench Lite. Its tasks and links are on the hub, and its logs on GitHub."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from runbook.bench.cambench.commits import fetch, new_repository
from runbook.bench.cambench.history import text_of
from runbook.bench.cambench.tasks import Label
from runbook.bench.download import cache_folder, download
from runbook.bench.records import Json
from runbook.errors import RunbookError
from runbook.extras import optional

NAME = "jiayuanz3/SWEContextBench"
REVISION = "12c65bd15e2559bc808065565e941ee7bbbd008f"
TASKS = "data/SWEContextBench_Related_Lite.parquet"
LINKS = "data/SWEContextBench_Relationship.parquet"
LOGS_URL = f"https://github.com/{NAME}.git"
LOGS_COMMIT = "31bb04155f52b184bf31b220e3cff0607ac9c953"
LOGS = "cases/SWEContextBench Lite Past Experience"
# A log's file is named for its session. Its task is named in its first request.
_TASK_ID = re.compile(r"instance_id: (([\w.-]+__[\w.-]+)-\d+)")


def image_of(instance_id: str) -> str:
    return f"{NAME}:{instance_id.replace('__', '.')}".lower()


def downloaded() -> Path:
    """A folder such as `--data` names. It appears once it is whole."""
    folder = cache_folder() / f"swe-contextbench-{REVISION[:8]}-{LOGS_COMMIT[:8]}"
    if folder.is_dir():
        return folder
    parquet = optional("pyarrow.parquet")
    tables = download(NAME, REVISION, [TASKS, LINKS])
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    _fetch_logs(partial)
    tasks = {row["instance_id"]: row for row in parquet.read_table(tables / TASKS).to_pylist()}
    logs = {log.stem for log in partial.glob("histories/*/*")}
    links = parquet.read_table(tables / LINKS).to_pylist()
    _write_lines(partial / "tasks.jsonl", tasks.values())
    _write_lines(partial / "labels.jsonl", _labels(links, set(tasks), logs))
    return partial.rename(folder)


def _fetch_logs(folder: Path) -> None:
    clone = folder / "clone"
    with new_repository(clone) as repository:
        fetch(repository, LOGS_URL, LOGS_COMMIT)
        repository.git.checkout(LOGS_COMMIT, "--", LOGS)
    for log in sorted((clone / LOGS).glob("*.jsonl")):
        if not (named := _TASK_ID.search(text_of(log))):
            raise RunbookError(f"The log {log.name} of {NAME} names no task.")
        (folder / "histories" / named[2]).mkdir(parents=True, exist_ok=True)
        log.rename(folder / "histories" / named[2] / f"{named[1]}.jsonl")
    shutil.rmtree(clone)


def _labels(links: list[Json], tasks: set[str], logs: set[str]) -> Iterable[Label]:
    by_task = defaultdict(list)
    for link in links:
        if link["related_instance_id"] in tasks and link["experience_instance_id"] in logs:
            by_task[link["related_instance_id"]].append(link)
    for id, own in by_task.items():
        related = sorted({link["experience_instance_id"] for link in own})
        pairs = [(link["related_pr_url"], link["experience_pr_url"]) for link in own]
        yield Label(id, related, any(ours and ours == theirs for ours, theirs in pairs))


def _write_lines(path: Path, rows: Iterable[Any]) -> None:
    path.write_bytes(msgspec.json.Encoder(enc_hook=str).encode_lines(rows))
