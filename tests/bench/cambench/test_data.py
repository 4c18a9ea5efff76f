import json
import subprocess
import sys

import msgspec
import pyarrow.parquet
import pytest

from runbook.bench.cambench import contextbench, images, suites
from runbook.bench.cambench.data import Data
from runbook.bench.cambench.tasks import Label, Task
from runbook.errors import RunbookError
from tests.bench.cambench.project import commit, git
from tests.bench.cambench.samples import TOPICS, log, task, write_data
from tests.support.cli import runbook
from tests.support.hub import Hub


def made(**fields):
    return msgspec.convert(task(10, "An issue.", **fields), Task)


def test_distractors_are_seeded_nested_and_near_first(tmp_path):
    topics = TOPICS | {f"acme__shop-{number}": "Filler." for number in range(4, 30)}
    data = Data(write_data(tmp_path, topics=topics))
    own = data.tasks["acme__shop-10"]

    def noisy(noise, seed=0):
        return data.history(own, "noisy", noise, seed)

    assert data.history(own, "none", 5, 0) == []
    assert data.history(own, "relevant", 5, 0) == noisy(0) == ["acme__shop-1"]
    assert len(noisy(5)) == 6
    assert {"acme__shop-1"} < set(noisy(5)) < set(noisy(10))
    assert set(noisy(5)) != set(noisy(5, seed=1))
    assert len({noisy(5, seed).index("acme__shop-1") for seed in range(9)}) > 2
    assert set(noisy(1000)) - set(noisy(27)) == {"acme__wiki-1"}
    assert "acme__shop-10" not in noisy(1000) + data.haystack(own)


@pytest.mark.parametrize(
    "listed",
    [
        ["a[it's]", "b, c"],
        '["a[it\'s]", "b, c"]',
        "[\"a[it's]\", 'b, c']",
        "[\"a[it's]\"\n 'b, c']",
    ],
)
def test_lists_of_tests_as_data_sets_hold_them(listed):
    assert made(FAIL_TO_PASS=listed).must_pass == ["a[it's]", "b, c"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tasks": [task(10, "x", base_commit="--help")]}, "Row 1 .* base_commit"),
        ({"tasks": [task(10, "x", FAIL_TO_PASS="['a' ... 'z']")]}, "lists of tests"),
        ({"tasks": [task(10, "x"), task(10, "y")]}, "two different rows"),
        ({"tasks": [task(10, "x", version=None)]}, "acme__shop-11, which is not a task"),
        ({"labels": [{"instance_id": "acme__shop-10", "related": ["z"]}]}, "z, which has no log"),
    ],
)
def test_faulty_data_is_refused(tmp_path, changes, message):
    with pytest.raises(RunbookError, match=message):
        Data(write_data(tmp_path, **changes))


def test_no_solver_is_called_unless_it_is_named(tmp_path):
    done = runbook("bench", "cambench", "--out", tmp_path / "run", status=2)
    assert "--solver-model" in done.stderr
    assert not (tmp_path / "run").exists()


def test_images_are_named_as_their_data_sets_publish_them():
    assert images.name_of(made()) == "jiayuanz3/swecontextbench:acme.shop-10"
    swebench = "swebench/sweb.eval.x86_64.acme_1776_shop-10:latest"
    assert images.name_of(made(eval_script="true")) == swebench
    assert images.name_of(made(image="mine")) == "mine"


def test_djangos_log_is_matched_to_pytests_names(tmp_path):
    suite = tmp_path / "basic" / "tests.py"
    suite.parent.mkdir()
    suite.write_text(
        "import unittest\n"
        "class Models(unittest.TestCase):\n"
        "    def test_plain(self): pass\n"
        "    def test_told(self): 'A docstring.'\n"
        "    def test_bad(self): 'Another.'; assert False\n"
    )
    command = [sys.executable, "-m", "unittest", "-v", "basic.tests"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    names = [f"tests/basic/tests.py::Models::test_{name}" for name in ("plain", "told", "bad", "x")]
    django = made(repo="django/django", FAIL_TO_PASS=names)
    assert "runtests.py -v 2 basic.tests" in suites.spec_of(django).eval_script
    output = f">>>>> Start Test Output\n{output}>>>>> End Test Output\n"
    assert suites.failing(django, output, tmp_path / "log") == (names[2:], [])


def parquet(rows):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), sink)
    return sink.getvalue().to_pybytes()


def test_swe_contextbench_is_downloaded_once(tmp_path, monkeypatch):
    origin = tmp_path / "origin"
    (origin / contextbench.LOGS).mkdir(parents=True)
    for number, (id, topic) in enumerate(TOPICS.items()):
        request = f"Fix this:\n  instance_id: {id}\n  problem_statement: {topic}"
        (origin / contextbench.LOGS / f"{number:08x}.jsonl").write_text(log(request))
    git(origin, "init", "--quiet")
    pinned = commit(origin, "Add the logs")
    columns = "related_instance_id", "experience_instance_id", "related_pr_url", "experience_pr_url"
    links = [
        ("acme__shop-10", "acme__shop-1", "pull/1", "pull/1"),
        ("acme__shop-11", "acme__shop-2", "pull/11", "pull/2"),
        ("acme__shop-11", "not__in-lite", "pull/11", "pull/11"),
        ("not__in-lite", "acme__shop-2", "pull/12", "pull/2"),
    ]
    tasks = [task(number, "An issue.", FAIL_TO_PASS="['a'\n 'b']") for number in (10, 11, 11)]
    files = {
        contextbench.TASKS: parquet(tasks),
        contextbench.LINKS: parquet([dict(zip(columns, link, strict=True)) for link in links]),
    }
    program = (
        "from runbook.bench.cambench import contextbench as c\n"
        f"c.LOGS_URL, c.LOGS_COMMIT = {json.dumps([str(origin), pinned])}\n"
        "print(c.downloaded(), end='')"
    )
    with Hub(contextbench.NAME, files) as hub:
        hub.use(monkeypatch, tmp_path)
        folder = subprocess.check_output([sys.executable, "-c", program], text=True)
    origin.rename(tmp_path / "gone")
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == folder

    data = Data(tmp_path / folder)
    assert list(data.logs) == list(TOPICS)
    assert data.tasks["acme__shop-11"].must_pass == ["a", "b"]
    assert list(data.labels.values()) == [
        Label("acme__shop-10", ["acme__shop-1"], True),
        Label("acme__shop-11", ["acme__shop-2"], False),
    ]
