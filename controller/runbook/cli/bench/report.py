from pathlib import Path
from typing import Annotated

from typer import Argument

from runbook.cli.bench.running import print_summaries


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
) -> None:
    """Print the tables of some runs."""
    from runbook.bench.folder import RunFolder
    from runbook.bench.report.summary import summarise

    print_summaries(summarise([RunFolder.existing(run) for run in runs]))
