import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from runbook.bench.lme_v2 import data as lme
from runbook.bench.lme_v2 import screenshots
from runbook.errors import RunbookError, UsageError
from runbook.store import Scope, Store
from tests.support.cli import runbook
from tests.support.hub import Hub
from tests.support.lme_data import DEMO, archive, demo_data

# The real command, with the pinned hashes set to those of the stand-in's files.
PINNED = """
import json, sys
from runbook.bench.lme_v2 import data
from runbook.cli import main
data.HASHES.update(json.loads(sys.argv.pop(1)))
main()
"""


def test_from_nothing_to_a_result_and_then_with_no_hub(tmp_path, monkeypatch):
    root = demo_data(tmp_path / "source")
    files = {str(f.relative_to(root)): f.read_bytes() for f in root.rglob("*") if f.is_file()}
    patch = archive({"report-defect/0.webp": files["question_screenshots/secret-gotcha.png"]})
    files |= {"trajectory_screenshots/enterprise_screenshots_patch.tar.gz": patch, "big.pdf": b"x"}
    hashes = json.dumps(lme.Data(root, "small").hashes)
    command = ["bench", "lme-v2", "--evidence-only", "--out"]

    def run(out):
        pinned = json.dumps({name: json.loads(hashes)[name] for name in lme.HASHES})
        arguments = [sys.executable, "-c", PINNED, pinned, *command, tmp_path / out]
        return subprocess.check_output(arguments, text=True)

    with Hub(lme.REPOSITORY, files) as hub:
        hub.use(monkeypatch, tmp_path)
        refused = runbook(*command, tmp_path / "refused", status=1)
        assert "questions.jsonl of xiaowu0162/longmemeval-v2 is not the published" in refused.stderr
        printed = run("first")
    assert any(request.endswith(f"/revision/{lme.REVISION}") for request in hub.requests)
    assert not any("big.pdf" in request for request in hub.requests)
    assert "50.0%" in printed and "not the published set" not in printed
    assert "5 screenshots are missing" in printed  # the patch replaced a folder of six
    assert run("second").splitlines()[-1] == printed.splitlines()[-1]
    assert "Cannot download" in runbook(*command, tmp_path / "offline", status=1).stderr


def test_files_as_windows_saves_them_are_read_the_same(data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "copy", ignore=shutil.ignore_patterns("*screenshots"))
    for file in (copy / "questions.jsonl", copy / "haystacks/lme_v2_small.json"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    clean, saved = lme.Data(data, "small"), lme.Data(copy, "small")
    assert (saved.questions, saved.haystacks) == (clean.questions, clean.haystacks)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("questions.jsonl", "mc_choice_match", "eval", "jsonl:2 .* no scoring function"),
        ("questions.jsonl", '"procedure"', '"steps"', "jsonl:4 .* no question type"),
        ("questions.jsonl", "secret-steps", "secret-static", "2 questions .*'secret-static'"),
        ("questions.jsonl", "gotcha.png", "gone.png", "image of question 'secret-gotcha'"),
        ("haystacks/lme_v2_small.json", "secret-steps", "x", "no haystack for 'secret-steps'"),
        ("haystacks/lme_v2_small.json", "batch-modify", "absent", "names 'absent'"),
        ("trajectories.jsonl", '"batch-modify",', "", "damaged: .*trajectories.jsonl:"),
    ],
)
def test_faulty_data_is_refused_with_its_cause(data, tmp_path, file, old, new, message):
    root = shutil.copytree(data, tmp_path / "data")
    (root / file).write_text((root / file).read_text().replace(old, new))
    with pytest.raises(RunbookError, match=message):
        source = lme.Data(root, "small")
        source.ingest(Scope(Store(tmp_path / "store"), "s"), source.select(None, [], None), id)


def test_runs_that_start_together_share_the_screenshots_and_a_patch_may_be_a_folder(tmp_path):
    root = demo_data(tmp_path / "data")
    patch = root / "trajectory_screenshots/enterprise_screenshots_patch/report-defect"
    patch.mkdir(parents=True)
    (patch / "9.png").write_bytes(b"patched")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(screenshots.lay_out, [root] * 4))
    assert [file.name for file in (root / "screenshots/report-defect").iterdir()] == ["9.png"]
    assert (root / "screenshots/add-to-group/4.webp").is_file()
    assert (patch / "9.png").is_file()


def test_screenshots_linked_as_the_official_script_links_them_are_found(tmp_path):
    root = demo_data(tmp_path / "data")
    bundle = shutil.copytree(DEMO / "screenshots", root / "trajectory_screenshots/web_screenshots")
    (root / "screenshots").mkdir()
    for folder in bundle.iterdir():
        (root / "screenshots" / folder.name).symlink_to(".." / folder.relative_to(root))
    source, scope = lme.Data(root, "small"), Scope(Store(tmp_path / "store"), "s")
    assert source.ingest(scope, source.questions, id).missing_images == 0
    assert scope.get("report-defect").states[0].images


def test_selection(data):
    source = lme.Data(data, "small")
    assert [q.id for q in source.select("enterprise", [], 1)] == ["secret-steps"]
    with pytest.raises(UsageError, match="web data has no question 'secret-steps'"):
        source.select("web", ["secret-steps"], None)
    with pytest.raises(UsageError, match="`evidence` labels"):
        source.select("enterprise", [], None, labelled=True)
