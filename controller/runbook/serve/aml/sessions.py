"""Add: a chunk of messages goes into its session's trajectory, exactly once."""

import time
from collections.abc import Sequence

from runbook.formats import projects
from runbook.serve.aml import joining, media, names
from runbook.serve.aml.contract import Add
from runbook.serve.aml.markers import states_of
from runbook.serve.aml.ordering import Order
from runbook.store import Entry, Scope
from runbook.store.marks import RECEIPT
from runbook.trajectory import State, Trajectory

SOURCE = "aml"


def add(scope: Scope, request: Add) -> None:
    pieces = [state for message in request.messages for state in states_of(message)]
    if not pieces:
        return
    for _ in media.decoded(image for piece in pieces for image in piece.images):
        pass
    # An id that comes again with other words is no retry, and dropping those would lose them.
    # A client that reads its clock for each attempt does retry with other timestamps.
    key = names.digest(request.model_dump(exclude={"messages": {"__all__": {"timestamp"}}}))
    name = names.name_of(request.session_id)
    with scope.transaction():
        if scope.marks(RECEIPT, key):
            return
        _insert(scope, name, scope.find(name), pieces, Order.of(request.request_id, pieces))
        names.keep_session_id(scope, request.session_id)
        scope.mark(RECEIPT, key, {"name": name, "at": time.time()}, about=[name])


def _insert(
    scope: Scope, name: str, entry: Entry | None, pieces: Sequence[State], order: Order
) -> None:
    """A chunk that is in order reads only the session's end, and rewrites only a waiting call."""
    pieces = [joining.placed(piece, order=list(order)) for piece in pieces]
    start = max(entry.states - joining.REACH, 0) if entry else 0
    old = list(scope.states(entry, start)) if entry else []
    last = joining.split(old)[-1] if old else None
    if entry and last and order.precedes(joining.order_of(last)):
        start, old = 0, list(scope.states(entry))
        known = joining.split(old)
        place = len(known)
        while place and order.precedes(joining.order_of(known[place - 1])):
            place -= 1
        new = joining.join([], [*known[:place], *pieces, *known[place:]], 0)
    else:
        new = joining.join(old, pieces, joining.position_of(last) + 1 if last else 0)
    same = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None
    )
    same = min(len(old), len(new)) if same is None else same
    head = entry.trajectory if entry else Trajectory(id=name, source=SOURCE)
    # The pieces too, since a result that is joined to its call takes the call's time.
    head = _described(head, [*new, *pieces], from_start=not start)
    scope.put(head, new[same:], start + same)


def _described(head: Trajectory, states: Sequence[State], from_start: bool) -> Trajectory:
    if not head.goal or (from_start and head.source == SOURCE):
        head.goal = next((state.observation for state in states if state.role == "user"), "")
        head.project = projects.of_run(None, head.goal)
    times = [head.started, head.ended, *(state.time for state in states)]
    if known := [each for each in times if each]:
        head.started, head.ended = min(known), max(known)
    return head
