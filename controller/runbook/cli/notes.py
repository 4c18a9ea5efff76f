from typing import Annotated

import msgspec
from typer import Option

from runbook.cli import options as shared
from runbook.cli.terminal import print_json, print_table, say
from runbook.memory import Memory


def command(
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    as_json: shared.JsonOption = False,
    clear: Annotated[bool, Option("--clear", help="Remove all of the scope's notes.")] = False,
) -> None:
    """List the notes that queries with --learn have kept."""
    from runbook.agents.learning import Notes

    with Memory.existing(store, scope) as memory:
        notes = Notes(memory.scope)
        if clear:
            count = notes.clear()
            if as_json:
                print_json({"cleared": count})
            else:
                say(f"Cleared {count} note{'s' * (count != 1)} in scope {memory.scope.name!r}.")
        elif as_json:
            print_json(msgspec.to_builtins(notes.all()))
        elif kept := notes.all():
            rows = [[note.time[:10], note.text, ", ".join(note.citations)] for note in kept]
            print_table(["date", "note", "citations"], rows)
        else:
            say(f"Scope {memory.scope.name!r} has no notes. Queries with --learn keep them.")
