import msgspec
import pytest

from runbook.bench.amemgym import scoring
from runbook.bench.amemgym.coverage import Exposure, judge
from runbook.bench.amemgym.data import Message, User
from runbook.bench.amemgym.history import trajectory
from runbook.bench.folder import RunFolder
from tests.support.cli import runbook

HOMES = ["flat", "farm", "flat"]


@pytest.mark.parametrize(
    ("reply", "option"),
    [
        ('{"answer": 2}', 2),
        ('So:\n```json\n{"answer": 3}\n``` or ```json{"answer": 1}```', 3),
        ('{"answer": 0}', 4),
        ('{"answer": -1}', 3),
        *((reply, None) for reply in ['{"answer": "2"}', '{"answer": 5}', "2", "[2]", "", "{}"]),
    ],
)
def test_the_option_is_parsed_or_else_drawn(user, reply, option):
    question = msgspec.convert(user, User).qas[0]
    outcomes = {scoring.chosen(reply, question, str(seed)) for seed in range(40)}
    assert outcomes == ({(option, False)} if option else {(n, True) for n in (1, 2, 3, 4)})


def test_a_period_whose_bounds_are_equal_has_no_memory_score():
    row = {"accuracy": 1, "random": 0.5, "overall": {"json_error": False}}
    grid = [[row | {"upper": 1}, row | {"upper": 0}], [row | {"upper": 1}] * 2]
    figures = scoring.figures(grid[0] + grid[1], [grid])
    assert figures["memory score"] == figures["periods left out, where the bounds are equal"] == 1


@pytest.mark.parametrize(
    ("order", "verdict"),
    [([2, 1], "ahead"), ([0, 2], "ahead"), ([1, 2], "behind"), ([0, 1], "missed"), ([], "missed")],
)
def test_only_another_value_is_stale(order, verdict):
    texts = [f"I moved to a {home}, move {n}." for n, home in enumerate(HOMES)]
    told = [Exposure(trajectory(n, [Message("user", texts[n])]), HOMES[n]) for n in range(3)]
    evidence = "\n".join(f"### chat-{n}:0 · user\n{texts[n]}" for n in order)
    assert judge(evidence, {"home": told}) == {"home": verdict}


def test_evidence_is_scored_beside_bm25_and_holds_nothing_from_the_future(data, tmp_path):
    runbook("bench", "amemgym", "--evidence-only", "--data", data, "--out", tmp_path / "run")
    folder = RunFolder(tmp_path / "run")
    figures, results = folder.plan().figures, list(folder.results())
    assert figures["fast: latest shown"] == figures["BM25: latest shown"] == 1
    assert figures["BM25: latest shown, ahead of stale"] == 3 / 6  # it breaks ties by age
    assert ["farm" in str(result.evidence) for result in results] == [False, True, True]
    assert results[2].details["latest"] == {"home": "chat-2", "pet": "chat-3"}
    assert folder.plan().settings["memory"]["budget"] == 500
