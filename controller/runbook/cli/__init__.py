"""The `runbook` command. Each command's module is imported only when it is asked for."""

import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from runbook.cli.terminal import say, warn
from runbook.errors import RunbookError, UsageError

# Command → module. A module has a `command` function, or an `app` of subcommands.
COMMANDS = {
    "demo": "demo",
    "ingest": "ingest",
    "query": "query",
    "list": "listing",
    "show": "show",
    "search": "search",
    "stats": "stats",
    "forget": "forget",
    "export": "export",
    "reindex": "reindex",
    "doctor": "doctor",
    "kit": "kit",
    "workspace": "workspace",
    "notes": "notes",
    "mcp": "mcp",
    "ui": "ui",
    "serve": "serve",
    "bench": "bench",
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"runbook {version('runbook')}")
        raise typer.Exit


_VersionOption = Annotated[
    bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
]


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback(no_args_is_help=True)
    def runbook(_version: _VersionOption = False) -> None:
        """Memory for agents: store trajectories, get small, cited evidence for a question."""

    for name in names:
        module = import_module(f"runbook.cli.{COMMANDS[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            settings = getattr(module, "CONTEXT_SETTINGS", None)
            app.command(name, context_settings=settings)(module.command)
    return app


def _flush() -> None:
    """Left to the interpreter's exit, a closed pipe or a full disk would print its exception."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def main() -> None:
    # Our arrays are small, and starting a BLAS thread for each core slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pillow warns of a large image before we can refuse it in our own words.
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        try:
            # Imports make many objects and no garbage, so the collector need never look at them.
            gc.disable()
            app = build_app(asked or list(COMMANDS))
            gc.freeze()
            gc.enable()
            app(prog_name="runbook")
        finally:
            _flush()
    except RunbookError as error:
        warn(f"runbook: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        warn("runbook: There is not enough memory.")
        sys.exit(1)
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        warn(f"runbook: {error.strerror or error}{place}.")
        sys.exit(1)
