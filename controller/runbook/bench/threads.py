"""Threads that Ctrl-C does not wait for, as it would for an executor's."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, as_completed
from typing import TypeVar

T = TypeVar("T")


def in_threads(things: Iterable[T], do: Callable[[T], None], count: int) -> None:
    """After a failure nothing new starts, and it is raised once the work under way has ended."""
    waiting = deque(things)

    def work(outcome: Future[None]) -> None:
        while True:
            try:
                thing = waiting.popleft()
            except IndexError:
                return outcome.set_result(None)
            try:
                do(thing)
            except BaseException as error:
                waiting.clear()
                return outcome.set_exception(error)

    outcomes: list[Future[None]] = [Future() for _ in range(min(count, len(waiting)))]
    for outcome in outcomes:
        threading.Thread(target=work, args=[outcome], daemon=True).start()
    try:
        finished = list(as_completed(outcomes))
    finally:
        waiting.clear()
    for outcome in finished:
        outcome.result()
