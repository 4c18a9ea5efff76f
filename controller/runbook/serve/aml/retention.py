"""Forgets the sessions that nothing has been added to for the retention period."""

from typing import Any

from runbook.memory import Memory
from runbook.serve.aml.sessions import RECEIPT
from runbook.serve.aml.users import Users
from runbook.store import Scope


def expire(users: Users, before: float) -> None:
    """Only what came through Add has receipts, so trajectories that were ingested stay."""
    for name in users.store.scope_names():
        if _expired(Scope(users.store, name), before):
            with users.memory(name, alone=True) as memory:
                _forget(memory, _expired(memory.scope, before))


def _expired(scope: Scope, before: float) -> dict[str, Any]:
    receipts = scope.marks(RECEIPT)
    recent = {receipt["number"] for receipt in receipts.values() if receipt["at"] >= before}
    return {key: receipt for key, receipt in receipts.items() if receipt["number"] not in recent}


def _forget(memory: Memory, receipts: dict[str, Any]) -> None:
    numbers = {receipt["number"] for receipt in receipts.values()}
    entries = memory.scope.entries()
    ids = [entry.trajectory.id for entry in entries if entry.number in numbers]
    if len(ids) == len(entries):
        memory.forget_scope()
        return
    memory.forget(*ids)
    with memory.scope.transaction():
        for key in receipts:
            memory.scope.unmark(RECEIPT, key)
