from typing import Annotated

from typer import Option

from runbook.cli import options as shared
from runbook.cli.terminal import warn
from runbook.extras import optional


def command(
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    port: Annotated[int, Option(metavar="N", help="Default: any free one.")] = 0,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
) -> None:
    """Serve a local page for questions, trajectories and traces."""
    optional("fastapi", "serve")
    optional("uvicorn", "serve")
    from runbook.serve.listening import serve
    from runbook.serve.viewer.app import Viewer

    def announce(address: str) -> None:
        print(f"{address}/{viewer.token}/", flush=True)
        warn("Open that address in a browser, and keep it to yourself. Ctrl-C stops the viewer.")

    settings = {"model": model, "base_url": base_url, "sandbox": sandbox, "kit": kit}
    viewer = Viewer(store, scope, **settings)
    serve(viewer, "127.0.0.1", port, announce)
