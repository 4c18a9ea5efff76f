"""A run with a reader and a judge."""

from functools import partial

from runbook.bench.ama import official, scoring
from runbook.bench.ama.data import Data, Episode, trajectory
from runbook.bench.ama.reading import REFERENCE_MODEL, Judge, Reader, Window
from runbook.bench.models import address_of
from runbook.bench.recall import Recalled
from runbook.bench.records import Case, Plan
from runbook.bench.runner import Job, Run
from runbook.bench.scratch import Method
from runbook.bench.tokenizer import is_model
from runbook.errors import UsageError

LONG_CONTEXT = "longcontext"


class Experiment:
    def __init__(
        self, data: Data, method: Method | Window, reader: Reader, judge: Judge, first_line: bool
    ) -> None:
        if lacking := [pair for pair in data.questions if pair.answer is None]:
            raise UsageError(
                f"The question {lacking[0].question_uuid!r} has no answer to judge by: give it "
                "one, or add --evidence-only."
            )
        self.data, self.method, self.reader, self.judge = data, method, reader, judge
        self.first_line = first_line
        if isinstance(method, Window):
            self.name, self.described, self.kit = LONG_CONTEXT, method.describe(), None
        else:
            self.name, (self.described, self.kit) = method.name, method.describe()

    def plan(self) -> Plan:
        roles = {"reader": self.reader.endpoint, "judge": self.judge.endpoint}
        facts = {f"{role}_address": address_of(endpoint) for role, endpoint in roles.items()}
        other = [
            f"its {role} is not {REFERENCE_MODEL}"
            for role, endpoint in roles.items()
            if not is_model(endpoint.model, REFERENCE_MODEL)
        ]
        return Plan(
            "ama-bench",
            self.name,
            {
                "memory": {"data": self.data.hash, "mode": self.name} | self.described,
                "reader": self.reader.describe(),
                "judge": self.judge.describe() | {"first_line": self.first_line},
            },
            facts={"data": str(self.data.path)} | facts,
            caveats=self.data.caveats + other,
        )

    def execute(self, run: Run) -> None:
        files = official.Files(run.folder, self.reader.endpoint.model)
        files.remove()
        run.execute([Job(e.cases(), partial(self._solve, run, e)) for e in self.data.episodes])
        run.publish(files.write(self.data.episodes))

    def _solve(self, run: Run, episode: Episode) -> None:
        cases = episode.cases()
        if isinstance(self.method, Window):
            read = partial(self.reader.read_whole, episode, self.method)
            reply = run.step("reader", str(episode.episode_id), str, read)
            answers = scoring.parse_answers(reply, len(cases), first_line=self.first_line)
            for case, answer in zip(cases, answers, strict=True):
                with run.guard(case):
                    self._mark(run, episode, case, answer, None)
            return
        with self.method.open() as memory:
            memory.insert(trajectory(episode.task, episode.trajectory))
            for case in cases:
                with run.guard(case):
                    recall = partial(memory.recall, text=case.question)
                    found = run.step("memory", case.id, Recalled, recall)
                    read = partial(self.reader.read, found.text, [case.question])
                    reply = run.step("reader", case.id, str, read)
                    (answer,) = scoring.parse_answers(reply, 1, first_line=self.first_line)
                    self._mark(run, episode, case, answer, found)

    def _mark(
        self, run: Run, episode: Episode, case: Case, answer: str, found: Recalled | None
    ) -> None:
        reply = run.step("judge", case.id, str, partial(self.judge.judge, episode, case, answer))
        verdict, f1 = scoring.verdict(reply), scoring.token_f1(answer, case.gold)
        score = f1 if verdict is None else float(verdict)
        details = {"score": score, "f1": f1, "verdict": verdict, "judge": reply}
        shown = found.shown() if found else {}
        run.record(case.result(score=float(score == 1), answer=answer, details=details, **shown))
