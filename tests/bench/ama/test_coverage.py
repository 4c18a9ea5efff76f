import json

import pytest

from runbook.bench.ama.coverage import cited
from runbook.bench.ama.data import Data
from runbook.bench.bm25 import Bm25
from runbook.bench.folder import RunFolder
from runbook.bench.shown import Shown
from runbook.trajectory import State, Trajectory
from tests.support.cli import runbook

LONG = " ".join(f"word{n}" for n in range(1000))
STATE = State(kind="tool_result", action="up", observation="A red door stands two cells north.")


@pytest.mark.parametrize(
    ("text", "steps", "spanned"),
    [
        ("At Step 3 and turn 7", {3, 7}, set()),
        ("steps 1, 4, and 9", {1, 4, 9}, set()),
        ("from step 2 to step 4; Steps 10–11", {2, 4, 10, 11}, {2, 3, 4, 10, 11}),
        ("these steps:\n1) in step3_notes.md, 2 steps left, step 500", set(), set()),
    ],
)
def test_cited_steps(text, steps, spanned):
    assert cited(text, 100) == (steps, spanned)


@pytest.mark.parametrize(
    ("evidence", "place"),
    [
        ("### e:3 · tool\nup\nA red door stands two cells north.", 0),
        ("### e:1\nA red door stands two cells north.\n### e:3\nup\n… 1 line as in e:1", 1),
        ("### e:1\nup\nA red door stands two cells north.\n### e:3\nup\n… 1 line", None),
        ("### e:30\nup\nA red door stands two cells north.", None),
        ("## run e\n3. up: A red door stands two cells north. (e:3)", None),
        ("### e:3\n## run f\ngoal: up A red door stands two cells north.", None),
    ],
)
def test_a_state_is_shown_only_if_it_is_quoted_as_itself(evidence, place):
    assert Shown(evidence).place("e:3", STATE) == place


def test_a_long_state_needs_a_good_part():
    state = State(kind="tool_result", observation=LONG)
    assert Shown(f"### e:0\n{LONG[3000:3600]}").place("e:0", state) == 0
    assert Shown(f"### e:0\n{LONG[:200]}").place("e:0", state) is None


def test_bm25_finds_a_step_by_its_number_and_keeps_to_the_budget():
    states = [State(kind="tool_result", observation=LONG)] + [STATE] * 9
    memory = Bm25()
    memory.insert(Trajectory(id="e", states=states))
    assert memory.recall("What was at step 7?", 15).text == f"### e:7\nup\n{STATE.observation}"
    assert 2000 < len(memory.recall("word999", 520).text) <= 2080
    assert memory.recall("?", 100).items == []


@pytest.mark.parametrize(("budget", "share"), [(8000, 1), (5, 0)])
def test_both_methods_are_scored_in_one_run(data, tmp_path, budget, share):
    arguments = ["--data", data, "--out", tmp_path / "run", "--budget", budget]
    runbook("bench", "ama-bench", "--evidence-only", *arguments)
    figures = RunFolder(tmp_path / "run").plan().figures
    assert figures["fast: all the steps shown"] == figures["BM25: all the steps shown"] == share
    assert figures["BM25: questions missed"] == 6 * (1 - share)


def test_the_labels_agree_with_ones_found_independently(real):
    episodes = {episode.episode_id: episode for episode in Data(real, [], None).episodes}
    agreed = []
    for label in map(json.loads, real.with_name("step_citations.jsonl").read_text().splitlines()):
        pair, count = episodes[label["episode_id"]].qa_pairs[label["qa_index"]], label["num_turns"]
        theirs = {n for n in label["answer_steps"] if n < count} - set(label["question_steps"])
        agreed.append(cited(pair.answer, count).steps - cited(pair.question, count).steps == theirs)
    assert sum(agreed) / len(agreed) > 0.98
