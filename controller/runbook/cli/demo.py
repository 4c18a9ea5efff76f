import json
import shlex
from pathlib import Path
from typing import Annotated

import platformdirs
from typer import Option

import runbook
from runbook.cli.evidence import print_evidence
from runbook.cli.terminal import say
from runbook.ingest import ingest
from runbook.memory import Memory

SAMPLE = Path(runbook.__file__).parent / "demo"
SCOPE = "demo"
BUDGET = 520


def command(
    store: Annotated[
        Path | None, Option(metavar="DIR", help="Default: a store in your cache folder.")
    ] = None,
) -> None:
    """Show the evidence for five questions on a small sample. Needs nothing else."""
    with Memory(store or platformdirs.user_cache_path("runbook") / "demo", SCOPE) as memory:
        ingest(memory.scope, [SAMPLE / "trajectories.jsonl"])
        memory.index.catch_up()
        totals = memory.scope.totals()
        say(
            f"Stored {totals['trajectories']} scripted runs on the Trac issue tracker: "
            f"{totals['states']} states, with screenshots."
        )
        for example in json.loads((SAMPLE / "questions.json").read_bytes()):
            say(f"\n{'─' * 78}\nQ ({example['ability']}): {example['question']}", "bold")
            evidence = memory.query(example["question"], mode="fast", budget=BUDGET, images=1)
            print_evidence(evidence)
        place = f"--store {shlex.quote(str(memory.store.folder))} --scope {SCOPE}"
        say(f"\n{'─' * 78}\nTry your own:", "bold")
        say(f'  runbook query "How do I attach a file to a ticket?" {place}')
        say(f"  runbook show {evidence.spans[0]} {place}")
