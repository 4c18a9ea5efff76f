"""A run in figures, and the tables that the terminal and the page both show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from runbook.bench.folder import RunFolder
from runbook.bench.records import Point
from runbook.bench.report.statistics import Estimate, estimate, lafs_gain, percentile

NOT_COMPARABLE = "not comparable with the leaderboard"

Cell = str | Estimate


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: Sequence[Sequence[Cell]]


class Summary:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.plan, self.tokens = folder, folder.plan(), folder.tokens()
        self.name = self.plan.label
        self.scores: dict[str, float] = {}
        self.errors: Counter[str] = Counter()
        self.seconds: list[float] = []
        self.groups: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for result in folder.results():
            if result.score is None:
                self.errors[result.error or ""] += 1
                continue
            self.scores[result.id] = result.score
            self.seconds += [] if result.seconds is None else [result.seconds]
            for axis, group in result.groups.items():
                self.groups[axis][group].append(result.score)
        self.unfinished = len(self.plan.cases) - len(self.scores) - self.errors.total()

    @property
    def caveats(self) -> list[str]:
        total = len(self.plan.cases)
        counts = {"ended in an error": self.errors.total(), "not run": self.unfinished}
        faults = [f"{count} of {total} {what}" for what, count in counts.items() if count]
        return self.plan.caveats + faults

    @property
    def marked_name(self) -> str:
        return f"{self.name}*" if self.caveats else self.name

    @property
    def point(self) -> Point | None:
        if not self.seconds:
            return None
        return Point(self.marked_name, 100 * fmean(self.scores.values()), fmean(self.seconds))


def summarise(folders: Sequence[RunFolder]) -> list[Summary]:
    """Each with a name of its own."""
    runs = [Summary(folder) for folder in folders]
    labels = Counter(run.name for run in runs)
    names = [run.folder.path.absolute().name for run in runs]
    for run, name in zip(runs, names, strict=True):
        if labels[run.name] > 1:
            run.name += f" ({name if names.count(name) == 1 else run.folder.path})"
    return runs


def footnotes(runs: Sequence[Summary]) -> Iterator[str]:
    names: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        if run.caveats:
            names["; ".join(run.caveats)].append(run.name)
    for why, each in names.items():
        yield f"* {'Each of ' * (len(each) > 1)}{', '.join(each)} is {NOT_COMPARABLE}: {why}."


def families(runs: Sequence[Summary]) -> list[list[Summary]]:
    """Runs whose figures belong side by side: one benchmark, metric and frontier."""
    found: dict[object, list[Summary]] = defaultdict(list)
    for run in runs:
        found[run.plan.benchmark, run.plan.metric, tuple(run.plan.references)].append(run)
    return list(found.values())


def tables(runs: Sequence[Summary]) -> Iterator[Table]:
    """Of one family."""
    plan, names = runs[0].plan, [run.marked_name for run in runs]
    headers = ["run", f"{plan.metric} (95% interval)", "errors", "mean s", "p50 s", "p95 s"]
    yield Table(plan.benchmark, headers, [_overview(run) for run in runs])
    if plan.references and any(run.point for run in runs):
        yield _lafs(runs)
    for axis in dict.fromkeys(axis for run in runs for axis in run.groups):
        rows: list[list[Cell]] = [
            [group, *(_score(run.groups.get(axis, {}).get(group, [])) for run in runs)]
            for group in sorted({group for run in runs for group in run.groups.get(axis, {})})
        ]
        yield Table(f"{plan.metric} by {axis}", [axis, *names], rows)
    if figures := dict.fromkeys(name for run in runs for name in run.plan.figures):
        rows = [[name, *(_figure(run.plan.figures.get(name)) for run in runs)] for name in figures]
        yield Table("figures", ["figure", *names], rows)
    if rows := [row for run in runs for row in _tokens(run)]:
        yield Table("tokens", ["run", "stage", "calls", "input", "cached", "output"], rows)


def _lafs(runs: Sequence[Summary]) -> Table:
    points = [run.point for run in runs if run.point]
    sets = {point.name: [point] for point in points}
    if len(points) > 1:
        sets["together*" if any(run.caveats for run in runs) else "together"] = points
    references = runs[0].plan.references
    rows = [[name, f"{lafs_gain(references, ours):+.2f}"] for name, ours in sets.items()]
    return Table("LAFS gain", ["run", "gain"], rows)


def _score(scores: Sequence[float]) -> Cell:
    return estimate(scores) if scores else "-"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.4f}".rstrip("0").rstrip(".")


def _overview(run: Summary) -> list[Cell]:
    latency = ["-"] * 3
    if times := run.seconds:
        latency = [f"{s:.3f}" for s in (fmean(times), *(percentile(times, p) for p in (0.5, 0.95)))]
    return [run.marked_name, _score(list(run.scores.values())), str(run.errors.total()), *latency]


def _tokens(run: Summary) -> Iterator[list[Cell]]:
    for stage, used in run.tokens.items():
        counts = (used.calls, used.input_tokens, used.cached_tokens, used.output_tokens)
        yield [run.name, stage, *(f"{count:,}" for count in counts)]
