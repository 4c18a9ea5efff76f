"""Which of two runs gathered the better evidence, by a judge that sees no gold answer."""

import hashlib
import re
from functools import partial
from typing import NamedTuple

from runbook.bench.folder import RunFolder
from runbook.bench.memory_reward.judge import PairJudge
from runbook.bench.models import Meter, address_of
from runbook.bench.records import Case, Plan, Result
from runbook.bench.report.statistics import sign_test
from runbook.bench.runner import Job, Run, TransientError
from runbook.errors import UsageError


class Bout(NamedTuple):
    case: Case
    a: str
    b: str


class Contest:
    """Each pair is judged in both orders, and only a run that is preferred in both wins it."""

    def __init__(self, a: RunFolder, b: RunFolder, judge: PairJudge) -> None:
        self.runs, self.judge = (a, b), judge
        first = {result.id: result for result in a.results() if result.error is None}
        self.bouts = [
            Bout(Case(r.id, r.question, groups=r.groups), _text(first[r.id]), _text(r))
            for r in b.results()
            if r.error is None and r.id in first and first[r.id].question == r.question
        ]
        if not self.bouts:
            raise UsageError("The runs have no finished question in common.")
        for run, side in zip(self.runs, ("a", "b"), strict=True):
            if not any(getattr(bout, side) for bout in self.bouts):
                raise UsageError(f"The run in {run.path} has no evidence to judge.")
        digest = hashlib.sha256(repr(judge.describe()).encode())
        for case, *texts in self.bouts:
            digest.update(repr((case.id, case.question, texts)).encode())
        self.hash = digest.hexdigest()[:12]

    def plan(self) -> Plan:
        a, b = self.runs
        return Plan(
            "judged evidence",
            "B against A",
            {"judge": {"pairs": self.hash} | self.judge.describe()},
            metric="B's share of wins",
            facts={"a": str(a.path), "b": str(b.path)}
            | {"judge_address": address_of(self.judge.endpoint)},
        )

    def execute(self, run: Run) -> None:
        run.execute([Job([bout.case], partial(self._hold, run, bout)) for bout in self.bouts])
        outcomes = [result.answer for result in run.folder.results() if result.error is None]
        names = ("A is better", "B is better", "the orders disagree", "the evidence is the same")
        counts: dict[str, float | None] = {name: outcomes.count(name) for name in names}
        p = sign_test(outcomes.count("B is better"), outcomes.count("A is better"))
        run.publish(counts | {"p (exact sign test)": p})

    def _hold(self, run: Run, bout: Bout) -> None:
        case, a, b = bout
        if a == b:
            return run.record(case.result(score=0.5, answer="the evidence is the same"))
        replies = [
            run.step("judge", f"{case.id}/{order}", str, partial(self._ask, case.question, *texts))
            for order, texts in {"AB": (a, b), "BA": (b, a)}.items()
        ]
        votes = (_side(replies[0]) == "B") + (_side(replies[1]) == "A")
        answer = ("A is better", "the orders disagree", "B is better")[votes]
        return run.record(case.result(score=votes / 2, answer=answer, details={"replies": replies}))

    def _ask(self, question: str, a: str, b: str, meter: Meter) -> str:
        reply = self.judge.reply(question, a, b, "evidence", meter)
        if not _side(reply):
            raise TransientError("The judge's reply had no verdict.")
        return reply


def _side(reply: str) -> str | None:
    """The first mark after any thoughts. The benchmark's own rule leans to A."""
    found = re.search(r"\[\[([AB])\]\]", reply.rpartition("</think>")[2])
    return found[1] if found else None


def _text(result: Result) -> str:
    return "\n\n".join(item.value for item in result.evidence if item.type == "text")
