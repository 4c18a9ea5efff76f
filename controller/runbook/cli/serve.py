import os
import sys
from typing import Annotated

from typer import Option

from runbook.cli import options as shared
from runbook.cli.terminal import warn
from runbook.errors import UsageError
from runbook.extras import optional
from runbook.settings import Mode

KEY_VARIABLE = "RUNBOOK_SERVE_KEY"
# Longer than a proxy or a client keeps an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 620
# An open index takes two files for each thread that has used it, and connections need the rest.
FILES_PER_USER = 32
MOST_FILES = 10240


def command(
    store: shared.StoreOption = None,
    host: Annotated[
        str, Option(metavar="H", help=f"Any but loopback needs a key in {KEY_VARIABLE}.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = 8000,
    mode: Annotated[Mode, Option(help="How Search finds its results.")] = "fast",
    retention_days: Annotated[
        float | None,
        Option(metavar="DAYS", help="Forget a session this long after its last Add."),
    ] = None,
    max_body: Annotated[int, Option(metavar="MIB", min=1, help="Larger bodies get 413.")] = 64,
    max_requests: Annotated[
        int, Option(metavar="N", min=1, help="Requests beyond this many at once get 429.")
    ] = 512,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
) -> None:
    """Serve Add and Search over HTTP. These are the Agent Memory Leaderboard's calls."""
    optional("fastapi", "serve")
    optional("uvicorn", "serve")
    from runbook.memory import Memory
    from runbook.serve.aml.app import build
    from runbook.serve.aml.gate import Limits
    from runbook.serve.aml.users import MOST_OPEN, Users
    from runbook.serve.listening import is_loopback, serve

    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and not is_loopback(host):
        raise UsageError(f"Others could reach {host!r}: set a key in {KEY_VARIABLE} first.")
    if retention_days is not None and not retention_days > 0:
        raise UsageError("--retention-days must be more than 0.")
    settings = {"model": model, "base_url": base_url, "sandbox": sandbox, "kit": kit}
    with Memory(store, **settings) as memory:
        if mode != "fast":
            memory.crew.prepare(mode)
    most_open = min(MOST_OPEN, _allow_more_files() // FILES_PER_USER)
    users = Users(memory.store, most_open, **settings)
    limits = Limits(body=max_body * 2**20, requests=max_requests)
    app = build(users, mode, key, retention_days and retention_days * 86400, limits)

    def announce(address: str) -> None:
        print(address, flush=True)
        access = "with a key" if key else "with no key, to this machine alone"
        warn(f"Serving {memory.store.folder} in {mode} mode, {access}. Ctrl-C stops it.")

    serve(app, host, port, announce, timeout_keep_alive=KEEP_ALIVE_SECONDS)


def _allow_more_files() -> int:
    """The usual limit, 1,024 or 256, is too few for hundreds of connections."""
    if sys.platform == "win32":
        return MOST_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST_FILES if hard == resource.RLIM_INFINITY else min(MOST_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
