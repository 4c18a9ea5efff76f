from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from runbook.cli.bench.running import print_summaries
from runbook.cli.terminal import warn


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN", help="Run folders.")],
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Default: report.html in the first run.")
    ] = None,
) -> None:
    """Print the tables of some runs. Also writes one page with every case."""
    from runbook.bench.folder import RunFolder
    from runbook.bench.report.page import write_page
    from runbook.bench.report.summary import summarise

    folders = {folder.path.resolve(): folder for folder in map(RunFolder.existing, runs)}
    summaries = summarise(list(folders.values()))
    print_summaries(summaries)
    page = html or summaries[0].folder.path / "report.html"
    write_page(summaries, page)
    warn(f"The page is {page}.")
