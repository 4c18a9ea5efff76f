"""Prints docs/cli.md, from the commands' own help."""

from collections.abc import Iterator
from typing import Any

import typer

from runbook.cli import COMMANDS, build_app


def sections(command: Any, name: str, parent: Any = None) -> Iterator[str]:
    context = typer.Context(command, parent, name, terminal_width=110, max_content_width=110)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, context)


if __name__ == "__main__":
    root = typer.main.get_command(build_app(list(COMMANDS)))
    head = "# Command reference\n\n`make reference` writes this page from the commands' help."
    print(head, *sections(root, "runbook"), sep="\n\n")
