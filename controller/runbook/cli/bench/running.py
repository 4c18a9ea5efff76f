"""What every benchmark's command shows: progress, then the tables, the errors and the status."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from runbook.cli.terminal import console, print_table, printable, say, warn
from runbook.errors import RunbookError

if TYPE_CHECKING:
    from runbook.bench.records import Plan
    from runbook.bench.report.summary import Summary, Table
    from runbook.bench.runner import Controls, Run, Tally
    from runbook.kit import Kit

_SECONDS_BETWEEN_LINES = 10
_ERRORS_SHOWN = 3


@contextmanager
def running(
    out: Path, plan: "Plan", controls: "Controls", kit: "Kit | None" = None
) -> Iterator["Run"]:
    """Ends with status 1 unless every case has a score."""
    from runbook.bench.report.summary import Summary
    from runbook.bench.runner import Run

    with Run(out, plan, controls, kit) as run, _progress() as run.progress:
        yield run
    summary = Summary(run.folder)
    print_summaries([summary])
    for error, count in summary.errors.most_common(_ERRORS_SHOWN):
        warn(f"{count} × {error}")
    if run.stopped:
        warn(run.stopped)
    if summary.errors or summary.unfinished:
        raise RunbookError(
            f"The run is incomplete ({summary.errors.total()} errors, {summary.unfinished} not "
            "run): run the command again, without --redo, to finish it."
        )
    warn(f"The run is in {out}.")


def print_summaries(runs: Sequence["Summary"]) -> None:
    from runbook.bench.report.summary import families, tables

    for family in families(runs):
        for table in tables(family):
            print_titled(table)
        print_footnotes(family)


def print_titled(table: "Table") -> None:
    say(f"# {table.title}", "bold")
    print_table(table.headers, [list(map(str, row)) for row in table.rows])
    say()


def print_footnotes(runs: Sequence["Summary"]) -> None:
    from runbook.bench.report.summary import footnotes

    for footnote in footnotes(runs):
        say(footnote, "yellow")


@contextmanager
def _progress() -> Iterator[Callable[["Tally"], None]]:
    """A bar on a terminal, and a line now and then in a log."""

    def status(tally: "Tally") -> str:
        count = f"{tally.done}/{tally.total}, " if tally.total else ""
        return printable(f"{tally.activity}: {count}{tally.errors} errors, {tally.tokens:,} tokens")

    if sys.stderr.isatty():
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, console=console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None)
            yield lambda tally: bar.update(
                task, description=status(tally), completed=tally.done, total=tally.total + 1e-9
            )
        return
    last = float("-inf")

    def log(tally: "Tally") -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            warn(status(tally))

    yield log
