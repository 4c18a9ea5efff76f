"""Forgets the sessions that nothing has been added to for the retention period."""

from runbook.memory import Memory
from runbook.serve.aml.users import Users
from runbook.store import Scope
from runbook.store.marks import RECEIPT


def expire(users: Users, before: float) -> None:
    """Only what came through Add has receipts, so trajectories that were ingested stay."""
    for name in users.store.scope_names():
        if _expired(Scope(users.store, name), before):
            with users.memory(name, alone=True) as memory:
                _forget(memory, _expired(memory.scope, before))


def _expired(scope: Scope, before: float) -> set[str]:
    receipts = scope.marks(RECEIPT).values()
    recent = {receipt["name"] for receipt in receipts if receipt["at"] >= before}
    return {receipt["name"] for receipt in receipts} - recent


def _forget(memory: Memory, ids: set[str]) -> None:
    stored = {entry.trajectory.id for entry in memory.scope.entries()}
    if stored <= ids:
        memory.forget_scope()
    elif expired := stored & ids:
        memory.forget(*expired)
