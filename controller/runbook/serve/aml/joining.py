"""Joins each call with its result, in a way that a chunk which comes late can undo.

A piece is a message, a call or a result. Its metadata holds `at`, its position in the session,
and `order`, that of its chunk. A call that has been joined holds its result's under `result`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from runbook.serve.aml.ordering import Order
from runbook.trajectory import State

# How many states back a result looks for its call.
REACH = 64


def placed(piece: State, **place: Any) -> State:
    return piece.model_copy(update={"metadata": piece.metadata | place})


def order_of(piece: State) -> Order:
    order: Any = piece.metadata.get("order", ())
    return Order(*order)


def position_of(piece: State) -> int:
    position = piece.metadata.get("at")
    return position if isinstance(position, int) else -1


def join(states: Sequence[State], pieces: Iterable[State], position: int) -> list[State]:
    """`states`, then the pieces, numbered from `position`. Results answer calls in order."""
    joined = list(states)
    for at, unplaced in enumerate(pieces, position):
        piece = placed(unplaced, at=at)
        is_result = piece.kind == "tool_result" and not piece.tool
        if is_result and (index := _first_waiting(joined)) is not None:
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


def _first_waiting(states: Sequence[State]) -> int | None:
    """A message ends the wait, so that one lost result does not shift all the later ones."""
    found = None
    for index in reversed(range(max(len(states) - REACH, 0), len(states))):
        state = states[index]
        if state.kind != "tool_result" or position_of(state) < 0:
            break
        if state.tool and "result" not in state.metadata:
            found = index
    return found


def _answered(call: State, result: State) -> State:
    output = result.model_dump(include={"observation", "error"})
    output["images"] = call.images + result.images
    kept = result.model_dump(mode="json", include={"time", "metadata"}, exclude_none=True)
    return placed(call.model_copy(update=output), result=kept)
