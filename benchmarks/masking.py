"""Prints what masking finds in the shared data, and how fast it is.

python -m benchmarks.masking [--shared DIR] [--time HAYSTACK.jsonl]
"""

import argparse
import json
import lzma
import tarfile
import time
import timeit
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from runbook.masking import MASK, find_secrets, mask, mask_json


def documents(content: bytes) -> Iterator[Any]:
    """A file's JSON values; a line that is not JSON counts as text."""
    try:
        yield json.loads(content)
    except ValueError:
        for line in content.splitlines():
            try:
                yield json.loads(line)
            except ValueError:
                yield line.decode(errors="replace")


def web(data: Path) -> Iterator[bytes]:
    with lzma.open(data / "web/trajectories.jsonl.xz") as lines:
        yield from lines


def coding(data: Path) -> Iterator[bytes]:
    with tarfile.open(data / "coding/histories.tar.xz") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield file.read()


def formats(data: Path) -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted((data / "formats").rglob("*")) if path.is_file())


def hits(value: Any, masked: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each masked piece of a JSON value, with the text before it."""
    if value == masked:
        return
    if isinstance(value, dict):
        for (name, child), masked_child in zip(value.items(), masked.values(), strict=True):
            yield from hits(child, masked_child, name)
    elif isinstance(value, list):
        for child, masked_child in zip(value, masked, strict=True):
            yield from hits(child, masked_child, key)
    elif masked == MASK:
        yield f"{key}: ", value
    else:
        for start, end in find_secrets(value):
            yield value[max(0, start - 40) : start].rpartition("\n")[2], value[start:end]


def print_hits(name: str, files: Iterable[bytes]) -> None:
    counts: Counter[str] = Counter()
    contexts: dict[str, str] = {}
    size = 0
    for content in files:
        size += len(content)
        for document in documents(content):
            for before, secret in hits(document, mask_json(document)):
                counts[secret] += 1
                contexts.setdefault(secret, before)
    print(f"{name}: {size / 1e6:.0f} MB, {counts.total()} hits, {len(counts)} distinct")
    for secret, count in counts.most_common():
        print(f"{count:7} {contexts[secret]!r} -> {secret[:60]!r}")


def print_speed(haystack: Path) -> None:
    parsing = masking = 0.0
    with haystack.open("rb") as lines:
        for line in lines:
            started = time.process_time()
            trajectory = json.loads(line)
            parsed = time.process_time()
            for state in trajectory["states"]:
                mask(state["accessibility_tree"])
            parsing += parsed - started
            masking += time.process_time() - parsed
    print(f"json.loads {parsing:.2f} s, masking {masking:.2f} s: {masking / parsing:.2f} J")
    short = min(timeit.repeat(lambda: mask("click('a51') to open the menu"), number=10_000))
    print(f"a short string: {short * 100:.1f} microseconds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    parser.add_argument("--time", type=Path, help="time this LME-V2 file instead")
    arguments = parser.parse_args()
    if arguments.time:
        print_speed(arguments.time)
    else:
        for corpus in (web, coding, formats):
            print_hits(corpus.__name__, corpus(arguments.shared / "data"))
