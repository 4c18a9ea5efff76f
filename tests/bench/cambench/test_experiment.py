"""The whole command, with scripted solvers. They test the plumbing, never accuracy."""

import json

import pytest

from runbook.bench.folder import RunFolder
from tests.bench.cambench.project import FIXED, KEPT
from tests.bench.cambench.samples import TOPICS, Entrant, results_of, write_data
from tests.support.cli import runbook
from tests.support.scripted_model import Call, Fail, Say, ScriptedModel

ID = "jpvanhal__inflection-2"
RELATED = "jpvanhal__inflection-1"
LESSON = "To pluralize a compound word, add a rule to PLURALS and one to SINGULARS."


@pytest.fixture
def bench(project, tmp_path):
    def bench(model, *options, tasks=None, status=0):
        tasks = tasks or [project.task()]
        labels = [{"instance_id": task["instance_id"], "related": [RELATED]} for task in tasks]
        data = write_data(tmp_path / "data", tasks, labels, TOPICS | {RELATED: LESSON})
        solver = ["--solver-model", "scripted", "--solver-base-url", model.base_url]
        command = ["bench", "cambench", "--data", data, "--out", tmp_path / "run", *solver]
        return runbook(*command, "--noise", 2, "--retries", 0, *options, status=status)

    return bench


def fix(project):
    return Call("shell", {"command": f"git apply - <<'END'\n{project.patch}END"})


def test_the_fix_resolves_the_task_and_doing_nothing_does_not(project, bench, tmp_path):
    def solver(request):
        """Applies the fix only once Search has given it the related log."""
        if "search" not in request.tool_names:
            return Say("I will do nothing.")
        if not request.turn:
            return [Call("search", {"query": "pluralize compound word"}), Call("shell", "{")]
        return [fix(project), Call("submit", {})] if LESSON in request.results[0] else Say("No.")

    offline = "test_inflection.py::test_that_needs_a_network"
    tasks = [
        project.task(PASS_TO_PASS=[*KEPT, offline]),
        project.task(instance_id="jpvanhal__inflection-3", FAIL_TO_PASS=[*FIXED, offline]),
        project.task(instance_id="jpvanhal__inflection-4", FAIL_TO_PASS=KEPT, patch=""),
    ]
    with ScriptedModel(solver) as model:
        printed = bench(model, tasks=tasks).stdout
        calls = len(model.requests)
        assert bench(model, tasks=tasks).stdout == printed
        assert len(model.requests) == calls == 6

    out = tmp_path / "run"
    results = {id.removeprefix(f"{ID} "): result for id, result in results_of(out).items()}
    assert {id: r.score for id, r in results.items()} == {"none": 0, "relevant": 1, "noisy": 1}
    assert [len(result.details["history"]) for result in results.values()] == [0, 1, 3]
    assert results["noisy"].details["excused"] == [offline]
    assert "passer" in results["noisy"].answer
    (unpatched,) = out.glob("logs/*-2-*/unpatched.log")
    assert f"FAILED {FIXED[0]}" in unpatched.read_text()
    assert json.loads((out / "left-out.json").read_text()) == {
        "jpvanhal__inflection-3": f"with the gold patch, {offline} does not pass",
        "jpvanhal__inflection-4": "FAIL_TO_PASS passes with no patch",
    }
    for request in model.requests:
        assert not any(word in json.dumps(request.body) for word in ("passer", "a hint", ID))
    figures = RunFolder(out).plan().figures
    assert (figures["Add calls"], figures["Search calls"]) == (4, 2)
    assert figures["noisy: input tokens a task"] > figures["none: input tokens a task"] > 0
    assert RunFolder(out).tokens()["solver"].calls == 6
    assert not list(out.glob("work/*"))
    runbook("bench", "report", out)
    for report in (" ".join(printed.split()), (out / "report.html").read_text()):
        assert "not an official CAMBench score" in report
        assert "2 of 3 tasks are left out" in report


def test_a_failed_search_is_an_error_and_a_full_context_is_not(project, bench, tmp_path):
    def solver(request):
        if not request.turn:
            return [fix(project), Call("search", {"query": "plural"})]
        return Fail(400, "This model's maximum context length is 10 tokens.")

    with ScriptedModel(solver) as model, Entrant() as entrant:
        options = ["--condition", "relevant", "--url", entrant.url, "--budget", 10]
        entrant.search_status = 500
        assert "status 500" in bench(model, *options, status=1).stderr
        assert results_of(tmp_path / "run")[f"{ID} relevant"].score is None

        entrant.search_status = 200
        entrant.users.clear()
        bench(model, *options)

    result = results_of(tmp_path / "run")[f"{ID} relevant"]
    assert (result.score, result.details["ending"]) == (1, "the model's context was full")
    assert result.evidence[0].value.startswith(f"[result 1]\n{LESSON[:29]}\n[The rest is cut")
