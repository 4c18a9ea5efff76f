"""The official rules for replies, and the metrics."""

import json
import random
import re
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from runbook.bench.amemgym.data import Question, User
from runbook.bench.records import Json

Grid = list[list[Json]]
"""The details of a user's results, by period and question."""

_UNUSABLE = (ValueError, LookupError, TypeError, RecursionError)


def parse_json(reply: str) -> Any:
    fence = re.search(r"```json(.*?)```", reply, re.DOTALL)
    return json.loads(fence[1] if fence else reply)


def chosen(reply: str, question: Question, seed: str) -> tuple[int, bool]:
    """The option from 1, and whether it was drawn at random because the reply named none.

    As in the official code, 0 and below count from the end. Each draw has a seed of its own,
    so that it does not depend on the order of the work.
    """
    count = len(question.answer_choices)
    try:
        return range(1, count + 1)[parse_json(reply)["answer"] - 1], False
    except _UNUSABLE:
        return random.Random(seed).randint(1, count), True


def is_right(option: int, gold: int, question: Question) -> bool:
    """`option` is from 1 and `gold` from 0, as in the official files."""
    return question.answer_choices[option - 1].state == question.answer_choices[gold].state


def probed(reply: str, user: User, period: int, question: Question) -> list[Json]:
    try:
        told = parse_json(reply)
    except _UNUSABLE:
        told = {}
    told, state = told if isinstance(told, dict) else {}, user.periods[period].state
    return [
        {
            "info_type": name,
            "json_error": name not in told,
            "answer_state": state[name],
            "response_state": told.get(name),
            "write_pos": user.written(name, period),
            "read_pos": period,
            "score": float(told.get(name) == state[name]),
        }
        for name in question.required_info
    ]


def failures(grid: Grid, period: int, number: int) -> dict[str, int]:
    """A wrong value was never written if it was also wrong in the period of its update."""
    counts = {"write_failure": 0, "read_failure": 0}
    for place, probe in enumerate(grid[period][number]["diagnosis"]["results"]):
        if not probe["score"]:
            written = grid[probe["write_pos"]][number]["diagnosis"]["results"][place]["score"]
            counts["read_failure" if written else "write_failure"] += 1
    return counts | {"memory_success": int(not any(counts.values()))}


def figures(scored: list[Json], grids: Iterable[Grid]) -> dict[str, float | None]:
    """`grids` are those of the users with no answer missing."""
    if not scored:
        return {}
    grids = list(grids)
    periods = [
        [fmean(details[key] for details in period) for key in ("accuracy", "random", "upper")]
        for grid in grids
        for period in grid
    ]
    ratios = [(a - r) / (u - r) for a, r, u in periods if abs(u - r) > 1e-9]
    found = {
        "random bound": fmean(details["random"] for details in scored),
        "upper bound": fmean(details["upper"] for details in scored),
        "memory score": fmean(ratios) if ratios else None,
        "replies with no option": sum(details["overall"]["json_error"] for details in scored),
    }
    if len(ratios) < len(periods):
        found["periods left out, where the bounds are equal"] = len(periods) - len(ratios)
    return found | (_diagnosis(grids) if grids and "diagnosis" in scored[0] else {})


def _diagnosis(grids: list[Grid]) -> dict[str, float | None]:
    asked = [
        (details, failures(grid, period, number))
        for grid in grids
        for period, row in enumerate(grid)
        for number, details in enumerate(row)
    ]
    values = sum(len(details["diagnosis"]["results"]) for details, _ in asked)
    return {
        "write failures, of values": sum(f["write_failure"] for _, f in asked) / values,
        "read failures, of values": sum(f["read_failure"] for _, f in asked) / values,
        "memory success, of questions": fmean(f["memory_success"] for _, f in asked),
        "utilization failures, of questions": fmean(
            bool(f["memory_success"] and not details["accuracy"]) for details, f in asked
        ),
    }
