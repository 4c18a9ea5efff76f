from typing import Annotated

from typer import Option

from runbook.cli import options as shared
from runbook.extras import optional
from runbook.memory import Memory
from runbook.settings import Mode


def command(
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    mode: Annotated[
        Mode | None, Option(help="Of `query`. Default: agent once a model is named, else fast.")
    ] = None,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
) -> None:
    """Give an agent this memory over MCP. It uses standard input and output."""
    optional("mcp", "mcp")
    from runbook.serve.mcp.server import serve

    with Memory(store, scope, model=model, base_url=base_url) as memory:
        mode = mode or memory.settings.default_mode
        if mode != "fast":
            memory.settings.endpoint()  # refuses now what would fail at every query
        serve(memory, mode)
