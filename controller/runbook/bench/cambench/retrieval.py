"""With no model: how high Search ranks a task's related log, beside BM25 over whole logs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from msgspec import Struct

from runbook.bench.aml_client import Result
from runbook.bench.bm25 import Ranker, words_of
from runbook.bench.cambench.data import Data, digest
from runbook.bench.cambench.history import text_of
from runbook.bench.cambench.service import STAND_IN, Service, Target, latency
from runbook.bench.cambench.tasks import Task
from runbook.bench.records import Case, Item, Plan
from runbook.bench.runner import Job, Run
from runbook.extras import optional

UNKNOWN = "?"
_PLACES = (1, 5, 10)
_RESULTS_KEPT = 5
_PROBES, _PROBE_LENGTH = 8, 60


class Found(Struct):
    logs: list[str]
    """Each result's, or UNKNOWN."""
    seconds: float
    first_results: list[str]


class Retrieval:
    def __init__(self, data: Data, tasks: Sequence[Task], target: Target, top_k: int) -> None:
        optional("bm25s")  # missing, it would end the run only after the Adds
        self._data, self._tasks = data, tasks
        self._texts: dict[str, str] = {}
        self.plan = Plan(
            "cambench",
            target.label,
            {"add": data.hashes | target.settings, "search": {"top_k": top_k}},
            metric="recall@1",
            facts={"data": str(data.path.absolute())},
            caveats=[STAND_IN.format(data.name), "it scores retrieval alone"],
        )

    def execute(self, run: Run, service: Service) -> None:
        cases = {task.instance_id: self._case(task) for task in self._tasks}
        scored = {result.id for result in run.folder.results() if result.error is None}
        haystacks = defaultdict(list)
        for task in self._tasks:
            if task.instance_id not in scored:
                haystacks[tuple(self._data.haystack(task))].append(task)
        # All Adds come first, so that none slows a Search.
        adds = sorted({(digest(logs), log) for logs in haystacks for log in logs}, key=digest)
        run.each("adding", adds, lambda add: service.add(*add))
        baseline: dict[str, list[str]] = {}
        for logs, tasks in haystacks.items():
            baseline |= self._bm25(logs, tasks)

        def score(task: Task) -> None:
            id, related = task.instance_id, self._data.labels[task.instance_id].related
            found = run.step("search", id, Found, lambda _: self._search(service, task))
            ranking = _ranking(found.logs)
            ranks = {"rank": _rank(ranking, related), "bm25_rank": _rank(baseline[id], related)}
            outcome = {
                "answer": ", ".join(ranking[: _PLACES[-1]]),
                "evidence": [Item("text", text) for text in found.first_results],
                "details": ranks | {"unattributed": found.logs.count(UNKNOWN)},
            }
            run.record(
                cases[id].result(score=float(ranks["rank"] == 1), seconds=found.seconds, **outcome)
            )

        run.execute([Job([cases[task.instance_id]], partial(score, task)) for task in self._tasks])
        run.publish(_figures(run, service))

    def _case(self, task: Task) -> Case:
        related = ", ".join(self._data.labels[task.instance_id].related)
        return Case(task.instance_id, task.problem_statement, related, self._data.groups(task))

    def _search(self, service: Service, task: Task) -> Found:
        logs = self._data.haystack(task)
        results, seconds = service.search(digest(tuple(logs)), task.problem_statement)
        by_session = {service.session(log): log for log in logs}
        sources = [by_session.get(str(r.session_id)) or self._quoted(r, logs) for r in results]
        return Found(sources, seconds, [result.text for result in results[:_RESULTS_KEPT]])

    def _quoted(self, result: Result, logs: Sequence[str]) -> str:
        """The contract names no session, so find the one log that has most of the longest lines."""
        lines = sorted((line.strip() for line in result.text.splitlines()), key=len, reverse=True)
        # From their middles, since a service may number lines or cut them.
        probes = [
            line[max(len(line) - _PROBE_LENGTH, 0) // 2 :][:_PROBE_LENGTH]
            for line in lines[:_PROBES]
            if line
        ]
        votes = Counter(log for log in logs for probe in probes if probe in self._texts[log])
        leaders = [log for log, count in votes.items() if count == max(votes.values())]
        return leaders[0] if len(leaders) == 1 else UNKNOWN

    def _bm25(self, logs: Sequence[str], tasks: Sequence[Task]) -> dict[str, list[str]]:
        self._texts |= {log: text_of(self._data.logs[log]) for log in logs}
        ranker = Ranker(words_of(self._texts[log]) for log in logs)
        return {
            task.instance_id: [logs[place] for place in ranker.best_first(task.problem_statement)]
            for task in tasks
        }


def _ranking(sources: Sequence[str]) -> list[str]:
    """Logs in the order of their first results. A result of no known log takes a place too."""
    return [log for at, log in enumerate(sources) if log == UNKNOWN or log not in sources[:at]]


def _rank(ranking: Sequence[str], related: Sequence[str]) -> int | None:
    return next((place for place, log in enumerate(ranking, 1) if log in related), None)


def _figures(run: Run, service: Service) -> dict[str, float | None]:
    results = [result for result in run.folder.results() if result.error is None]
    others = [result for result in results if result.groups["link"] == "other"]
    figures: dict[str, float | None] = {}
    for subset, members in {"": results, " without same_pull_request": others}.items():
        figures[f"tasks{subset}"] = len(members)
        for system, field in {"": "rank", "BM25 ": "bm25_rank"}.items():
            if ranks := [result.details[field] or float("inf") for result in members]:
                for place in _PLACES:
                    figures[f"{system}recall@{place}{subset}"] = fmean(r <= place for r in ranks)
                figures[f"{system}MRR{subset}"] = fmean(1 / rank for rank in ranks)
    figures["results of no known log"] = sum(result.details["unattributed"] for result in results)
    searches = [result.seconds or 0 for result in results]
    return figures | latency("Add", service.add_seconds()) | latency("Search", searches)
