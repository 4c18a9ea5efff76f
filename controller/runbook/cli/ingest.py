"""`runbook ingest`: store the trajectories in files and folders."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from runbook.cli.options import JsonOption, ScopeOption, StoreOption
from runbook.cli.terminal import console, print_json, say, warn
from runbook.settings import Settings

if TYPE_CHECKING:
    from runbook.ingest import Report

_SECONDS_BETWEEN_LINES = 5
_MOST_PROBLEMS = 50


def command(
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Files and folders; `-` is standard input.")
    ],
    store: StoreOption = None,
    scope: ScopeOption = None,
    no_mask: Annotated[bool, Option("--no-mask", help="Store secrets as they are.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Store the trajectories in files and folders. Run it again to add what is new."""
    from runbook.ingest import check_paths, ingest
    from runbook.search.background import indexing
    from runbook.store import Scope, Store

    settings = Settings.load(store=store, scope=scope, mask_secrets=False if no_mask else None)
    check_paths(paths)
    target = Scope(Store(settings.store), settings.scope, mask_secrets=settings.mask_secrets)
    with indexing(target), _progress() as progress:
        report = ingest(target, paths, progress=progress)
    for problem in report.problems[:_MOST_PROBLEMS]:
        warn(problem)
    if report.failed > _MOST_PROBLEMS:
        warn(f"... and {report.failed - _MOST_PROBLEMS} more, which --json lists.")
    if as_json:
        print_json(report.as_json())
    else:
        say("\n".join(_summary(report)))
    if report.failed:
        raise Exit(1)


def _counts(report: "Report") -> str:
    names = ("added", "unchanged", "replaced", "failed")
    return ", ".join(f"{getattr(report, name)} {name}" for name in names)


def _summary(report: "Report") -> Iterator[str]:
    files = [
        f"{count} {status.replace('_', ' ')}" for status, count in report.files.items() if count
    ]
    yield f"Files: {', '.join(files) or 'none found'}."
    reasons = Counter((file.status, file.reason) for file in report.left_out)
    examples = {(file.status, file.reason): file.path for file in reversed(report.left_out)}
    for (status, reason), count in reasons.items():
        if status != "failed":
            more = f" and {count - 1} more" if count > 1 else ""
            yield f"  {status.replace('_', ' ')} ({reason}): {examples[status, reason]}{more}"
    if report.unknown_records:
        types = ", ".join(f"{name} ({n})" for name, n in report.unknown_records.most_common(10))
        yield f"Records of unknown types, passed over: {types}."
    if report.missing_images:
        yield f"Images missing or unreadable: {report.missing_images}. Their states are stored."
    if report.skipped:
        yield f"Runs of runbook's own agent, skipped: {report.skipped}."
    yield f"Trajectories: {_counts(report)}."


@contextmanager
def _progress() -> Iterator[Callable[["Report"], None]]:
    """A bar in a terminal, and a line now and then in a pipe."""
    if sys.stderr.isatty():
        from rich import progress

        columns = progress.BarColumn(), progress.DownloadColumn(), "{task.description}"
        with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None)
            yield lambda report: bar.update(
                task,
                completed=report.bytes_done,
                total=report.bytes_total or None,
                description=_counts(report),
            )
        return
    due = time.monotonic() + 1

    def line(report: "Report") -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            total = f" of {report.bytes_total / 1e6:.0f}" if report.bytes_total else ""
            warn(f"Read {report.bytes_done / 1e6:.0f}{total} MB: {_counts(report)}.")

    yield line
