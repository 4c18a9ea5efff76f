from runbook.cli import options as shared
from runbook.cli.terminal import say
from runbook.memory import Memory
from runbook.search.background import Workers
from runbook.search.index import Index
from runbook.settings import Settings
from runbook.store import Scope, Store


def command(store: shared.StoreOption = None, scope: shared.ScopeOption = None) -> None:
    """Build the index again, for every scope or for one."""
    opened = Store(Settings.load(store=store).store, create=False)
    names = [Memory.existing(store, scope).scope.name] if scope else opened.scope_names()
    with Workers() as workers:
        for name in names:
            Index(Scope(opened, name)).rebuild(workers.analyse)
            say(f"Indexed scope {name!r}.")
