"""`runbook export`: write a scope to one file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from runbook.cli.options import ScopeOption, StoreOption
from runbook.cli.terminal import warn
from runbook.settings import Settings


def command(
    path: Annotated[
        Path,
        Argument(
            help="The file to write; .gz, .xz, .bz2 or .zst packs it. `-` is standard output."
        ),
    ],
    store: StoreOption = None,
    scope: ScopeOption = None,
) -> None:
    """Write a scope, with its images, to a file. `runbook ingest` reads it back."""
    from runbook.ingest import export
    from runbook.store import Scope, Store

    settings = Settings.load(store=store, scope=scope)
    count = export(Scope(Store(settings.store, create=False), settings.scope), path)
    warn(f"Trajectories exported: {count}.")
