"""Tells a hit in a coding log as a colleague would: problem, failure, fix, check and result."""

from collections.abc import Callable, Iterable

from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.views import Step

REACH = 300
MAX_EDITS = 3


def story(haystack: Haystack, state: int, scores: Floats) -> dict[int, str]:
    """The states that tell it, with their captions. Empty where nothing was edited or run."""
    steps = _episode(haystack, state)

    def where(test: Callable[[Step], object], states: Iterable[int] = steps) -> list[int]:
        return [state for state in states if test(steps[state])]

    commands = where(lambda step: step.operation == "run")
    edits = where(lambda step: step.operation == "edit" and not step.error)
    if not commands and not edits:
        return {}
    told = dict.fromkeys(where(_is_request)[:1], "the problem")
    fixes = _fixes(edits, steps, scores)
    last_fix = max(fixes, default=max(steps))
    failures = where(lambda step: step.error, [c for c in commands if c < last_fix])
    failure = max(failures, key=lambda state: scores[state], default=None)
    if failure is not None:
        told[failure] = "what failed"
    told |= dict.fromkeys(fixes, "the edit")
    after = last_fix if fixes else failure
    later = [command for command in commands if after is not None and command > after]
    checks = where(lambda step: not step.error and not _only_looks(step), later)
    if checks:
        again = where(lambda step: failure and step.action == steps[failure].action, checks)
        tests = where(lambda step: "test" in step.action, checks)
        told[(again or tests or checks)[0]] = "run afterwards"
    replies = where(lambda step: step.kind == "message" and step.title == "assistant")
    return told | dict.fromkeys([r for r in replies[-1:] if r > max(told, default=0)], "the result")


def _is_request(step: Step) -> bool:
    return step.kind == "message" and step.title == "user"


def _only_looks(step: Step) -> bool:
    return step.action.startswith(("ls ", "cat ", "find ", "grep ", "rm "))


def _episode(haystack: Haystack, state: int) -> dict[int, Step]:
    """From the user's last message up to this state, to just before their next."""
    run = haystack.states(int(haystack.runs[state]))
    near = range(max(run.start, state - REACH), min(run.stop, state + REACH))
    steps = dict(zip(near, haystack.steps(near), strict=True))
    requests = [number for number, step in steps.items() if _is_request(step)]
    start = max((request for request in requests if request <= state), default=near.start)
    # Several messages in a row are one request.
    work = next((number for number in near if number > state and number not in requests), state)
    stop = min((request for request in requests if request > work), default=near.stop)
    return {number: steps[number] for number in range(start, stop)}


def _fixes(edits: list[int], steps: dict[int, Step], scores: Floats) -> list[int]:
    """The edits that match best. Those to tests and scratch scripts come last.

    A file that was never read, such as a report, comes after one that was.
    """
    read = {path for step in steps.values() if step.operation == "read" for path in step.paths}

    def rank(edit: int) -> tuple[tuple[bool, bool], float]:
        names = [path.rpartition("/")[2].lower() for path in steps[edit].paths]
        is_aside = any(word in name for name in names for word in ("test", "repro", "debug"))
        return (is_aside, read.isdisjoint(steps[edit].paths)), -float(scores[edit])

    ranked = sorted(edits, key=rank)
    return sorted(edit for edit in ranked[:MAX_EDITS] if rank(edit)[0] == rank(ranked[0])[0])
