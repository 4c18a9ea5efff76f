"""Durable storage: the record of trajectories, by scope."""

from runbook.store.scope import Entry, Scope, Status
from runbook.store.store import Store
from runbook.store.writing import Written

__all__ = ["Entry", "Scope", "Status", "Store", "Written"]
