"""Indexes while an ingest is still writing, on every core."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice

from runbook.errors import RunbookError
from runbook.search.analysis import Job, Sheaf
from runbook.search.index import Index, Place, analyse_here
from runbook.store import Scope

MAX_WORKERS = 4
# Packed bytes. Less than this is analysed before a process could start.
BYTES_WORTH_WORKERS = 300_000
BYTES_PER_TASK = 100_000


@contextmanager
def indexing(scope: Scope) -> Iterator[None]:
    """On a normal exit the index is level. The main module must be safe to import again."""
    index, done = Index(scope), threading.Event()

    def follow() -> None:
        while not done.wait(0.05):
            index.catch_up(workers.analyse)

    with Workers() as workers, ThreadPoolExecutor(1) as thread:
        follower = thread.submit(follow)
        try:
            yield
        except BaseException:
            workers.cancelled = True
            raise
        finally:
            done.set()
        follower.result()
        index.catch_up(workers.analyse)
    index.close()


class Workers:
    """Processes that start once enough work has come."""

    def __init__(self) -> None:
        self.cancelled = False
        self._count = min(os.cpu_count() or 1, MAX_WORKERS)
        self._pool: ProcessPoolExecutor | None = None
        self._seen = 0

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def analyse(self, jobs: Iterable[tuple[Place, Job]]) -> Iterator[tuple[Place, list[Sheaf]]]:
        pending: deque[Future[list[tuple[Place, list[Sheaf]]]]] = deque()
        try:
            for task in self._tasks(iter(jobs)):
                if self._seen < BYTES_WORTH_WORKERS:
                    yield from analyse_here(task)
                    continue
                self._pool = self._pool or ProcessPoolExecutor(
                    self._count, multiprocessing.get_context("spawn"), _follow_parent
                )
                pending.append(self._pool.submit(_analyse_all, task))
                if len(pending) > 3 * self._count:
                    yield from pending.popleft().result()
            yield from chain.from_iterable(future.result() for future in pending)
        except BrokenExecutor as error:
            raise RunbookError("An indexing process died: run the command again.") from error

    def _tasks(self, jobs: Iterator[tuple[Place, Job]]) -> Iterator[list[tuple[Place, Job]]]:
        while not self.cancelled:
            task, size = [], 0
            for place, job in islice(jobs, 200):
                task.append((place, job))
                size += len(job.body)
                if size >= BYTES_PER_TASK:
                    break
            if not task:
                return
            self._seen += size
            yield task
        raise RunbookError("Indexing was interrupted.")


def _analyse_all(task: list[tuple[Place, Job]]) -> list[tuple[Place, list[Sheaf]]]:
    return list(analyse_here(task))


def _follow_parent() -> None:
    """A pool's workers would outlive a parent that is killed."""
    gc.disable()  # analysis makes millions of objects and no cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
