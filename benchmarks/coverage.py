"""Fast mode's coverage of the labelled web questions, by the shared scorer.

    python -m benchmarks.coverage [--part tuning|held-out|all]

Look at misses only in the tuning part, or the held-out figure stops meaning anything.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import SHARED, read_lines
from runbook import Memory

WEB = SHARED / "data/web"
BUDGETS = (8000, 2000)


def part_of(question):
    return "held-out" if hashlib.sha256(question["id"].encode()).digest()[0] % 2 else "tuning"


def ingest_by_domain(store):
    memories = {domain: Memory(store, domain) for domain in ("web", "enterprise")}
    for trajectory in read_lines(WEB / "trajectories.jsonl.xz"):
        memories[trajectory["domain"]].insert(trajectory, root=WEB)
    return memories


def score(memories, questions, budget, folder):
    """The scorer's table."""
    asked, predictions = folder / "questions.jsonl", folder / "predictions.jsonl"
    with asked.open("w") as asked_lines, predictions.open("w") as predicted_lines:
        for question in questions:
            memory = memories[question["domain"]]
            evidence = memory.query(question["question"], mode="fast", budget=budget)
            print(json.dumps(question), file=asked_lines)
            print(json.dumps({"id": question["id"]} | evidence.model_dump()), file=predicted_lines)
    scorer = [sys.executable, SHARED / "tools/score_evidence.py", f"--budget={budget}"]
    return subprocess.check_output([*scorer, asked, predictions], text=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["tuning", "held-out", "all"], action="append")
    parts = parser.parse_args().part or ["tuning", "held-out", "all"]
    questions = read_lines(WEB / "questions.jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        memories = ingest_by_domain(Path(scratch, "store"))
        for part in parts:
            chosen = [question for question in questions if part in ("all", part_of(question))]
            for budget in BUDGETS:
                print(f"{part}, {budget} tokens\n{score(memories, chosen, budget, Path(scratch))}")


if __name__ == "__main__":
    main()
