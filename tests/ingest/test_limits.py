"""Past a limit the refusal is clear, costs only what is past it, and fits a cap on resources."""

import gzip
import struct
import subprocess
import zlib

import pytest
import zstandard

from runbook import Memory, State, UsageError
from runbook.ingest import ingest
from runbook.store import images
from runbook.trajectory import MAX_TEXT_LENGTH
from tests.support.logs import jsonl, new_scope, png, save, stored, web_run
from tests.support.stores import confined, run

CAP = {"DATA": 1200 << 20, "CPU": 30}
A, B = jsonl([web_run("a")]), jsonl([web_run("b")])


def refusal(tmp_path, file, **options):
    done = confined("ingest", file, "--store", tmp_path / "store", status=1, limits=CAP, **options)
    return done.stderr, list(stored(new_scope(tmp_path)))


def vast_png(side):
    header = b"IHDR" + struct.pack(">II", side, side) + png()[24:29]
    return png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png()[33:]


@pytest.mark.parametrize("opening", [b"[", b'{"a":'])
def test_deep_json(tmp_path, opening):
    said, ids = refusal(tmp_path, save(tmp_path / "log.jsonl", A + opening * 10**6 + b"\n" + B))
    assert ("log.jsonl:2: the JSON is nested too deeply" in said, ids) == (True, ["a", "b"])


@pytest.mark.parametrize(
    ("start", "end", "kept"),
    [(A + b'"', b'"\n' + B, ["a", "b"]), (b"[" + A + b',"', b'"]', ["a"])],
    ids=["a line", "an item of a list"],
)
def test_a_huge_record(tmp_path, start, end, kept):
    script = 'printf %s "$1"; head -c 400000000 /dev/zero | tr "\\0" x; printf %s "$2"'
    with subprocess.Popen(["sh", "-c", script, "sh", start, end], stdout=subprocess.PIPE) as source:
        said, ids = refusal(tmp_path, "-", stdin=source.stdout)
    assert (":2: a record has over 256 MiB" in said, ids) == (True, kept)


@pytest.mark.parametrize(
    ("pack", "filling", "cause"),
    [
        (gzip.compress, b"x", "unpacks to over 500 times its size"),
        (zstandard.compress, b"x", "unpacks to over 500 times its size"),
        (zstandard.compress, b"\n", "lines in a row are blank"),
    ],
    ids=["gzip", "zstd", "blank lines"],
)
def test_a_decompression_bomb(tmp_path, pack, filling, cause):
    """Frames may follow each other, so this would unpack to 8 GB."""
    bomb = pack(A * 100) + pack(filling * (8 << 20)) * 1000
    said, ids = refusal(tmp_path, save(tmp_path / "log.jsonl.gz", bomb))
    assert (cause in said, ids) == (True, ["a"])


def test_a_file_of_endless_broken_records(tmp_path):
    report = ingest(new_scope(tmp_path), [save(tmp_path / "log.jsonl", A + b"{\n" * 10**6)])
    assert (report.added, report.failed) == (1, 10_001)
    assert report.problems[-1].endswith("10,000 of its records are broken, so the rest is not read")


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_an_image_of_too_many_pixels(tmp_path, side):
    image, store = save(tmp_path / "vast.png", vast_png(side)), ["--store", tmp_path / "store"]
    log = save(tmp_path / "log.jsonl", [web_run("a", "vast.png")])
    done = confined("ingest", log, *store, limits=CAP)
    assert ("Images missing or unreadable: 1" in done.stdout, "Warn" in done.stderr) == (
        True,
        False,
    )
    done = confined("query", "cart", "--image", image, *store, status=2, limits=CAP)
    assert "80 megapixels" in done.stderr


def test_an_image_of_too_many_bytes(tmp_path):
    image = save(tmp_path / "long.png", png())
    with image.open("r+b") as file:
        file.truncate(images.MAX_BYTES + 1)
    report = ingest(new_scope(tmp_path), [save(tmp_path / "log.jsonl", [web_run("a", "long.png")])])
    assert (report.added, report.missing_images) == (1, 1)


def test_a_text_that_is_too_long():
    with pytest.raises(ValueError, match=f"over {MAX_TEXT_LENGTH:,} characters"):
        State(observation="x" * (MAX_TEXT_LENGTH + 1))


def test_a_question_that_is_too_long(tmp_path):
    with Memory(tmp_path) as memory:
        memory.insert(run("a", "Cart"))
        for ask in (memory.query, memory.search, memory.recall):
            with pytest.raises(UsageError, match="over 1,000,000 characters"):
                ask("cart " * 200_001)
