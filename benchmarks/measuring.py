"""What the benchmarks share: the data, a clock, and a way to run the real command."""

import json
import lzma
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"
COMMAND = [sys.executable, "-m", "runbook"]


def read_lines(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def timed(work, *arguments, **keywords):
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def parse_all(files):
    for file in files:
        with file.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    json.loads(line)


def ingest_command(path, store):
    """The command's report, its seconds, and the peak megabytes of all its processes together."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        arguments = [*COMMAND, "ingest", str(path), "--store", str(store), "--json"]
        process = psutil.Popen(arguments, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
        output.seek(0)
        return json.load(output), time.perf_counter() - start, peak / 1e6
