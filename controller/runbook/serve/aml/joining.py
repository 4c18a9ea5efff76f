"""Joins each call with its result, in a way that a chunk which comes late can undo.

A piece is a message, a call or a result. Its metadata holds `at`, its position in the session,
and `order`, that of its chunk. A call that has been joined holds its result's under `result`.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from runbook.serve.aml.ordering import Order
from runbook.trajectory import State

# How many states back a result looks for its call.
REACH = 64

# Parallel calls end in any order and the markers have no ids, but most results show their kind.
_SHAPES = re.compile(
    r"(?P<read>\s*\d+→|File does not exist|File content \(|EISDIR)"
    r"|(?P<run>Exit code \d)"
    r"|(?P<search>No (?:files|matches) found|Found \d+ (?:file|total))"
    r"|(?P<edit>The file .{1,500} has been updated|File created|String to replace)"
    r"|(?P<todo>Todos have been)"
)
_ALWAYS_SHAPED = ("read", "edit", "todo")


def placed(piece: State, **place: Any) -> State:
    return piece.model_copy(update={"metadata": piece.metadata | place})


def order_of(piece: State) -> Order:
    order: Any = piece.metadata.get("order", ())
    return Order(*order)


def position_of(piece: State) -> int:
    position = piece.metadata.get("at")
    return position if isinstance(position, int) else -1


def join(states: Sequence[State], pieces: Iterable[State], position: int) -> list[State]:
    """`states`, then the pieces, numbered from `position`."""
    joined = list(states)
    for at, unplaced in enumerate(pieces, position):
        piece = placed(unplaced, at=at)
        is_result = piece.kind == "tool_result" and not piece.tool
        if is_result and (index := _call_of(piece, joined)) is not None:
            joined[index] = _answered(joined[index], piece)
        else:
            joined.append(piece)
    return joined


def split(states: Iterable[State]) -> list[State]:
    """The pieces that were joined into these states, in their own order."""
    pieces = []
    for state in states:
        result = state.metadata.get("result")
        if not isinstance(result, dict):
            pieces.append(state)
            continue
        metadata = {key: value for key, value in state.metadata.items() if key != "result"}
        call = {"observation": "", "error": False, "images": [], "metadata": metadata}
        output = state.model_dump(include={"kind", "observation", "error", "images"})
        pieces += [state.model_copy(update=call), State.model_validate(output | result)]
    return sorted(pieces, key=position_of)


def _call_of(result: State, states: Sequence[State]) -> int | None:
    """The first waiting call that could give such a result, or else the first of them all."""
    waiting = _waiting(states)
    shape = _SHAPES.match(result.observation)
    kinds = {index: _kind(states[index]) for index in waiting}
    if shape:
        fitting = [index for index in waiting if kinds[index] == shape.lastgroup]
    else:
        fitting = [index for index in waiting if kinds[index] not in _ALWAYS_SHAPED]
    # Any tool can fail, in words of no known shape.
    return next(iter(fitting if fitting and (shape or not result.error) else waiting), None)


def _kind(call: State) -> object:
    return "todo" if "todo" in (call.tool or "").lower() else call.metadata.get("operation")


def _waiting(states: Sequence[State]) -> list[int]:
    """A message ends the wait, so that one lost result does not shift all the later ones."""
    found = []
    for index in reversed(range(max(len(states) - REACH, 0), len(states))):
        state = states[index]
        if state.kind != "tool_result" or position_of(state) < 0:
            break
        if state.tool and "result" not in state.metadata:
            found.append(index)
    return found[::-1]


def _answered(call: State, result: State) -> State:
    output = result.model_dump(include={"observation", "error"})
    output["images"] = call.images + result.images
    kept = result.model_dump(mode="json", include={"time", "metadata"}, exclude_none=True)
    return placed(call.model_copy(update=output), result=kept)
