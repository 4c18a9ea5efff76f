"""The memory under test, reached only through Add and Search."""

import secrets
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

from runbook.bench.aml_client import AmlClient, Auth, Result, own_service
from runbook.bench.cambench.data import Data, digest
from runbook.bench.cambench.history import messages_of
from runbook.bench.folder import read_json
from runbook.bench.records import Json
from runbook.bench.report.statistics import percentile
from runbook.bench.runner import Run
from runbook.bench.scratch import Method
from runbook.errors import RunbookError, UsageError

STAND_IN = "it is a public stand-in ({}), not an official CAMBench score"
_AS_BENCHMARKED = {"RUNBOOK_MASK_SECRETS": "false", "RUNBOOK_FALLBACK": "false"}
# The input of this shell ends when we do, even by `kill -9`.
_KILL_AT_END = 'read -r _; kill "$0"'


@dataclass(frozen=True)
class Target:
    """Another's service at `url`, or else our own in `mode`."""

    url: str | None = None
    key: str | None = None
    auth: Auth = "bearer"
    name: str | None = None
    mode: str = "fast"

    def __post_init__(self) -> None:
        if self.url:
            AmlClient(self.url, self.key, self.auth).close()  # refuses a bad address or key
            if self.mode != "fast":
                raise UsageError("--mode is for runbook's own service: leave out it or --url.")

    @property
    def label(self) -> str:
        return self.name or (urlsplit(self.url).netloc if self.url else f"runbook {self.mode}")

    @property
    def settings(self) -> Json:
        ours = {} if self.url else Method(self.mode).describe()[0]
        ours.pop("budget", None)  # a Search has only `top_k`
        return {"service": self.label} | ours

    @contextmanager
    def connect(self, store: Path, attempts: int) -> Iterator[AmlClient]:
        if self.url:
            with AmlClient(self.url, self.key, self.auth, attempts=attempts) as client:
                yield client
            return
        key = secrets.token_hex(16)
        with (
            own_service(store, "--mode", self.mode, key=key, env=_AS_BENCHMARKED) as (url, process),
            subprocess.Popen(["sh", "-c", _KILL_AT_END, str(process.pid)], stdin=subprocess.PIPE),
            AmlClient(url, key, attempts=attempts) as client,
        ):
            yield client


class Service:
    """Its ids are hashes, as the platform's are, so that a service can read no label in them."""

    def __init__(self, client: AmlClient, run: Run, data: Data, top_k: int) -> None:
        self._client, self._run, self._data, self._top_k = client, run, data, top_k
        # Each run has users of its own, so that nothing that another run added is found.
        self._salt = run.step("add", "salt", str, lambda _: secrets.token_hex(16))

    def session(self, log: str) -> str:
        return digest(self._salt, "session", log)

    def add(self, user: str, log: str) -> float:
        """The seconds that it first took. A log is one Add, as on the coding track."""
        ids = digest(self._salt, user, log), digest(self._salt, user), self.session(log)
        messages, was_sent = messages_of(self._data.logs[log]), False

        def send(_: object) -> float:
            nonlocal was_sent
            started, was_sent = time.perf_counter(), True
            self._client.add(*ids, messages)
            return time.perf_counter() - started

        seconds = self._run.step("add", f"{user} {log}", float, send)
        if not was_sent:  # the service may have lost it since, and stores a repeat only once
            self._run.attempt("add", send)
        return seconds

    def search(self, user: str, query: str) -> tuple[list[Result], float]:
        if not query.strip():
            raise RunbookError("A task has no problem_statement to search for.")
        started = time.perf_counter()
        results = self._client.search(digest(self._salt, user), query, self._top_k)
        return results, time.perf_counter() - started

    def add_seconds(self) -> list[float]:
        files = self._run.folder.stage_folder("add").glob("*.json")
        salt = self._run.folder.step_file("add", "salt")
        return [read_json(file, float) for file in files if file != salt]


def latency(call: str, seconds: Sequence[float]) -> dict[str, float | None]:
    figures: dict[str, float | None] = {f"{call} calls": len(seconds)}
    if seconds:
        figures[f"{call} mean s"] = fmean(seconds)
        figures |= {f"{call} p{p} s": percentile(seconds, p / 100) for p in (50, 95)}
    return figures
