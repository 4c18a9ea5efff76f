import csv
import json
import random

import pyarrow
import pyarrow.parquet
import pytest

from runbook.bench.folder import RunFolder
from runbook.bench.memory_reward.data import Data
from runbook.bench.memory_reward.judge import PairJudge
from tests.support.cli import runbook
from tests.support.hub import Hub
from tests.support.scripted_model import Fail, Say, ScriptedModel

REASONING, GENERATION = "Long-context_Reasoning", "Long-form_Generation"


def rows(count, task):
    return [
        {"question": f"Problem {n}", "chosen": "sound", "rejected": "flawed", "task": task}
        | {"subtask": f"setting-{n % 2}", "ctx_length": "8k" if n < 3 else "128k", "meta": "SECRET"}
        for n in range(count)
    ]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / f"{REASONING}.jsonl").write_text(lines(rows(8, "P-Noise")))
    (folder / f"{GENERATION}.jsonl").write_text(lines(rows(2, GENERATION)))
    return folder


def run(data, out, judge, *more, status=0):
    named = ["--judge-model", "j", "--judge-base-url", judge.base_url]
    source = ["--data", data] if data else []
    return runbook("bench", "memory-reward", *source, "--out", out, *named, *more, status=status)


def knowing(request):
    return Say("[[A]]" if "starts ===\nsound\n=== Record A" in request.user_text else "[[B]] since")


def scores(out):
    return [result.score for result in RunFolder(out).results()]


def test_the_order_is_the_official_one(data, tmp_path):
    with ScriptedModel(knowing) as judge:
        run(data, out := tmp_path / "run", judge)
    random.seed(42)
    random.shuffle(indexes := list(range(8)))
    orders = [[0, 1] for _ in indexes]
    for order in orders:
        random.shuffle(order)
    written = [
        json.loads(x) for x in (out / f"official/{REASONING}.jsonl").read_text().splitlines()
    ]
    assert [row["index"] for row in written] == indexes
    assert [row["shuffled_order"] for row in written] == orders
    assert scores(out) == [1] * 10
    bodies = [request.body for request in judge.requests]
    assert {(b["temperature"], b["top_p"], b["max_tokens"]) for b in bodies} == {(0.7, 0.95, 16384)}
    assert "SECRET" not in json.dumps(bodies)
    assert sum("each constraint" in request.system for request in judge.requests) == 2


def test_the_table_is_weighted_by_pairs_and_errors_are_left_out(data, tmp_path):
    def script(request):
        problem = request.user_text.split()[1]
        return {"0": Say("Neither."), "7": Fail(400, "too long")}.get(problem) or knowing(request)

    with ScriptedModel(script) as judge:
        done = run(data, out := tmp_path / "run", judge, status=1)
    table = list(csv.reader((out / "official/results.csv").read_text().splitlines()))
    assert table[0] == ["", "Task", GENERATION, "P-Noise", REASONING, "Avg."]
    assert table[1] == ["0", "8k", "0.5", "0.66667", "0.66667", "0.6"]
    assert table[2] == ["1", "16k", *["-1.0"] * 4]
    assert table[6] == ["5", "AVG.", "0.5", "0.85714", "0.85714", "0.77778"]
    assert RunFolder(out).plan().figures["replies with no verdict"] == 2
    assert "1 of 10 ended in an error" in done.stdout and "accuracy by setting" in done.stdout


def test_both_orders_expose_a_judge_that_goes_by_position(data, tmp_path):
    out = tmp_path / "run"
    with ScriptedModel(lambda _: Say("[[B]], not [[A]]")) as judge:
        run(data, out, judge)
        run(data, out, judge, "--both-orders", "--redo", "swapped")
    figures = RunFolder(out).plan().figures
    assert len(judge.requests) == 20
    assert (figures["the orders agree"], figures["replies with both verdicts"]) == (0, 10)
    assert sum(scores(out)) / 10 + figures["accuracy when swapped"] == pytest.approx(1)
    with ScriptedModel(knowing) as judge:
        run(data, tmp_path / "fair", judge, "--both-orders")
    assert RunFolder(tmp_path / "fair").plan().figures["right in both orders"] == 1


def test_either_record_is_as_likely_to_come_first(tmp_path):
    (file := tmp_path / "pairs.jsonl").write_text(lines(rows(800, "P-Noise")))
    golds = [pair.case.gold for pair in Data(file, [], None).pairs]
    assert golds.count("A") / 800 == pytest.approx(0.5, abs=0.04)


def test_parquet_is_downloaded_and_read_like_lines(data, tmp_path, monkeypatch):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows(8, "P-Noise")), tmp_path / "p")
    files = {f"{REASONING}/train-0.parquet": (tmp_path / "p").read_bytes(), "info.json": b"{}"}
    with Hub("LCM-Lab/MemoryRewardBench", files) as hub, ScriptedModel(knowing) as judge:
        hub.use(monkeypatch, tmp_path)
        run(None, tmp_path / "run", judge, "--limit", 3)
    expected = [pair.case.id for pair in Data(data, [REASONING], 3).pairs]
    assert RunFolder(tmp_path / "run").plan().cases == expected


def test_the_real_pair(shared, tmp_path):
    file = shared / "data/memory-reward-bench/long_form_one_item.jsonl"
    row = json.loads(file.read_text())

    def script(request):
        return Say(
            "[[A]]" if f"{row['chosen']}\n=== Record A ends" in request.user_text else "[[B]]"
        )

    with ScriptedModel(script) as model:
        run(file, tmp_path / "run", model, "--both-orders")
        judge = PairJudge.named("j", model.base_url)
        assert judge.judge(row["question"], row["rejected"], row["chosen"]) == "B"
    (result,) = RunFolder(tmp_path / "run").results()
    assert (result.score, result.groups["family"], result.groups["length"]) == (
        1,
        GENERATION,
        "64k",
    )
