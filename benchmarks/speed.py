"""Times ingest, queries, helpers and the agent's overhead against J, one `json.loads` pass.

python -m benchmarks.speed [--seed N] [--sandbox docker|bubblewrap]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks.measuring import COMMAND, SHARED, ingest_command, parse_all, read_lines, timed
from runbook import Memory
from runbook.agents.trace import Trace
from runbook.evidence.inquiry import Inquiry
from tests.support.scripted_agent import picker, searcher
from tests.support.scripted_model import ScriptedModel

HAYSTACK, WHOLE_SET = 500, 1870
# Between agent queries, for the next sandbox to start.
PAUSE_SECONDS = 1.5


class Bench:
    def __init__(self, folder, seed, sandbox):
        self.folder, self.sandbox, self.random = folder, sandbox, random.Random(seed)
        self.whole_set, self.haystack = folder / "whole.jsonl", folder / "haystack.jsonl"
        with self.whole_set.open("wb") as file:
            inflate = [
                sys.executable,
                SHARED / "tools/inflate.py",
                str(WHOLE_SET),
                f"--seed={seed}",
            ]
            subprocess.run(inflate, stdout=file, check=True)
        with self.whole_set.open("rb") as lines, self.haystack.open("wb") as file:
            file.writelines(islice(lines, HAYSTACK))
        self.questions = [q["question"] for q in read_lines(SHARED / "data/web/questions.jsonl")]
        self.j = median(timed(parse_all, [self.haystack]) for _ in range(3))
        print(f"J = {self.j:.2f} s, for {self.haystack.stat().st_size / 1e6:.0f} MB")

    def report(self, name, seconds):
        ratio = f"{seconds / self.j:.1f} J" if seconds > self.j else f"J/{self.j / seconds:.1f}"
        print(f"{name:58}{seconds * 1000:9.0f} ms  {ratio}", flush=True)

    def ingest(self, file):
        store = self.folder / file.stem
        report, seconds, peak = ingest_command(file, store)
        self.report(f"ingest {report['added']} trajectories", seconds)
        share = megabytes(store) * 1e6 / file.stat().st_size
        print(f"  peak memory {peak:.0f} MB; the store is {share:.1%} of the input")
        return store

    def fast(self, name, store, choose_ids):
        with Memory(store) as memory:
            ids = [trajectory["id"] for trajectory in memory.trajectories()]
            memory.query("Warm up.")
            asked = [(question, choose_ids(ids)) for question in self.questions]
            times = [timed(memory.query, text, trajectory_ids=only) for text, only in asked]
        self.report(f"fast query, {name}, median", median(times))
        self.report("  95th percentile", quantiles(times, n=20)[-1])

    def process(self, store):
        commands = [[*COMMAND, "query", q, "--store", store] for q in self.questions[:15]]
        times = [timed(subprocess.run, c, check=True, capture_output=True) for c in commands]
        self.report("whole `runbook query` process, median", median(times))

    def agent(self, store):
        """Each query has a new haystack, and the sandbox is waiting when it starts."""
        for script, name in ((searcher, "3 turns with helpers"), (picker, "submitting at once")):
            with (
                ScriptedModel(script) as model,
                Memory(store, model="m", base_url=model.base_url, sandbox=self.sandbox) as memory,
            ):
                ids = [trajectory["id"] for trajectory in memory.trajectories()]
                if script is searcher:
                    seconds, trace = self.outside_model(memory, "Any page?", self.some(ids))
                    self.report("first agent query, with an empty cache", seconds)
                    self.report("  of which filling the workspace", trace["timings"]["workspace"])
                    (cache,) = store.glob("derived/*/*/cache")
                    print(f"  the cache of {HAYSTACK} trajectories is {megabytes(cache):.0f} MB")
                self.outside_model(memory, "Warm up.", ids)
                asked = self.questions[:15]
                times = [self.outside_model(memory, text, self.some(ids))[0] for text in asked]
                self.report(f"agent query outside the model, {name}", median(times))

    def outside_model(self, memory, question, ids):
        evidence = memory.query(question, trajectory_ids=ids)
        time.sleep(PAUSE_SECONDS)
        trace = json.loads(Path(evidence.trace).read_bytes())
        return evidence.seconds - trace["timings"]["model"], trace

    def helpers(self, store):
        with Memory(store, sandbox=self.sandbox) as memory, memory.haystack() as haystack:
            inquiry, trace = Inquiry(haystack, "Any page?"), Trace("Any page?", "agent")
            ids = self.random.sample(haystack.ids, 20)
            titles = [haystack.steps(haystack.states(haystack.run(id)))[3].title for id in ids]
            words = [" ".join(filter(str.isalpha, title.split()[:4])) or "page" for title in titles]
            calls = {
                "search": [f"search {each}" for each in words],
                "search --phrase": [f"search --phrase '{' '.join(w.split()[:2])}'" for w in words],
                "search --regex": [f"search --regex '{w.split()[0]}.*s'" for w in words],
                "show": [f"show {id}:5" for id in ids],
                "changes": [f"changes {id}:5" for id in ids],
                "timeline": [f"timeline {id}" for id in ids],
            }
            with memory.crew.workspace(inquiry, "outside", trace) as workspace:
                workspace.shell("search warm up")
                for name, commands in calls.items():
                    times = [timed(succeed, workspace, command) for command in commands]
                    self.report(f"helper {name}", median(times))

    def some(self, ids):
        return self.random.sample(ids, HAYSTACK)


def succeed(workspace, command):
    """A call that fails may be quick."""
    result = workspace.sandbox.run(command)
    if result.exit_code:
        sys.exit(f"`{command}` failed: {result.output}")


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sandbox", choices=["docker", "bubblewrap"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.seed, options.sandbox)
        haystack, whole_set = bench.ingest(bench.haystack), bench.ingest(bench.whole_set)
        bench.fast(f"{HAYSTACK} trajectories", haystack, lambda ids: None)
        bench.fast(f"{HAYSTACK} of {WHOLE_SET}", whole_set, bench.some)
        bench.process(haystack)
        bench.helpers(haystack)
        bench.agent(whole_set)


if __name__ == "__main__":
    main()
