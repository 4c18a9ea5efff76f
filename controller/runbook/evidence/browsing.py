"""Whole states, timelines and differences, for people and for the agent's helpers."""

import re
from typing import Any

import msgspec

from runbook.errors import RunbookError
from runbook.evidence.differences import differences
from runbook.evidence.excerpts import Excerpt
from runbook.search.haystack import Haystack
from runbook.store import Scope

Json = dict[str, Any]

_AROUND = " \n`'\"[]()"
_CITATION = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", re.DOTALL)


def locate(haystack: Haystack, citation: str) -> tuple[int, range | None]:
    """`ID`, `ID:STATE` or `ID:FIRST-LAST` → the run and, clamped to it, the states named."""
    if citation not in haystack and citation.rpartition(":")[0] not in haystack:
        citation = citation.strip(_AROUND)
    found = _CITATION.fullmatch(citation)
    if not found and citation not in haystack and citation.rpartition(":")[0] in haystack:
        raise RunbookError(f"{citation!r} is no citation: write ID, ID:STATE or ID:FIRST-LAST.")
    if not found or (citation in haystack and not _has_state(haystack, found[1], int(found[2]))):
        return haystack.run(citation), None
    run = haystack.run(found[1])
    first, last = sorted((int(found[2]), int(found[3] or found[2])))
    states = haystack.states(run)
    if first >= len(states):
        raise RunbookError(f"Trajectory {found[1]!r} has {len(states)} states, counted from 0.")
    return run, states[first : last + 1]


def _has_state(haystack: Haystack, id: str, index: int) -> bool:
    return id in haystack and index < len(haystack.states(haystack.run(id)))


def states(haystack: Haystack, numbers: range, record: Scope | None = None) -> list[Json]:
    """States of one run. Given the record, their lines are the observations as stored."""
    found = [_state(haystack, number) for number in numbers]
    if record and found:
        id, first = haystack.place(numbers[0])
        stored = record.states(record.entry(id), first, first + len(numbers))
        for state, raw in zip(found, stored, strict=False):
            action = [f"action: {raw.action}"] if raw.action else []
            state |= {"lines": action + raw.observation.split("\n"), "appeared": [], "gone": []}
    return found


def _state(haystack: Haystack, number: int) -> Json:
    excerpt = Excerpt.of(haystack, number)
    view = excerpt.view
    return _step(haystack, number) | {
        "header": excerpt.header,
        "thought": view.thought,
        "lines": excerpt.lines,
        "appeared": [line + 1 for line in view.appeared],
        "gone": view.gone,
    }


def timeline(haystack: Haystack, run: int, states: range | None = None) -> Json:
    whole = haystack.states(run)
    head = haystack.head(run).model_dump(mode="json", exclude={"states"})
    haystack.steps(states or whole)  # one read for them all
    return head | {"states": len(whole), "steps": [_step(haystack, n) for n in states or whole]}


def diff(haystack: Haystack, before: int, after: int) -> Json:
    """Lines that went (`-`) and came (`+`), each with its number in its own state."""
    old, new = Excerpt.of(haystack, before), Excerpt.of(haystack, after)
    old_text, new_text = ([line.strip() for line in each.lines] for each in (old, new))
    lines = {"-": old.lines, "+": new.lines}
    changes = [[sign, n + 1, lines[sign][n]] for sign, n in differences(old_text, new_text)]
    return {"before": old.header, "after": new.header, "changes": changes}


def _step(haystack: Haystack, number: int) -> Json:
    id, index = haystack.place(number)
    place = {"citation": f"{id}:{index}", "trajectory_id": id, "state_index": index}
    return place | msgspec.structs.asdict(haystack.steps([number])[0])
