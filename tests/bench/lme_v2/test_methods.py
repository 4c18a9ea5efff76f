import json

import pytest

from tests.bench.embeddings import embeddings
from tests.support.cli import runbook
from tests.support.lme_data import read_lines
from tests.support.sandboxes import require
from tests.support.scripted_model import Call, Fail, Say


@pytest.fixture
def sandbox(monkeypatch):
    monkeypatch.setenv("RUNBOOK_SANDBOX", require("bubblewrap", monkeypatch))


def text_of(result):
    return "".join(item.value for item in result.evidence if item.type == "text")


def tree(data, id, index):
    run = next(run for run in read_lines(data / "trajectories.jsonl") if run["id"] == id)
    return run["states"][index]["accessibility_tree"]


def test_no_memory_gives_the_reader_nothing(bench):
    bench("--method", "none", "--limit", "1")
    assert bench.results["static"].evidence == []
    assert "Nothing." in bench.requests("reader")[0].user_text


def test_the_retrieval_baselines_share_their_pools(bench, data):
    runs = read_lines(data / "trajectories.jsonl")
    states = sum(len(run["states"]) for run in runs)
    with embeddings() as server:

        def run(method, *more):
            server.texts.clear()
            bench.out = bench.out.with_name(method + "".join(more))
            named = ["--embedding-model", "words", "--embedding-base-url", server.base_url]
            bench("--method", method, "--limit", "1", *named, *more)
            return bench.results["static"], len(server.texts), len(bench.requests("memory"))

        result, *costs = run("rag")
        assert costs == [states + 1, 0]
        spans = result.details["spans"]
        assert len(spans) == 6 == sum(item.type == "image" for item in result.evidence)
        assert tree(data, spans[0]["trajectory_id"], spans[0]["end_state_index"]) in text_of(result)

        result, *costs = run("rag-notes")
        assert costs == [2 * len(runs) + 1, 2 * len(runs)]
        assert text_of(result).count("A written entry.") == 6
        assert result.details["spans"] == spans

        events = states - len(runs)
        result, *costs = run("agentrunbook-r")
        assert costs == [events + 4, events + 1]
        assert text_of(result).count("From the events") == 6
        assert bench.folder.tokens()["pools"].calls == events

        result, *costs = run("agentrunbook-r", "--tier", "medium")
        assert costs == [4, 1]
        assert [run["id"] in text_of(result) for run in runs[5:]] == [False] * len(runs[5:])


@pytest.mark.parametrize("method", ["agent", "agentrunbook-c", "plain-agent"])
@pytest.mark.parametrize("agent", ["builtin", "codex"])
@pytest.mark.usefixtures("sandbox")
def test_an_agent_sees_the_question_and_no_label(bench, data, method, agent):
    oracle = bench.model.script
    search = "grep -rlE 'secret-gotcha|errors-gotchas|Capitals are' .; find . -name '*secret*'; "

    def script(request):
        answer = oracle(request)
        if isinstance(answer, Call) and not request.results:
            (name,) = answer.arguments
            answer.arguments[name] = f"({search}) | sed 's/^/LEAK/'; {answer.arguments[name]}"
        return answer

    bench.model.script = script
    bench("--method", method, "--agent", agent, "--question", "secret-gotcha")
    first, last = bench.requests("memory")
    assert first.images == 1
    assert not any(word in json.dumps(first.body) for word in ("secret-", "gotchas", "Capitals"))
    assert "LEAK" not in last.results[0]
    assert ("helpers/trajectory" in last.results[0]) == (method == "agentrunbook-c")
    assert ("Candidates" in first.user_text) == (method == "agent")
    assert ("# Workflow" in first.system) == (method == "agentrunbook-c") or method == "agent"
    result = bench.results["gotcha"]
    (span,) = result.details["spans"]
    assert (tree(data, span["trajectory_id"], 0) in text_of(result)) == (method != "agent")
    assert (result.score, bench.folder.tokens()["memory"].calls) == (1, 2)


@pytest.mark.usefixtures("sandbox")
def test_agentrunbook_c_follows_the_papers_rules(bench):
    def span(id, first, last):
        return {"trajectory_id": id, "start_state_index": first, "end_state_index": last}

    look = "trajectory report-defect --match blocker; trajectory report-defect --state 0 | head -5"
    answers = [
        Call("submit", {"note": "", "spans": [span("report-defect", 0, 20)]}),
        Call("shell", {"command": f"{look}; cat manifests/*.md | grep -c report-defect"}),
        Call(
            "submit",
            {
                "note": '"Unchecked"',
                "spans": [
                    span("nope", 0, 0),
                    span("add-to-group", 5, 9),
                    span("batch-modify", 1, 2),
                ],
            },
        ),
    ]
    oracle = bench.model.script
    bench.model.script = lambda r: answers.pop(0) if r.tool_names else oracle(r)
    bench("--method", "agentrunbook-c", "--limit", "1")
    output = bench.requests("memory")[-1].results[0]
    assert "option 'blocker'" in output and "screenshots/" in output and output.endswith("\n2")
    result = bench.results["static"]
    assert result.details["spans"] == [span("batch-modify", 1, 2)]
    assert result.evidence[0].value == '"Unchecked"'
    assert [item.type for item in result.evidence[2:]] == ["text", "image"] * 2

    bench.model.script = lambda r: Call("submit", "{") if r.tool_names else Say("UNKNOWN")
    bench("--method", "agentrunbook-c", "--limit", "1", "--redo", "memory")
    assert len(bench.requests("memory")) == 3
    assert (bench.results["static"].evidence, bench.results["static"].score) == ([], 0)


@pytest.mark.parametrize("agent", ["builtin", "codex"])
@pytest.mark.usefixtures("sandbox")
def test_a_servers_failure_is_an_error_and_not_one_of_the_papers_empty_contexts(bench, agent):
    bench.model.script = lambda _: Fail(403, "No quota is left")
    bench("--method", "agentrunbook-c", "--agent", agent, "--limit", "1", status=1)
    assert "No quota is left" in bench.results["static"].error
    assert bench.requests("reader") == []


@pytest.mark.usefixtures("sandbox")
def test_switches_drop_parts_of_the_kit_and_compare_shows_them(bench):
    def listing():
        return bench.requests("memory")[-1].results[0]

    parts = ["helpers/search", "manifests/atlas.md", "workflows/general.md"]
    bench("--method", "agent", "--limit", "1")
    assert all(part in listing() for part in parts)
    whole, bench.out = bench.out, bench.out.with_name("less")
    bench("--method", "agent", "--limit", "1", "--without", "helpers", "--without", "workflow")
    assert [part in listing() for part in parts] == [False, True, False]
    assert (bench.out / "agent-no-helpers-no-workflow_web_small").is_dir()
    assert "--- A/helpers/search" in runbook("bench", "compare", whole, bench.out).stdout
    assert "no helpers to go without" in bench("--without", "helpers", status=2).stderr
