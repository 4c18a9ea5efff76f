from pathlib import Path
from typing import Annotated

from typer import Argument

from runbook.cli.bench.running import print_footnotes, print_titled
from runbook.cli.terminal import say


def command(
    a: Annotated[Path, Argument(help="A run folder.")],
    b: Annotated[Path, Argument(help="Another run of the same benchmark.")],
) -> None:
    """List the cases that flipped from A to B, with a paired test and the kits' diff."""
    from runbook.bench.folder import RunFolder
    from runbook.bench.report.comparison import Comparison
    from runbook.bench.report.summary import summarise

    runs = summarise([RunFolder.existing(a), RunFolder.existing(b)])
    comparison = Comparison(*runs)
    for table in comparison.tables():
        print_titled(table)
    say("# kit", "bold")
    say(f"{comparison.kit_diff() or 'The kits are the same.'}\n")
    print_footnotes(runs)
