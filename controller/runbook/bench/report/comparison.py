"""Two runs, case by case."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from runbook.bench.report.statistics import sign_test
from runbook.bench.report.summary import Summary, Table
from runbook.bench.resuming import differences
from runbook.errors import UsageError

_QUESTION_CHARACTERS = 80


def _shown(setting: object) -> str:
    return "-" if setting is None else str(setting)


@dataclass
class Comparison:
    a: Summary
    b: Summary

    def __post_init__(self) -> None:
        kinds = [f"{run.plan.benchmark} {run.plan.metric}" for run in (self.a, self.b)]
        if kinds[0] != kinds[1]:
            raise UsageError(f"The runs measure different things: {kinds[0]} and {kinds[1]}.")
        self.paired = [id for id in self.a.scores if id in self.b.scores]
        if not self.paired:
            raise UsageError("The runs have no scored case in common.")
        self.gained = [id for id in self.paired if self.b.scores[id] > self.a.scores[id]]
        self.lost = [id for id in self.paired if self.b.scores[id] < self.a.scores[id]]

    def tables(self) -> Iterator[Table]:
        a, b = (fmean(run.scores[id] for id in self.paired) for run in (self.a, self.b))
        unpaired = len({*self.a.plan.cases, *self.b.plan.cases}) - len(self.paired)
        rows = [
            [f"A: {self.a.marked_name}", f"{a:.1%}"],
            [f"B: {self.b.marked_name}", f"{b:.1%}"],
            ["B - A", f"{100 * (b - a):+.1f} points"],
            ["gained", str(len(self.gained))],
            ["lost", str(len(self.lost))],
            ["p (exact sign test)", f"{sign_test(len(self.gained), len(self.lost)):.3g}"],
            ["left out, with no score in one run", str(unpaired)],
        ]
        yield Table(f"{len(self.paired)} paired cases", ["", self.a.plan.metric], rows)
        if flipped := [*self._flips("gained", self.gained), *self._flips("lost", self.lost)]:
            yield Table("flipped", ["case", "in B", "A", "B", "question"], flipped)
        changes = differences(self.a.plan.settings, self.b.plan.settings)
        if rows := [[name, _shown(old), _shown(new)] for name, old, new in changes]:
            yield Table("settings that differ", ["setting", "A", "B"], rows)

    def kit_diff(self) -> str:
        """Empty if the kits are the same."""
        old, new = self.a.folder.kit(), self.b.folder.kit()
        return "\n".join(
            line
            for path in sorted(old | new)
            for line in difflib.unified_diff(
                old.get(path, "").splitlines(),
                new.get(path, "").splitlines(),
                f"A/{path}",
                f"B/{path}",
                lineterm="",
            )
        )

    def _flips(self, change: str, ids: list[str]) -> Iterator[list[str]]:
        for result in filter(None, map(self.b.folder.result, ids)):
            scores = (f"{run.scores[result.id]:.3g}" for run in (self.a, self.b))
            yield [result.id, change, *scores, result.question[:_QUESTION_CHARACTERS]]
