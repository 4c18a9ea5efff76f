"""Times `ingest` on a folder of real logs, or measures its memory on one huge log.

    python -m benchmarks.ingest_logs speed FOLDER
    python -m benchmarks.ingest_logs memory FOLDER [--gigabytes 2]

FOLDER holds Claude Code logs. `memory` strings their records together into one temporary log.
"""

import argparse
import statistics
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.measuring import ingest_command, parse_all, timed
from runbook.ingest import ingest
from runbook.store import Scope, Store


def speed_round(folder, logs):
    with tempfile.TemporaryDirectory() as scratch:
        scope = Scope(Store(Path(scratch, "library")), "default")
        return {
            "one json.loads pass": timed(lambda: parse_all(logs)),
            "ingest(), first": timed(lambda: ingest(scope, [folder])),
            "ingest(), second": timed(lambda: ingest(scope, [folder])),
            "command with index, first": ingest_command(folder, Path(scratch, "command"))[1],
            "command with index, second": ingest_command(folder, Path(scratch, "command"))[1],
        }


def speed(folder, logs, rounds):
    results = [speed_round(folder, logs) for _ in range(rounds)]
    print(f"{len(logs)} logs, median of {rounds}")
    medians = {name: statistics.median(each[name] for each in results) for name in results[0]}
    for name, seconds in medians.items():
        print(f"{name:28}{seconds:7.2f} s{seconds / medians['one json.loads pass']:7.2f} passes")


def memory(logs, gigabytes):
    with tempfile.TemporaryDirectory() as scratch:
        huge, store = Path(scratch, "huge.jsonl"), Path(scratch, "store")
        with huge.open("wb") as file:
            for log in cycle(logs):
                file.write(log.read_bytes())
                if file.tell() >= gigabytes * 1e9:
                    break
        for name in ("whole", "one more log appended"):
            report, seconds, peak = ingest_command(huge, store)
            assert report["added"] + report["replaced"] == 1, report
            print(f"{huge.stat().st_size / 1e9:.2f} GB, {name}: {seconds:.1f} s, {peak:.0f} MB")
            with huge.open("ab") as file:
                file.write(logs[0].read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gigabytes", type=float, default=2)
    options = parser.parse_args()
    logs = sorted(options.folder.rglob("*.jsonl"))
    if options.what == "speed":
        speed(options.folder, logs, options.rounds)
    else:
        memory(logs, options.gigabytes)


if __name__ == "__main__":
    main()
