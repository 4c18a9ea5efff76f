import os
import tarfile

from runbook.ingest import ingest
from tests.support import logs
from tests.support.logs import jsonl, new_scope, png, save


def test_every_file_is_counted_with_its_reason(tmp_path):
    contents = {
        "log.jsonl": logs.claude_log(),
        "zero.jsonl": b"",
        "begun.jsonl": b'{"parentUuid":nu',
        "bookkeeping.jsonl": logs.claude_log()[:1],
        "package.json": {"name": "shop"},
        "build.log": b"[INFO] Built\n",
        "data.bin": bytes(range(256)),
        "shot.png": png(),
        "cut.json": b'{"id": "a", "goal": "Bu',
    }
    for name, content in contents.items():
        save(tmp_path / name, content)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    scope = new_scope(tmp_path)
    for status in ("stored", "unchanged"):
        report = ingest(scope, [tmp_path, tmp_path / "log.jsonl"])
        assert report.files[status] == 1
        assert sum(report.files.values()) == 10
        assert {file.path.split("/")[-1]: file[1:] for file in report.left_out} == {
            "zero.jsonl": ("empty", "it holds no bytes"),
            "begun.jsonl": ("empty", "it holds no whole record"),
            "bookkeeping.jsonl": ("empty", "it holds no message or step"),
            "package.json": ("not_a_trajectory", "JSON of no known format"),
            "build.log": ("not_a_trajectory", "not JSON"),
            "data.bin": ("not_a_trajectory", "not JSON"),
            "shot.png": ("not_a_trajectory", "an image"),
            "pipe": ("not_a_trajectory", "not a regular file"),
            "cut.json": (
                "failed",
                "the file is cut short: not valid JSON (unterminated string starting)",
            ),
        }


def test_a_record_of_the_wrong_shape_costs_only_itself(tmp_path):
    log = logs.claude_log()
    log[3:3] = [7, {"type": "assistant", "message": "text"}]
    scope = new_scope(tmp_path)
    report = ingest(scope, [save(tmp_path / "log.jsonl", log)])
    assert [problem.split(":")[1] for problem in report.problems] == ["4", "5"]
    assert len(scope.get(logs.SESSION).states) == 5


def test_an_archive_is_read_without_unpacking_it(tmp_path):
    with tarfile.open(tmp_path / "logs.tar.gz", "w:gz") as archive:
        archive.add(save(tmp_path / "a.jsonl", logs.codex_log()), "a.jsonl")
        archive.add(save(tmp_path / "b.jsonl", jsonl(logs.claude_log()) + b"}\n"), "b.jsonl")
    for change, status in (("added", "stored"), ("unchanged", "unchanged")):
        report = ingest(new_scope(tmp_path), [tmp_path / "logs.tar.gz"])
        assert (getattr(report, change), report.files[status], report.files["failed"]) == (2, 1, 1)
        assert report.problems[0].startswith(f"{tmp_path}/logs.tar.gz/b.jsonl:13: ")


def test_progress_ends_at_the_total(tmp_path):
    file, seen = save(tmp_path / "log.jsonl", logs.codex_log()), []
    ingest(new_scope(tmp_path), [file], progress=lambda r: seen.append((r.bytes_done, r.added)))
    assert seen[-1] == (file.stat().st_size, 1)
