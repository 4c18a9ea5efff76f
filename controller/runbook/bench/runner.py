"""Runs jobs on threads, and saves each paid step and each result as it finishes."""

import os
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from runbook.bench import resuming
from runbook.bench.folder import RunFolder, read_json, write_json
from runbook.bench.models import Meter
from runbook.bench.records import Case, Plan, Result, Tokens
from runbook.bench.threads import in_threads
from runbook.errors import RunbookError
from runbook.kit import Kit
from runbook.llm import ModelError
from runbook.masking import mask

T = TypeVar("T")

LONGEST_WAIT = 60
_LONGEST_ERROR = 1000
# This many in a row mean that a server is down or a key is wrong.
MOST_ERRORS_IN_A_ROW = 25


class TransientError(RunbookError):
    """A failure that another attempt may not meet."""


class Stopped(RunbookError):
    """The run may start no more paid work. What has not run is no error."""


@dataclass(frozen=True)
class Controls:
    """How a run goes about its work. None of it changes a result."""

    workers: int = 4
    retries: int = 3
    max_tokens: int | None = None
    redo: str | None = None
    reuse: Path | None = None


@dataclass(frozen=True)
class Job:
    """`work` records a result for each case. It is skipped once they all have a score."""

    cases: Sequence[Case]
    work: Callable[[], None]


@dataclass
class Tally:
    activity: str = ""
    done: int = 0
    total: int = 0
    errors: int = 0
    tokens: int = 0


class Run:
    def __init__(self, path: Path, plan: Plan, controls: Controls, kit: Kit | None = None) -> None:
        self.folder, self.controls = RunFolder(path), controls
        self.plan = msgspec.json.decode(msgspec.json.encode(plan), type=Plan)  # as it is saved
        self.plan.facts |= kit.identity() if kit else {}
        self.progress: Callable[[Tally], None] = lambda _: None
        self.stopped: str | None = None
        self._tally, self._errors_in_a_row = Tally(), 0
        self._recorded: set[str] = set()
        self._lock, self._stopping = threading.RLock(), threading.Event()
        self._claim = self.folder.claim()
        try:
            resuming.prepare(self.folder, self.plan, controls.redo, controls.reuse)
            if self.folder.plan_file.exists():
                self.plan.cases = self.folder.plan().cases
            write_json(self.folder.plan_file, self.plan)
            files = kit.files if kit else {}
            texts = {name: content.decode(errors="replace") for name, content in files.items()}
            write_json(self.folder.kit_file, texts)
            self._tokens = self.folder.tokens()
        except BaseException:
            os.close(self._claim)
            raise

    def execute(self, jobs: Sequence[Job]) -> None:
        """Cases with an error run again, after those that have never run."""
        self.plan.cases = [case.id for job in jobs for case in job.cases]
        if len(set(self.plan.cases)) < len(self.plan.cases):
            raise RunbookError("Two cases of the benchmark's data have the same id.")
        write_json(self.folder.plan_file, self.plan)
        has_score = {result.id: result.error is None for result in self.folder.results()}
        self._recorded = {id for id, scored in has_score.items() if scored}
        waiting = [job for job in jobs if any(c.id not in self._recorded for c in job.cases)]
        waiting.sort(key=lambda job: all(case.id in has_score for case in job.cases))
        self.announce(self.plan.label, len(self._recorded), len(self.plan.cases))

        def do(job: Job) -> None:
            with self.guard(*job.cases):
                job.work()

        try:
            in_threads(waiting, do, self.controls.workers)
        except Stopped as reason:
            self.stopped = str(reason)

    def each(self, activity: str, things: Sequence[T], work: Callable[[T], object]) -> None:
        """Preparation that all jobs need, on the run's threads. Its first failure ends the run."""
        self.announce(activity, 0, len(things))

        def do(thing: T) -> None:
            work(thing)
            self._advance(done=1)

        in_threads(things, do, self.controls.workers)

    def step(self, stage: str, key: str, kind: type[T], work: Callable[[Meter], T]) -> T:
        """The saved outcome of this stage for this key, or else `work`'s, which is then saved."""
        if stage not in self.plan.settings:
            raise ValueError(f"the plan has no stage {stage!r}")
        file = self.folder.step_file(stage, key)
        if not file.exists():
            write_json(file, self.attempt(stage, work))
        return read_json(file, kind)

    def attempt(self, stage: str, work: Callable[[Meter], T]) -> T:
        """`work`, under the cap, with its tokens counted and transient failures tried again."""
        failures = 0
        while True:
            self._check_may_go_on()
            meter = Meter()
            try:
                return work(meter)
            except Exception as error:
                if failures >= self.controls.retries or not _is_transient(error):
                    raise
            finally:
                self._spend(stage, meter.tokens)
            self._stopping.wait(min(2**failures, LONGEST_WAIT) * random.uniform(0.5, 1))
            failures += 1

    def record(self, result: Result) -> None:
        if (result.score is None) == (result.error is None):
            raise ValueError("a result has a score or an error")
        write_json(self.folder.result_file(result.id), result)
        with self._lock:
            is_new = result.id not in self._recorded
            self._recorded.add(result.id)
            self._errors_in_a_row *= result.error is not None
            self._advance(done=is_new, errors=result.error is not None)

    @contextmanager
    def guard(self, *cases: Case) -> Iterator[None]:
        """A failure inside becomes the error of those cases that have no result yet."""
        try:
            yield
        except Stopped:
            raise
        except Exception as error:  # one case's failure, even a bug, must not end a long run
            told = str(error) if isinstance(error, RunbookError) else repr(error)
            for case in cases:
                if case.id not in self._recorded:
                    self.record(case.result(error=mask(told)[:_LONGEST_ERROR]))
            with self._lock:
                self._errors_in_a_row += 1

    def publish(self, figures: dict[str, float | None]) -> None:
        """The benchmark's own headline metrics, for reports to show."""
        self.plan.figures = figures
        write_json(self.folder.plan_file, self.plan)

    def announce(self, activity: str, done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._tally = Tally(activity, done, total)
            self._advance()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        os.close(self._claim)

    def _check_may_go_on(self) -> None:
        cap = self.controls.max_tokens
        if self._stopping.is_set():
            raise Stopped("The run was interrupted.")
        if cap is not None and self._total_tokens() >= cap:
            raise Stopped(f"The run reached its cap of {cap:,} tokens: raise --max-total-tokens.")
        if self._errors_in_a_row >= MOST_ERRORS_IN_A_ROW:
            raise Stopped(f"The run stopped after {MOST_ERRORS_IN_A_ROW} errors in a row.")

    def _total_tokens(self) -> int:
        with self._lock:
            return sum(tokens.total for tokens in self._tokens.values())

    def _spend(self, stage: str, tokens: Tokens) -> None:
        if tokens.calls:
            with self._lock:
                self._tokens.setdefault(stage, Tokens()).add(tokens)
                write_json(self.folder.tokens_file, self._tokens)
                self._advance()

    def _advance(self, done: int = 0, errors: int = 0) -> None:
        with self._lock:
            self._tally.done += done
            self._tally.errors += errors
            self._tally.tokens = self._total_tokens()
            self.progress(self._tally)


def _is_transient(error: Exception) -> bool:
    if isinstance(error, ModelError):
        return error.status in (None, 200, 408, 409, 429) or (error.status or 0) >= 500
    return isinstance(error, TransientError | ConnectionError | TimeoutError)
