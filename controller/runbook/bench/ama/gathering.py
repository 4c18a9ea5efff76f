"""Questions with no answers: their evidence is kept, for `compare --judge` to weigh."""

from functools import partial

from runbook.bench.ama.data import Data, Episode, trajectory
from runbook.bench.recall import Recalled
from runbook.bench.records import Plan
from runbook.bench.runner import Job, Run
from runbook.bench.scratch import Method


class Gathering:
    metric = "has evidence"
    caveat = "its data has no answers, so only `compare --judge` can weigh its evidence"

    def __init__(self, data: Data, method: Method) -> None:
        self.data, self.method = data, method
        self.described, self.kit = method.describe()

    def plan(self) -> Plan:
        return Plan(
            "ama-bench",
            self.method.name,
            {"memory": {"data": self.data.hash} | self.described},
            metric=self.metric,
            facts={"data": str(self.data.path)},
            caveats=[self.caveat],
        )

    def execute(self, run: Run) -> None:
        run.execute([Job(e.cases(), partial(self._gather, run, e)) for e in self.data.episodes])

    def _gather(self, run: Run, episode: Episode) -> None:
        with self.method.open() as memory:
            memory.insert(trajectory(episode.task, episode.trajectory))
            for case in episode.cases():
                with run.guard(case):
                    recall = partial(memory.recall, text=case.question)
                    found = run.step("memory", case.id, Recalled, recall)
                    run.record(case.result(score=float(bool(found.text)), **found.shown()))
