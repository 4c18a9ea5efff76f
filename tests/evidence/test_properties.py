import re
import tempfile

from hypothesis import given
from hypothesis import strategies as st

from runbook import Memory
from tests.support.pages import cited, message, page, run, tool

WORDS = st.sampled_from(
    ["order", "refund", "Save", "step 2", "how", "注文", "a-b", "NOT", "x" * 70]
)
PHRASES = st.lists(WORDS, min_size=1, max_size=12).map(" ".join)
TEXTS = st.lists(PHRASES, min_size=1, max_size=15).map("\n".join)
ROLES = st.sampled_from(["button", "heading", " textbox", " link", "StaticText", "form"])
NODES = st.lists(st.builds("{} '{}'".format, ROLES, PHRASES), max_size=15)
PAGES = st.builds(lambda title, lines: page(title, *lines, action="click('1')"), WORDS, NODES)
LOGS = st.builds(message, TEXTS) | st.builds(tool, st.just("read"), PHRASES, TEXTS)
RUNS = st.lists(st.lists(PAGES | LOGS, min_size=1, max_size=5), min_size=1, max_size=4)
HEADER = re.compile(r"###? (\S+:\d+) · ")
OUR_OWN = ("## run ", "after: ", "gone since ", "… ")


def filled(folder, scope, runs, prefix="run"):
    memory = Memory(folder, scope, traces=False)
    for number, states in enumerate(runs):
        memory.insert(run(f"{prefix}-{number}", *states))
    return memory


@given(RUNS, PHRASES, st.integers(1, 900), st.integers(1, 6))
def test_evidence_keeps_its_budget_and_quotes_what_it_cites(runs, question, budget, states):
    with tempfile.TemporaryDirectory() as folder, filled(folder, "own", runs) as memory:
        evidence = memory.query(question, budget=budget, max_states=states)
        assert len(evidence.text) <= 4 * budget
        assert len(cited(evidence)) <= states
        assert HEADER.findall(evidence.text) == cited(evidence)
        for item in evidence.items:
            parts = HEADER.split(item.value)[1:]
            for citation, body in zip(parts[::2], parts[1::2], strict=True):
                id, index = citation.split(":")
                state = memory.get(id).states[int(index)]
                stored = f"{state.action}\n{state.observation}"
                for line in body.splitlines()[1:]:
                    if not line.startswith(OUR_OWN):
                        names = re.findall("'([^']+)'", line) if state.kind == "page" else [line]
                        assert all(name in stored for name in names)


@given(RUNS, RUNS, PHRASES)
def test_what_is_outside_the_haystack_changes_nothing(own, others, question):
    with tempfile.TemporaryDirectory() as folder, filled(folder, "own", own) as memory:
        alone = memory.query(question)
        filled(folder, "other", others).close()
        assert memory.query(question).items == alone.items
        ids = [each["id"] for each in memory.trajectories()]
        filled(folder, "own", others, "more").close()
        assert memory.query(question, trajectory_ids=ids).items == alone.items


@given(RUNS, PHRASES)
def test_an_index_that_grew_and_shrank_equals_a_new_one(runs, question):
    with (
        tempfile.TemporaryDirectory() as folder,
        filled(folder, "whole", runs) as whole,
        filled(folder, "grown", [states[:1] for states in runs]) as grown,
    ):
        grown.insert(run("gone", *runs[0]))
        grown.query(question)
        for number, states in enumerate(runs):
            grown.append(f"run-{number}", states[1:])
        grown.forget("gone")
        assert grown.query(question).items == whole.query(question).items
