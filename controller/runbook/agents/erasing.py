"""Forgetting: from the record, and from every file that was derived from it."""

from runbook.agents import cache
from runbook.agents.trace import Traces
from runbook.errors import DamageError
from runbook.search.index import Index
from runbook.store import Scope, Store


def forget(index: Index, ids: set[str]) -> None:
    """All of these or, if one is unknown, none. Running it again ends one that was cut short."""
    scope = index.scope
    try:
        for id in sorted(ids):
            scope.entry(id)
        # First, because once the record has forgotten them nothing tells that these remain.
        _remove_copies(scope, ids)
        scope.forget(ids)
    finally:
        scope.store.erase_remains()
        try:
            index.catch_up()
        except DamageError:
            index.rebuild()
    # And last, for what queries wrote meanwhile.
    _remove_copies(scope, ids)


def forget_scope(index: Index) -> None:
    index.close()
    index.scope.forget_all()
    index.scope.store.erase_remains()
    _sweep_sandboxes(index.scope.store)


def _remove_copies(scope: Scope, ids: set[str]) -> None:
    if status := scope.status():
        Traces(status.folder).forget(ids)
        leaving = {entry.number for entry in map(scope.find, ids) if entry}
        cache.keep_only(status.folder, {entry.number for entry in scope.entries()} - leaving)
    _sweep_sandboxes(scope.store)


def _sweep_sandboxes(store: Store) -> None:
    """A controller that was killed leaves its workspace's links behind."""
    if store.sandboxes.exists():
        from runbook_sandbox import sweep

        sweep(store.sandboxes)
