from typing import Annotated

from typer import Argument, Option

from runbook.cli import options as shared
from runbook.cli.evidence import print_text
from runbook.cli.terminal import print_json, say, warn
from runbook.evidence.display import hits_text
from runbook.memory import Memory
from runbook.recalled import NOTICE
from runbook.search.haystack import Filter


def command(
    words: Annotated[list[str], Argument(help='Words to rank by. A "quoted phrase" must match.')],
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    url: Annotated[str, Option(metavar="TEXT", help="Only pages whose address holds this.")] = "",
    limit: Annotated[int, Option(metavar="N", min=1, help="The most hits.")] = 10,
    as_json: shared.JsonOption = False,
    ids: shared.IdsOption = None,
    project: shared.ProjectOption = None,
    source: shared.SourceOption = None,
    outcome: shared.OutcomeOption = None,
    since: shared.SinceOption = None,
    until: shared.UntilOption = None,
) -> None:
    """Find states by their words. Each page is one hit, with the regions that match."""
    only = Filter(frozenset(ids) if ids else None, project, source, outcome, since, until)
    with Memory.existing(store, scope) as memory:
        found = memory.search(" ".join(words), url=url, limit=limit, only=only)
        for complaint in memory.complaints(only):
            warn(f"runbook: {complaint}")
    if as_json:
        print_json({"notice": NOTICE} | found.model_dump())
    else:
        say(NOTICE, "dim")
        print_text(hits_text(found))
