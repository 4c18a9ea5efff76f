"""Times `ingest` on a folder of real logs, or measures its memory on one huge log.

    python -m benchmarks.ingest_logs speed FOLDER
    python -m benchmarks.ingest_logs memory FOLDER [--gigabytes 2]

FOLDER holds Claude Code logs. `memory` strings their records together into one temporary log.
"""

import argparse
import re
import statistics
import tempfile
from itertools import count, cycle
from pathlib import Path

from benchmarks.measuring import ingest_command, parse_all, timed
from runbook.ingest import ingest
from runbook.store import Scope, Store

_RECORD_ID = re.compile(rb'"uuid": ?"[0-9a-f]{8}')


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
    def renumbered(log):
        """A record whose id has come before would not be stored."""
        return _RECORD_ID.sub(b'"uuid":"%08x' % next(numbers), log.read_bytes())

    numbers = count()
    with tempfile.TemporaryDirectory() as scratch:
        huge, store = Path(scratch, "huge.jsonl"), Path(scratch, "store")
        with huge.open("wb") as file:
            for log in cycle(logs):
                file.write(renumbered(log))
                if file.tell() >= gigabytes * 1e9:
                    break
        for name in ("whole", "one more log appended"):
            report, seconds, peak = ingest_command(huge, store)
            assert report["added"] + report["replaced"] == 1, report
            print(f"{huge.stat().st_size / 1e9:.2f} GB, {name}: {seconds:.1f} s, {peak:.0f} MB")
            with huge.open("ab") as file:
                file.write(renumbered(logs[0]))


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
