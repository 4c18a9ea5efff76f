"""Times `runbook bench lme-v2` at the medium tier's size, in fast mode with an instant reader.

    python ../shared/tools/inflate.py 1870 > inflated.jsonl
    python -m benchmarks.lme_v2_medium inflated.jsonl ../shared/data/web/questions.jsonl

The 451 questions are the given ones in turn, each with 500 trajectories drawn at random.
With fewer trajectories or a smaller `--count`, it is a trial, and the budget is not checked.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import msgspec

from benchmarks.measuring import COMMAND
from runbook.bench.folder import RunFolder
from runbook.bench.report.statistics import percentile
from runbook.bench.report.summary import Summary
from tests.support.lme_data import read_lines, write_haystacks, write_lines
from tests.support.scripted_model import Say, ScriptedModel

QUESTIONS, HAYSTACK, TRAJECTORIES = 451, 500, 1870
SECONDS, MEGABYTES = 120, 2000


class Head(msgspec.Struct):
    id: str


def lay_out(root: Path, trajectories: Path, questions: Path, count: int) -> int:
    """Returns the number of trajectories."""
    with trajectories.open("rb") as lines:
        ids = [msgspec.json.decode(line, type=Head).id for line in lines]
    rows = islice(cycle(read_lines(questions)), count)
    asked = [row | {"id": f"q{number}"} for number, row in enumerate(rows)]
    draw, size = random.Random(0), max(len(ids) * HAYSTACK // TRAJECTORIES, 1)
    write_lines(root / "questions.jsonl", asked)
    write_haystacks(root, {}, {row["id"]: draw.sample(ids, size) for row in asked})
    (root / "trajectories.jsonl").symlink_to(trajectories.absolute())
    return len(ids)


def measure(*arguments: object) -> tuple[float, float]:
    """The command's seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    command = [*COMMAND, "bench", "lme-v2", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The run failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trajectories", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--count", type=int, default=QUESTIONS, help="of questions")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--store", type=Path, help="kept, so that the next run skips the ingest")
    given = parser.parse_args()

    def instant(_: object) -> Say:
        model.requests.clear()
        return Say('{"label": 0} \\boxed{an answer}')

    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(instant) as model:
        folder = Path(scratch)
        stored = lay_out(folder / "data", given.trajectories, given.questions, given.count)
        options = ["--data", folder / "data", "--store", given.store or folder / "store"]
        options += ["--tier", "medium", "--reader-tokenizer", given.tokenizer]
        options += ["--reader-base-url", model.base_url, "--judge-base-url", model.base_url]
        ingest = measure(*options, "--out", folder / "first", "--limit", 1)
        seconds, megabytes = measure(*options, "--out", folder / "run")
        queries = Summary(RunFolder(folder / "run")).seconds
    print("ingest of {} trajectories, and a question: {:.0f} s, {:.0f} MB".format(stored, *ingest))
    print(f"{len(queries)} questions after ingest: {seconds:.0f} s, {megabytes:.0f} MB")
    print(f"a query: p50 {percentile(queries, 0.5):.3f} s, p95 {percentile(queries, 0.95):.3f} s")
    is_full_size = stored >= TRAJECTORIES and given.count >= QUESTIONS
    if is_full_size and (seconds > SECONDS or megabytes > MEGABYTES):
        sys.exit(f"That is over the budget of {SECONDS} s and {MEGABYTES} MB.")


if __name__ == "__main__":
    main()
