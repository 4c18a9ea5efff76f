"""With no model: are the steps shown that an answer cites and its question does not?"""

import re
from functools import partial
from statistics import fmean
from typing import NamedTuple

from runbook.bench.ama.data import TRAJECTORY_ID, Data, Episode, trajectory
from runbook.bench.ama.gathering import Gathering
from runbook.bench.recall import Recalled
from runbook.bench.records import Case, Json
from runbook.bench.runner import Job, Run
from runbook.bench.scratch import BM25, Method
from runbook.bench.shown import Shown
from runbook.errors import UsageError

_RANGE = r"\s*(?:[-–—]|to|through)\s*(?:(?:step|turn)\s*)?"
_LIST = r"(?:\s*,\s*(?:and |or )?|\s*(?:and|or|&|/|→)\s*)"
_NUMBER = r"\d{1,6}\b(?!\.\d)"
_CITATION = re.compile(
    rf"\b(?:step|turn)s?[ #-]*\(?{_NUMBER}(?:(?:{_RANGE}|{_LIST}){_NUMBER})*", re.IGNORECASE
)


class Cited(NamedTuple):
    steps: set[int]
    """Of a range, its two ends."""
    spanned: set[int]


def cited(text: str, count: int) -> Cited:
    """The steps that a text names, of a run with `count` steps."""
    found = Cited(set(), set())
    for citation in _CITATION.findall(text):
        found.steps.update(n for n in map(int, re.findall(r"\d+", citation)) if n < count)
        for first, last in re.findall(rf"(\d+){_RANGE}(\d+)", citation, re.IGNORECASE):
            found.spanned.update(range(int(first), min(int(last) + 1, count)))
    return found


class Coverage(Gathering):
    metric, caveat = "coverage", "it scores the evidence, not answers"

    def __init__(self, data: Data, method: Method) -> None:
        super().__init__(data, method)
        self.labelled = [(e, cases) for e in data.episodes if (cases := _labelled(e))]
        if not self.labelled:
            raise UsageError("No answer here cites a step that its question does not.")

    def execute(self, run: Run) -> None:
        run.execute(
            [
                Job([case for case, _ in cases], partial(self._solve, run, episode, cases))
                for episode, cases in self.labelled
            ]
        )
        if scored := [result.details for result in run.folder.results() if result.error is None]:
            name = self.method.name
            run.publish(_figures(scored, "missed", name) | _figures(scored, "bm25_missed", "BM25"))

    def _solve(self, run: Run, episode: Episode, cases: list[tuple[Case, list[int]]]) -> None:
        steps = trajectory(episode.task, episode.trajectory)

        def missed(found: Recalled, wanted: list[int]) -> list[int]:
            shown = Shown(found.text)
            return [
                n for n in wanted if shown.place(f"{TRAJECTORY_ID}:{n}", steps.states[n]) is None
            ]

        with self.method.open() as ours, Method(BM25, self.method.budget).open() as bm25:
            ours.insert(steps)
            bm25.insert(steps)
            for case, wanted in cases:
                with run.guard(case):
                    ask = partial(ours.recall, text=case.question)
                    found = run.step("memory", case.id, Recalled, ask)
                    baseline = run.attempt("memory", partial(bm25.recall, text=case.question))
                    details = {"wanted": wanted, "missed": missed(found, wanted)}
                    details["bm25_missed"] = missed(baseline, wanted)
                    score = float(not details["missed"])
                    run.record(case.result(score=score, details=details, **found.shown()))


def _labelled(episode: Episode) -> list[tuple[Case, list[int]]]:
    found = []
    for case in episode.cases():
        asked, answered = (cited(t, len(episode.trajectory)) for t in (case.question, case.gold))
        if wanted := answered.steps - asked.steps:
            near = asked.spanned | {step + side for step in asked.steps for side in (-1, 1)}
            where = "beside or between those asked" if wanted <= near else "far from those asked"
            case.groups["steps"] = where if asked.steps else "none asked"
            found.append((case, sorted(wanted)))
    return found


def _figures(scored: list[Json], key: str, name: str) -> dict[str, float | None]:
    missed, wanted = (sum(len(details[k]) for details in scored) for k in (key, "wanted"))
    return {
        f"{name}: all the steps shown": fmean(not details[key] for details in scored),
        f"{name}: questions missed": sum(bool(details[key]) for details in scored),
        f"{name}: share of the steps shown": 1 - missed / wanted,
    }
