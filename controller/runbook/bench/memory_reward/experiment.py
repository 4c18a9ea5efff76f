"""A judge over the benchmark's pairs, and the official files."""

import csv
import io
import shutil
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import msgspec

from runbook.bench.memory_reward.data import GENERATION, Data, Pair
from runbook.bench.memory_reward.judge import Kind, PairJudge, is_ambiguous, verdict
from runbook.bench.models import address_of
from runbook.bench.records import Json, Plan, Result
from runbook.bench.runner import Job, Run
from runbook.files import write_whole

LENGTHS = ("8k", "16k", "32k", "64k", "128k")


@dataclass
class Experiment:
    data: Data
    judge: PairJudge
    both_orders: bool

    def plan(self) -> Plan:
        return Plan(
            "memory-reward",
            self.judge.endpoint.model,
            {
                "judge": {"data": self.data.hash} | self.judge.describe(),
                "swapped": {"both_orders": self.both_orders},
            },
            facts={"data": str(self.data.path), "judge_address": address_of(self.judge.endpoint)},
            caveats=self.data.caveats,
        )

    def execute(self, run: Run) -> None:
        official = run.folder.path / "official"
        if official.exists():
            shutil.rmtree(official)
        run.execute([Job([pair.case], partial(self._judge, run, pair)) for pair in self.data.pairs])
        if not (scored := [result for result in run.folder.results() if result.error is None]):
            return
        predictions = defaultdict(list)
        for result in scored:
            predictions[result.groups["family"]].append(result.details["prediction"])
        for family, rows in predictions.items():
            write_whole(official / f"{family}.jsonl", msgspec.json.Encoder().encode_lines(rows))
        write_whole(official / "results.csv", _table(scored).encode())
        run.publish(_figures(scored) | (_agreement(scored) if self.both_orders else {}))

    def _judge(self, run: Run, pair: Pair) -> None:
        case, row, (a, b) = pair.case, pair.row, pair.records
        kind: Kind = "generation" if pair.family == GENERATION else "memory"
        reply = run.step("judge", case.id, str, partial(self.judge.reply, row.question, a, b, kind))
        prediction: Json = {"index": pair.index, "subset": pair.family, "task": row.task}
        prediction |= {"subtask": row.subtask, "ctx_length": row.ctx_length}
        details: Json = {"prediction": prediction | {"shuffled_order": pair.order, "output": reply}}
        if self.both_orders:
            again = partial(self.judge.reply, row.question, b, a, kind)
            details["swapped"] = run.step("swapped", case.id, str, again)
        side = verdict(reply) or ""
        run.record(case.result(score=float(side == case.gold), answer=side, details=details))


def _figures(scored: list[Result]) -> dict[str, float | None]:
    replies = [result.details["prediction"]["output"] for result in scored]
    return {
        "replies with no verdict": sum(verdict(reply) is None for reply in replies),
        "replies with both verdicts": sum(map(is_ambiguous, replies)),
        "share of verdicts for A": fmean(result.answer == "A" for result in scored),
    }


def _agreement(scored: list[Result]) -> dict[str, float | None]:
    """A swapped verdict is turned back, so that it names the same record as the first."""
    back = {"A": "B", "B": "A", None: None}
    sides = [(r.gold, r.answer, back[verdict(r.details["swapped"])]) for r in scored]
    return {
        "accuracy when swapped": fmean(second == gold for gold, _, second in sides),
        "the orders agree": fmean(first == second for _, first, second in sides),
        "right in both orders": fmean(first == second == gold for gold, first, second in sides),
    }


def _table(scored: list[Result]) -> str:
    """`results.csv`. Every mean is over pairs."""
    cells = defaultdict(list)
    for result in scored:
        groups = result.groups
        for length in (groups["length"], "AVG."):
            for column in {groups["task"], groups["family"], "Avg."}:
                cells[length, column].append(result.score or 0)
    names = [name for key in ("task", "family") for name in sorted({r.groups[key] for r in scored})]
    columns = [*dict.fromkeys(names), "Avg."]
    lengths = dict.fromkeys([*LENGTHS, *(result.groups["length"] for result in scored), "AVG."])
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["", "Task", *map(_as_text, columns)])
    for number, length in enumerate(lengths):
        scores = (cells[length, column] for column in columns)
        table.writerow(
            [number, _as_text(length), *(round(fmean(s), 5) if s else -1.0 for s in scores)]
        )
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a name from the data that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
