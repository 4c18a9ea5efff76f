"""Times each interface on awkward shapes of data, at one size and at ten times that.

    python -m benchmarks.shapes [SHAPE...] [--seed N] [--scale 0.1]

A ratio over 10 is something that grows faster than its input.
"""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.measuring import COMMAND, timed
from runbook import Memory, State, Trajectory
from runbook.bench.aml_client import AmlClient, own_service
from runbook.formats import exported
from runbook.store import Store
from tests.support.mcp_client import connected
from tests.support.scripted_agent import shell, span, submit
from tests.support.scripted_model import ScriptedModel

EVERYWHERE = "widget"
REPEATS = 3


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        letters = "abcdefghilmnoprstu"
        self.words = ["".join(self.random.choices(letters, k=7)) for _ in range(50_000)]
        self.zipf = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def text(self, words):
        chosen = self.random.choices(self.words, cum_weights=self.zipf, k=words)
        return " ".join([EVERYWHERE, *chosen])

    def run(self, number, states):
        return Trajectory(id=f"run-{number}", goal=self.text(8), states=states)

    def log(self, number, length):
        states = [
            State(
                kind="tool_result",
                action=self.text(4),
                observation=self.text(30),
                metadata={"operation": "run"},
            )
            for _ in range(length)
        ]
        return self.run(number, states)

    def page(self, lines):
        rows = [f"\t[{n}] link '{self.text(3)}'\n\tStaticText '{self.text(5)}'" for n in lines]
        tree = "\n".join(["RootWebArea 'Catalogue'", *rows])
        return State(observation=tree, url="http://shop.example/", action="click('1')")


# Each gives the trajectories, the number of other scopes and the question's length in words.
SHAPES = {
    "huge-log": lambda write, n: ([write.log(0, n)], 0, 8),
    "huge-page": lambda write, n: ([write.run(0, [write.page(range(n // 4))] * 2)], 0, 8),
    "tiny-runs": lambda write, n: ((write.log(number, 1) for number in range(n)), 0, 8),
    "scopes": lambda write, n: ([write.log(0, 50)], n // 10, 8),
    "long-question": lambda write, n: ([write.log(each, 50) for each in range(100)], 0, n // 7),
}


class Timing:
    def __init__(self, folder, writer, shape, size):
        self.folder, self.store, self.writer, self.seconds = folder, folder / "store", writer, {}
        runs, self.scopes, words = SHAPES[shape](writer, size)
        self.questions = [writer.text(words) for _ in range(REPEATS + 1)]
        with (folder / "runs.jsonl").open("wb") as file:
            file.writelines(exported.lines((bare(r), len(r.states), r.states) for r in runs))

    def time(self, name, work):
        """The first call, and the median of later ones. `work` gets a new question each time."""
        times = [timed(work, question) for question in self.questions]
        self.seconds[name] = median(times[1:])
        if times[0] > 3 * median(times[1:]):
            self.seconds[f"{name}, first"] = times[0]

    def command(self, *arguments, name=""):
        line = [*COMMAND, *arguments, "--store", self.store]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.seconds[f"CLI {name or arguments[0]}"] = timed(
            subprocess.run, line, check=True, **quiet
        )

    def ingest(self):
        self.command("ingest", self.folder / "runs.jsonl")
        self.command("ingest", self.folder / "runs.jsonl", name="ingest again")
        store = Store(self.store)
        for number in range(self.scopes):
            with Memory(store, f"user-{number}") as memory:
                memory.insert(self.writer.log(0, 2))

    def cli(self):
        self.command("query", self.questions[0])
        self.command("search", EVERYWHERE)
        self.command("show", "run-0:0")
        self.command("show", "run-0", name="show a run")
        self.command("list")
        self.command("stats")
        self.command("export", self.folder / "export.jsonl")

    def python(self):
        with Memory(self.store) as memory:
            self.time("Python query", memory.query)
            self.time("Python query, the word in all", lambda _: memory.query(EVERYWHERE))
            self.time("Python search", memory.search)
            more = [State(kind="message", observation="More.")]

            def append_and_query(question):
                memory.append("run-0", more)
                memory.query(question)

            self.time("Python append and query", append_and_query)

    def agent(self):
        def script(request):
            return submit(span("run-0:0")) if request.turn else shell(f"search {EVERYWHERE}")

        with (
            ScriptedModel(script) as model,
            Memory(self.store, model="m", base_url=model.base_url) as memory,
        ):
            self.time("Python agent query", memory.query)

    def http(self):
        with own_service(self.store) as (url, _), AmlClient(url, attempts=1) as client:
            self.time("HTTP search", lambda text: client.search("default", text, 100))

            def add(_):
                said = [{"role": "user", "content": self.writer.text(20)}]
                client.add(str(time.time()), "default", "talk", said)

            self.time("HTTP add", add)

    def mcp(self):
        with connected(self.store) as session:
            self.time("MCP query", lambda text: session.text("query", question=text))
            self.time("MCP search", lambda _: session.text("search", words=EVERYWHERE))
            self.time("MCP show a run", lambda _: session.text("show", citation="run-0"))

    def viewer(self):
        with viewing(self.store) as client:
            scope = {"scope": "default"}

            def get(path, **more):
                return lambda _: client.get(path, params=scope | more).raise_for_status()

            def ask(text):
                client.post("api/query", json=scope | {"question": text}).raise_for_status()

            self.time("viewer scopes", get("api/store"))
            self.time("viewer list", get("api/trajectories"))
            self.time("viewer step", get("api/step", id="run-0"))
            self.time("viewer query", ask)

    def all(self):
        for part in (self.ingest, self.cli, self.python, self.agent, self.http, self.mcp):
            part()
        self.viewer()
        self.command("doctor")
        self.command("forget", "run-0")
        return self.seconds


def bare(run):
    return run.model_copy(update={"states": []})


@contextmanager
def viewing(store):
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([*COMMAND, "ui", "--store", store], **quiet) as process:
        try:
            address = process.stdout.readline().strip()
            with httpx2.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="of both sizes")
    options = parser.parse_args()
    for shape in options.shapes:
        sizes, found = [int(size * options.scale) for size in (10_000, 100_000)], []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                found.append(Timing(Path(folder), Writer(options.seed), shape, size).all())
        print(f"\n{shape:36}{'small ms':>10}{'large ms':>10}{'ratio':>8}")
        for name, large in found[1].items():
            small = found[0].get(name) or found[0][name.removesuffix(", first")]
            print(
                f"{name:36}{small * 1e3:10.0f}{large * 1e3:10.0f}{large / small:8.1f}", flush=True
            )


if __name__ == "__main__":
    main()
