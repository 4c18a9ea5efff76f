import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer

from runbook.cli import options as shared
from runbook.cli.terminal import say, warn
from runbook.kit import Kit

app = Typer(
    help="Copy and check the agent's workflows, helpers and manifests.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR", help="Where the copy goes.")]) -> None:
    """Copy the default kit, for editing. Nothing is overwritten."""
    kit, name = Kit.load(), shlex.quote(str(folder))
    kit.write(folder.expanduser())
    say(f"Copied {len(kit.files)} files to {folder}.")
    say(f"After an edit, run `runbook kit check {name}`, then query with `--kit {name}`.")


@app.command()
def check(
    source: Annotated[str, Argument(metavar="DIR[@REV]", help="A kit, or a git revision of it.")],
    sandbox: shared.SandboxOption = None,
) -> None:
    """Find a kit's faults. Renders its templates on a sample, and runs its helpers."""
    from runbook.agents import kit_check
    from runbook.settings import Settings

    kit, count = Kit.load(source), 0
    for fault in kit_check.check(kit, Settings.load(sandbox=sandbox), warn):
        say(str(fault), "red")
        count += 1
    commit = f", commit {kit.commit[:12]}" if kit.commit else ""
    found = f"{count or 'No'} fault{'' if count == 1 else 's'}"
    say(f"{found} in {len(kit.files)} files (hash {kit.hash}{commit}).")
    if count:
        raise Exit(1)
