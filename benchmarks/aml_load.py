"""Loads a `runbook serve` of its own, on loopback, for a bounded number of requests.

    python -m benchmarks.aml_load load [--users 1000] [--adds 64] [--searches 256]
    python -m benchmarks.aml_load scale [--others 10]

`load` kills the service with SIGKILL halfway, checks the store, and goes on as the platform
would. `scale` times Search over 300 coding logs, before and after others' data grows tenfold.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.measuring import SHARED, timed
from runbook.bench.aml_client import AmlClient, own_service
from runbook.bench.cambench.data import Data
from runbook.bench.cambench.history import messages_of
from runbook.bench.report.statistics import percentile
from runbook.bench.threads import in_threads
from runbook.store import Scope, Store

CHUNKS = 3
MESSAGES = 20
LONGEST_SECONDS = 600
TOPICS = ["garden", "invoice", "violin", "harbour", "recipe", "glacier", "parrot", "tunnel"]
WORDS = [f"{topic}{letter}" for topic in TOPICS for letter in "abcdefghijklmnopqrstuvwxyz"]


def chunk_of(user, chunk):
    """Each message names its owner and its place, so that a leak or a double shows."""
    chance = random.Random(f"{user}/{chunk}")
    messages = [
        {
            "role": ["user", "assistant"][place % 2],
            "content": f"<{user}> #{place} " + " ".join(chance.choices(TOPICS + WORDS, k=30)),
            "timestamp": 1_700_000_000_000 + place * 1000,
        }
        for place in range(chunk * MESSAGES, (chunk + 1) * MESSAGES)
    ]
    id = f"{chance.getrandbits(96):x}"
    return {"request_id": id, "user_id": user, "session_id": "talk", "messages": messages}


class Load:
    """Adds until its list is done, with searches beside them for as long."""

    def __init__(self, users, adders, searchers):
        self.users = [f"user-{number}" for number in range(users)]
        self.chunks = [(user, chunk) for user in self.users for chunk in range(CHUNKS)]
        random.Random(0).shuffle(self.chunks)
        self.adders, self.searchers = adders, searchers
        self.acknowledged = set()
        self.statuses, self.seconds, self.owners = [], defaultdict(list), []
        self.peak_megabytes = self.peak_files = self.cpu_seconds = 0

    def run(self, store, kill_after=None):
        # The platform repeats what was not acknowledged. A few that were come again too.
        waiting = [each for each in self.chunks if each not in self.acknowledged]
        waiting += sorted(self.acknowledged)[::10]
        done, deadline = threading.Event(), time.monotonic() + LONGEST_SECONDS

        def add(connection, _):
            with suppress(IndexError):
                while not done.is_set() and time.monotonic() < deadline:
                    chunk = waiting.pop()
                    if self.post(connection, "/add", chunk_of(*chunk)):
                        self.acknowledged.add(chunk)
                    if kill_after and len(self.acknowledged) >= kill_after:
                        stop(kill=True)
            stop()

        def search(connection, chance):
            while not done.is_set():
                user, query = chance.choice(self.users), " ".join(chance.choices(TOPICS, k=3))
                body = {"user_id": user, "query": query, "top_k": 100}
                reply = self.post(connection, "/search", body) or ""
                self.owners += [owner == user for owner in re.findall(r"<(user-\d+)>", reply)]

        def stop(kill=False):
            with stopping:
                if not done.is_set():
                    self.observe(psutil.Process(process.pid))
                    done.set()
                    if kill:
                        process.kill()

        def client(number):
            address = url.removeprefix("http://")
            with closing(http.client.HTTPConnection(address, timeout=120)) as connection:
                try:
                    (add if number < self.adders else search)(connection, random.Random(number))
                except (OSError, http.client.HTTPException):
                    if not (kill_after and done.is_set()):
                        raise

        stopping, count = threading.Lock(), self.adders + self.searchers
        with own_service(store, stderr=subprocess.DEVNULL) as (url, process):
            in_threads(range(count), client, count)

    def post(self, connection, path, body):
        started = time.perf_counter()
        connection.request("POST", path, json.dumps(body).encode())
        reply = connection.getresponse()
        text = reply.read().decode()
        self.statuses.append(reply.status)
        self.seconds[path].append(time.perf_counter() - started)
        return text if reply.status == 200 else None

    def observe(self, process):
        self.peak_megabytes = max(self.peak_megabytes, process.memory_info().rss / 1e6)
        self.peak_files = max(self.peak_files, process.num_fds())
        self.cpu_seconds += cpu_seconds(process)

    def faults(self, folder):
        """The users who lack an acknowledged Add, or hold one twice, in part or out of order."""
        wrong = []
        with closing(Store(folder)) as store:
            for user in self.users:
                scope = Scope(store, user)
                states = scope.get("talk").states if scope.find("talk") else []
                stored = [state.observation for state in states]
                chunks = [
                    [message["content"] for message in chunk_of(user, number)["messages"]]
                    for number in range(CHUNKS)
                ]
                expected = [
                    text
                    for number, chunk in enumerate(chunks)
                    if (user, number) in self.acknowledged or chunk[0] in stored
                    for text in chunk
                ]
                wrong += [user] * (stored != expected)
        return wrong


def load(store, users, adders, searchers):
    work = Load(users, adders, searchers)
    seconds = timed(work.run, store, kill_after=len(work.chunks) // 2)
    before, faults = len(work.acknowledged), work.faults(store)
    print(f"killed with {before} Adds acknowledged; users with faults: {len(faults)}")
    seconds += timed(work.run, store)
    faults += work.faults(store)
    print(f"{len(work.acknowledged)} of {len(work.chunks)} Adds; users with faults: {len(faults)}")
    print(f"statuses {dict(Counter(work.statuses))}, {len(work.statuses) / seconds:.0f} a second")
    print(f"results {len(work.owners)}, of another user {work.owners.count(False)}")
    for path, times in work.seconds.items():
        print(f"{path:8}{len(times):7} requests, {latency(times)}")
    print(f"the service held {work.peak_megabytes:.0f} MB and {work.peak_files} files")
    print(f"it took {work.cpu_seconds / len(work.statuses) * 1000:.1f} ms of CPU a request")
    is_whole = len(work.acknowledged) == len(work.chunks) and set(work.statuses) == {200}
    raise SystemExit(bool(faults) or not is_whole or not all(work.owners))


def latency(times):
    middle, slow = (percentile(times, share) * 1000 for share in (0.5, 0.95))
    return f"median {middle:.1f} ms, p95 {slow:.1f} ms"


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def scale(store, others):
    data = Data(SHARED / "data/coding")
    logs = {name: messages_of(log) for name, log in data.logs.items()}
    issues = [task.problem_statement for task in data.tasks.values()]
    queries = {"whole issues": issues, "their titles": [text.split("\n")[0] for text in issues]}

    def measure(users):
        """For each kind of Search, its median and the service's mean CPU time."""
        print(f"Others hold {users * len(logs) // 10} logs")
        service, figures = psutil.Process(process.pid), {}
        for kind, texts in queries.items():
            for top_k in (10, 100):
                name, before = f"{kind}, top_k {top_k}", cpu_seconds(service)
                times = [timed(client.search, "ours", text, top_k) for text in texts]
                cpu = (cpu_seconds(service) - before) / len(texts)
                print(f"  {name}: {latency(times)}, mean CPU {cpu * 1000:.1f} ms", flush=True)
                figures[name] = median(times), cpu
        return figures

    def add_others(numbers):
        """Each other user has a tenth of the logs."""
        for number in numbers:
            for name in list(logs)[number % 10 :: 10]:
                client.add(name, f"other-{number}", name, logs[name])

    with own_service(store) as (url, process), AmlClient(url, attempts=1) as client:
        times = [timed(client.add, name, "ours", name, log) for name, log in logs.items()]
        print(f"{len(logs)} logs in {sum(times):.1f} s; Add: {latency(times)}")
        add_others(range(others))
        before = measure(others)
        add_others(range(others, 10 * others))
        after = measure(10 * others)
    print("After, as a multiple of before")
    for name, (seconds, cpu) in after.items():
        print(f"  {name}: median {seconds / before[name][0]:.2f}, CPU {cpu / before[name][1]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["load", "scale"])
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--adds", type=int, default=64)
    parser.add_argument("--searches", type=int, default=256)
    parser.add_argument("--others", type=int, default=10, help="users of 30 logs, at first")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "load":
            load(Path(scratch, "store"), arguments.users, arguments.adds, arguments.searches)
        else:
            scale(Path(scratch, "store"), arguments.others)


if __name__ == "__main__":
    main()
