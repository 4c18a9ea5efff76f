from runbook.cli import options as shared
from runbook.cli.terminal import print_json, print_table, say
from runbook.memory import Memory
from runbook.settings import Settings
from runbook.store import Scope, Store
from runbook.store.migrations import FORMAT_VERSION


def command(
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Count what the store holds, in every scope or in one."""
    opened = Store(Settings.load(store=store).store, create=False)
    names = [Memory.existing(store, scope).scope.name] if scope else opened.scope_names()
    scopes = {name: Scope(opened, name).totals() for name in names}
    size = opened.bytes_on_disk()
    if as_json:
        print_json(
            {"store": str(opened.folder), "format": FORMAT_VERSION, "bytes": size, "scopes": scopes}
        )
        return
    say(f"{opened.folder} · format {FORMAT_VERSION} · {size / 1e6:,.1f} MB on disk")
    print_table(
        ["scope", "trajectories", "states", "images", "text MB"],
        [
            [
                name,
                *(f"{totals[key]:,}" for key in ("trajectories", "states", "images")),
                f"{totals['text_bytes'] / 1e6:,.1f}",
            ]
            for name, totals in scopes.items()
        ],
    )
