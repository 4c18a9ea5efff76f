"""One step of a trajectory, with its neighbours and what it changed."""

from typing import Any, Literal

from runbook.errors import RunbookError
from runbook.evidence import browsing
from runbook.memory import Memory
from runbook.search.haystack import Haystack

STEPS_PER_PAGE = 200
SHOWN_CHARACTERS = 60_000

Part = Literal["goal", "thought", "action", "changes", "outline", "observation"]


def step(memory: Memory, id: str, index: int) -> dict[str, Any]:
    """Long texts are cut, and come with their whole length."""
    found = whole_step(memory, id, index)
    found["texts"] = {
        part: {"text": text[:SHOWN_CHARACTERS], "length": len(text)}
        for part, text in found["texts"].items()
        if text
    }
    return found


def whole_step(memory: Memory, id: str, index: int) -> dict[str, Any]:
    with memory.haystack() as haystack:
        run = haystack.run(id)
        numbers = haystack.states(run)
        if index >= max(len(numbers), 1):
            raise RunbookError(f"Trajectory {id!r} has {len(numbers)} steps, counted from 0.")
        first = index - index % STEPS_PER_PAGE
        found = browsing.timeline(haystack, run, numbers[first : first + STEPS_PER_PAGE])
        found |= {"first": first, "texts": {"goal": found.pop("goal")}}
        if numbers:
            found["texts"] |= _page_texts(haystack, numbers, index)
            found["before"] = haystack.steps([numbers[index - 1]])[0] if index else None
    with memory.store.database.read():
        for state in memory.scope.states(memory.scope.entry(id), index, index + 1):
            found["texts"] |= state.model_dump(include={"thought", "action", "observation"})
    return found


def _page_texts(haystack: Haystack, numbers: range, index: int) -> dict[Part, str]:
    now = numbers[index]
    view = haystack.view(now)
    if view.step.kind != "page":
        return {}
    texts: dict[Part, str] = {"outline": "\n".join(view.lines())}
    if index and haystack.steps([now - 1])[0].kind == "page":
        changes = browsing.diff(haystack, now - 1, now)["changes"]
        texts["changes"] = "\n".join(f"{sign} {line.strip()}" for sign, _, line in changes)
    return texts
