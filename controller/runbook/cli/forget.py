from typing import Annotated

from typer import Argument, Option

from runbook.cli import options as shared
from runbook.cli.terminal import say, warn
from runbook.errors import UsageError
from runbook.memory import Memory


def command(
    ids: Annotated[list[str] | None, Argument(help="The trajectories to forget.")] = None,
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    everything: Annotated[bool, Option("--all", help="Forget the scope named by --scope.")] = False,
) -> None:
    """Erase trajectories from every file of the store."""
    if bool(ids) == everything or (everything and not scope):
        raise UsageError("Name the trajectories to forget, or give --all with --scope.")
    with Memory.existing(store, scope) as memory:
        if ids:
            memory.forget(*dict.fromkeys(ids))
            say(f"Forgot {len(set(ids))} of the trajectories in scope {memory.scope.name!r}.")
            for id in memory.scope.children(ids):
                warn(f"runbook: The sub-agent's run {id!r} stays: name it to forget it too.")
        else:
            memory.forget_scope()
            say(f"Forgot scope {memory.scope.name!r}.")
