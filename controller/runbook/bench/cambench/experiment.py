"""Each task under each condition: check it, add its history, solve it, verify the patch."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec import Struct

from runbook.bench.cambench import suites, verifier
from runbook.bench.cambench.data import Data, digest
from runbook.bench.cambench.service import STAND_IN, Service, Target, latency
from runbook.bench.cambench.solver import Attempt, Solver
from runbook.bench.cambench.tasks import Task
from runbook.bench.cambench.testbed import Testbed
from runbook.bench.folder import file_name, write_json
from runbook.bench.models import Meter, address_of, settings_of
from runbook.bench.records import Case, Item, Json, Plan
from runbook.bench.runner import Job, Run
from runbook.errors import RunbookError
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook_sandbox import Limits


class Solved(Struct):
    attempt: Attempt
    search_seconds: list[float]


@dataclass(frozen=True)
class Experiment:
    data: Data
    tasks: Sequence[Task]
    target: Target
    solver: Solver
    conditions: Sequence[str]
    noise: int
    seed: int
    top_k: int
    budget: int
    limits: Limits
    """`seconds` is for a run of a task's tests."""

    @property
    def plan(self) -> Plan:
        for task in self.tasks:  # one that cannot be tested is refused before any is paid for
            suites.spec_of(task)
        solver = self.solver
        checking = {"tasks": self.data.hashes["tasks"], "swebench": version("swebench")}
        history = {"noise": self.noise, "seed": self.seed}
        solving = {"prompts": solver.prompts.hash, "top_k": self.top_k, "budget": self.budget}
        solving |= {"max_turns": solver.max_turns, "command_seconds": solver.command_seconds}
        settings = {
            "check": checking | asdict(self.limits),
            "add": self.data.hashes | self.target.settings | history,
            "solver": settings_of(solver.endpoint) | solving,
            "verifier": {},
        }
        facts = {"data": str(self.data.path.absolute()), "solver": address_of(solver.endpoint)}
        caveats = [STAND_IN.format(self.data.name)]
        return Plan("cambench", self.target.label, settings, "resolved", facts, caveats)

    def execute(self, run: Run, service: Service) -> None:
        shutil.rmtree(run.folder.path / "work", ignore_errors=True)  # left by a killed run
        left_out: dict[str, str] = {}

        def work(task: Task, cases: list[Case]) -> None:
            id, folder = task.instance_id, _folder(run, "work", task)
            with closing(Testbed(task, folder, self.limits)) as testbed:
                check = partial(verifier.check, testbed, _folder(run, "logs", task))
                checked = run.step("check", id, verifier.Check, lambda _: check())
                if checked.unsound:
                    left_out[id] = checked.unsound
                    return
                for case in cases:
                    if (earlier := run.folder.result(case.id)) is None or earlier.error:
                        with run.guard(case):
                            self._attempt(run, service, testbed, case, checked.excused)

        cases = [self._cases(task) for task in self.tasks]
        pairs = list(zip(self.tasks, cases, strict=True))
        run.execute([Job(own, partial(work, task, own)) for task, own in pairs])
        run.plan.cases = [
            c.id for task, own in pairs if task.instance_id not in left_out for c in own
        ]
        write_json(run.folder.path / "left-out.json", left_out)
        if left_out:
            count = f"{len(left_out)} of {len(self.tasks)} tasks are left out"
            run.plan.caveats.append(f"{count}, as their tests cannot judge (see left-out.json)")
        run.publish(self._figures(run, service))
        if not run.plan.cases:
            raise RunbookError(
                f"No task's tests can judge a patch: see {run.folder.path}/left-out.json."
            )

    def _cases(self, task: Task) -> list[Case]:
        groups = self.data.groups(task)
        return [
            Case(
                f"{task.instance_id} {condition}",
                task.problem_statement,
                task.patch,
                {"condition": condition}
                | {
                    f"condition and {axis}": f"{condition}: {name}" for axis, name in groups.items()
                },
            )
            for condition in self.conditions
        ]

    def _attempt(
        self, run: Run, service: Service, testbed: Testbed, case: Case, excused: list[str]
    ) -> None:
        task, condition = testbed.task, case.groups["condition"]
        history = self.data.history(task, condition, self.noise, self.seed)
        user = digest(case.id)

        def solve(meter: Meter) -> Solved:
            seconds = []

            def search(query: str) -> str:
                results, took = service.search(user, query)
                seconds.append(took)
                return _shown([result.text for result in results], self.budget)

            return Solved(self.solver.solve(meter, testbed, search if history else None), seconds)

        if not run.folder.step_file("solver", case.id).exists():
            for log in history:
                service.add(user, log)
        solved = run.step("solver", case.id, Solved, solve)
        patch, trace = solved.attempt.patch, solved.attempt.trace

        def verify(_: Meter) -> verifier.Verdict:
            if not patch:  # the check has seen that the tests then fail
                return verifier.Verdict("there is no patch")
            log = _folder(run, "logs", task) / f"{condition}.log"
            verdict = verifier.verify(testbed, patch, log)
            verdict.broken = [test for test in verdict.broken if test not in excused]
            return verdict

        verdict = run.step("verifier", case.id, verifier.Verdict, verify)
        searches = [call for turn in trace.turns for call in turn.calls if call.tool == "search"]
        details: Json = {"ending": solved.attempt.ending, "history": history, "excused": excused}
        details |= {"search_seconds": solved.search_seconds} | trace.usage()
        result = case.result(
            score=float(verdict.is_resolved),
            answer=patch.decode(errors="replace"),
            seconds=sum(solved.search_seconds) if history else None,
            evidence=[Item("text", call.output) for call in searches],
            trace=msgspec.to_builtins(trace),
            details=details | msgspec.to_builtins(verdict),
        )
        run.record(result)

    def _figures(self, run: Run, service: Service) -> dict[str, float | None]:
        results = [result for result in run.folder.results() if result.error is None]
        figures: dict[str, float | None] = {}
        for condition in self.conditions:
            if own := [r.details for r in results if r.groups["condition"] == condition]:
                for name in ("input_tokens", "output_tokens", "model_calls"):
                    figure = f"{condition}: {name.replace('_', ' ')} a task"
                    figures[figure] = round(fmean(details[name] for details in own), 1)
        searches = [seconds for result in results for seconds in result.details["search_seconds"]]
        return figures | latency("Add", service.add_seconds()) | latency("Search", searches)


def _folder(run: Run, kind: str, task: Task) -> Path:
    return run.folder.path.absolute() / kind / file_name(task.instance_id).removesuffix(".json")


def _shown(results: Sequence[str], budget: int) -> str:
    """In the service's order. What overflows is dropped from the tail, as the platform does."""
    text = "\n\n".join(f"[result {place}]\n{text}" for place, text in enumerate(results, 1))
    room = budget * CHARACTERS_PER_TOKEN
    if len(text) > room:
        return f"{text[:room]}\n[The rest is cut: search more narrowly.]"
    return text or "Nothing was found."
