"""With no model: does the evidence show the latest word on each variable, ahead of stale ones?"""

from functools import partial
from statistics import fmean
from typing import NamedTuple

from runbook.bench.amemgym.data import Data, User
from runbook.bench.amemgym.history import trajectory
from runbook.bench.amemgym.replay import Replay
from runbook.bench.recall import Recalled
from runbook.bench.records import Json, Plan
from runbook.bench.runner import Job, Run
from runbook.bench.scratch import BM25, Method
from runbook.bench.shown import Shown
from runbook.trajectory import Trajectory

BUDGET = 500


class Exposure(NamedTuple):
    chat: Trajectory
    value: str


def judge(evidence: str, exposures: dict[str, list[Exposure]]) -> dict[str, str]:
    """For each variable `ahead`, `behind` or `missed`. A stale conversation gave another value."""
    shown, verdicts = Shown(evidence), {}
    for variable, told in exposures.items():
        places = [shown.place(f"{chat.id}:0", chat.states[0]) for chat, _ in told]
        if not places or (latest := places[-1]) is None:
            verdicts[variable] = "missed"
            continue
        stale = (p for p, each in zip(places, told, strict=True) if each.value != told[-1].value)
        is_behind = any(place is not None and place < latest for place in stale)
        verdicts[variable] = "behind" if is_behind else "ahead"
    return verdicts


class Coverage:
    def __init__(self, data: Data, method: Method, replay: Replay, with_options: bool) -> None:
        self.data, self.method, self.replay, self.with_options = data, method, replay, with_options
        self.described, self.kit = method.describe()

    def plan(self) -> Plan:
        asked = {"data": self.data.hash, "replay": self.replay.hash, "options": self.with_options}
        return Plan(
            "amemgym",
            self.method.name,
            {"memory": asked | self.described},
            metric="latest first",
            facts={"data": str(self.data.path)},
            caveats=["it scores the evidence, not answers"],
        )

    def execute(self, run: Run) -> None:
        run.execute([Job(u.cases(), partial(self._solve, run, u)) for u in self.data.users])
        if scored := [result.details for result in run.folder.results() if result.error is None]:
            run.publish(_figures(scored, "ours", self.method.name) | _figures(scored, BM25, "BM25"))

    def _solve(self, run: Run, user: User) -> None:
        exposures: dict[str, list[Exposure]] = {name: [] for name in user.state_schema}
        count = 0
        with self.method.open() as ours, Method(BM25, self.method.budget).open() as bm25:
            for period, chats in enumerate(self.replay.transcripts[user.id]):
                for session, messages in zip(user.periods[period].sessions, chats, strict=True):
                    chat, count = trajectory(count, messages), count + 1
                    ours.insert(chat)
                    bm25.insert(chat)
                    for name, value in session.exposed_states.items():
                        exposures.setdefault(name, []).append(Exposure(chat, value))
                for number, question in enumerate(user.qas):
                    text = question.with_options if self.with_options else question.query
                    needed = {name: exposures[name] for name in question.required_info}
                    with run.guard(case := user.case(period, number)):
                        ask = partial(ours.recall, text=text)
                        found = run.step("memory", case.id, Recalled, ask)
                        baseline = run.attempt("memory", partial(bm25.recall, text=text))
                        verdicts = judge(found.text, needed)
                        details = {"ours": verdicts, BM25: judge(baseline.text, needed)}
                        details["latest"] = {
                            n: told[-1].chat.id for n, told in needed.items() if told
                        }
                        score = fmean(verdict == "ahead" for verdict in verdicts.values())
                        run.record(case.result(score=score, details=details, **found.shown()))


def _figures(scored: list[Json], key: str, name: str) -> dict[str, float | None]:
    verdicts = [verdict for details in scored for verdict in details[key].values()]
    return {
        f"{name}: latest shown": fmean(verdict != "missed" for verdict in verdicts),
        f"{name}: latest shown, ahead of stale": fmean(verdict == "ahead" for verdict in verdicts),
        f"{name}: all of a question's latest shown": fmean(
            "missed" not in details[key].values() for details in scored
        ),
    }
