from typing import Annotated

from typer import Argument, Option

from runbook.cli import options as shared
from runbook.cli.evidence import print_text
from runbook.cli.terminal import print_json, say
from runbook.evidence.display import shown_text
from runbook.memory import Memory
from runbook.recalled import NOTICE


def command(
    citation: Annotated[str, Argument(help="ID for its steps; ID:3 or ID:3-5 for whole states.")],
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    raw: Annotated[bool, Option("--raw", help="Observations as they were stored.")] = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Show a trajectory, or the states that a citation names."""
    with Memory.existing(store, scope) as memory:
        shown = memory.show(citation, raw=raw)
    if as_json:
        print_json({"notice": NOTICE} | shown)
    else:
        say(NOTICE, "dim")
        print_text(shown_text(shown))
