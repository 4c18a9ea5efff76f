import threading
from functools import partial

import pytest

from runbook.bench import runner
from runbook.bench.models import address_of, role_endpoint, settings_of
from runbook.bench.records import Case, Plan
from runbook.bench.report.summary import Summary
from runbook.bench.runner import Controls, Job, Run
from runbook.errors import RunbookError, UsageError
from runbook.llm import Endpoint, Usage
from tests.support.scripted_model import Fail, Say, ScriptedModel


class Toy:
    """Two stages of 10 tokens each. Even cases are right."""

    def __init__(self):
        self.paid = []
        self.broken = set()

    def pay(self, stage, id, meter):
        self.paid.append((stage, id))
        meter.add(Usage(7, 3))
        if (stage, id) in self.broken:
            raise RunbookError("It broke.")
        return int(id)

    def solve(self, run, case):
        run.step("memory", case.id, int, partial(self.pay, "memory", case.id))
        number = run.step("reader", case.id, int, partial(self.pay, "reader", case.id))
        run.record(case.result(score=float(number % 2 == 0)))

    def run(self, out, count=4, budget=1, reader="a", **controls):
        self.paid.clear()
        plan = Plan("toy", "toy", {"memory": {"budget": budget}, "reader": {"model": reader}})
        with Run(out, plan, Controls(**{"workers": 1} | controls)) as run:
            cases = [Case(str(number)) for number in range(count)]
            run.execute([Job([case], partial(self.solve, run, case)) for case in cases])
        self.stopped = run.stopped
        return Summary(run.folder)


def test_an_error_is_no_wrong_answer_and_only_its_failed_stage_is_paid_again(tmp_path):
    toy = Toy()
    toy.broken = {("reader", "1")}
    first = toy.run(tmp_path)
    assert (first.scores, first.errors) == ({"0": 1, "2": 1, "3": 0}, {"It broke.": 1})
    assert first.caveats == ["1 of 4 ended in an error"]
    toy.broken = set()
    second = toy.run(tmp_path)
    assert toy.paid == [("reader", "1")]
    assert (len(second.scores), second.caveats) == (4, [])
    assert {stage: used.total for stage, used in second.tokens.items()} == {
        "memory": 40,
        "reader": 50,
    }


def test_other_settings_are_refused_and_nothing_is_lost(tmp_path):
    toy = Toy()
    toy.run(tmp_path)
    with pytest.raises(UsageError, match=r"reader\.model was 'a' and is now 'b'"):
        toy.run(tmp_path, reader="b")
    with pytest.raises(UsageError, match=r"memory\.budget"):
        toy.run(tmp_path, budget=2, redo="reader")
    with pytest.raises(UsageError, match="no stage 'jduge'"):
        toy.run(tmp_path, redo="jduge")
    assert len(toy.run(tmp_path).scores) == 4
    assert toy.paid == []


def test_a_selection_can_shrink_and_grow(tmp_path):
    toy = Toy()
    toy.run(tmp_path, count=3)
    assert len(toy.run(tmp_path, count=1).scores) == 1
    assert len(toy.run(tmp_path, count=4).scores) == 4
    assert toy.paid == [("memory", "3"), ("reader", "3")]


def test_redo_and_reuse_keep_the_earlier_stages(tmp_path):
    toy, readings = Toy(), [("reader", str(number)) for number in range(4)]
    toy.run(tmp_path / "a")
    assert toy.run(tmp_path / "a", reader="b", redo="reader").tokens["reader"].calls == 4
    assert toy.paid == readings
    toy.run(tmp_path / "b", reader="c", reuse=tmp_path / "a")
    assert toy.paid == readings
    with pytest.raises(UsageError, match=r"reuse \(memory\.budget"):
        toy.run(tmp_path / "c", budget=2, reuse=tmp_path / "a")


def test_the_cap_holds_across_sittings(tmp_path):
    toy = Toy()
    capped = toy.run(tmp_path, max_tokens=30)
    assert (len(toy.paid), capped.unfinished, capped.errors) == (3, 3, {})
    assert "cap of 30" in toy.stopped
    toy.run(tmp_path, max_tokens=30)
    assert toy.paid == []
    assert toy.run(tmp_path).unfinished == 0
    assert len(toy.paid) == 5


def test_a_row_of_errors_stops_the_run_but_does_not_block_the_next(tmp_path):
    toy, most = Toy(), runner.MOST_ERRORS_IN_A_ROW
    toy.broken = {("memory", str(number)) for number in range(most)}
    assert toy.run(tmp_path, count=most + 2).unfinished == 2
    assert len(toy.run(tmp_path, count=most + 2).scores) == 2


@pytest.mark.parametrize(("status", "attempts"), [(429, 3), (503, 3), (400, 1), (401, 1)])
def test_only_transient_failures_are_tried_again(tmp_path, monkeypatch, status, attempts):
    monkeypatch.setattr(runner, "LONGEST_WAIT", 0)
    answers = [Fail(status), Fail(status), Say("fine")]
    with (
        ScriptedModel(lambda _: answers.pop(0)) as model,
        Run(tmp_path, Plan("toy", "toy", {"reader": {}}), Controls()) as run,
    ):
        endpoint, case = Endpoint(model="m", base_url=model.base_url, retries=0), Case("../x")

        def work():
            run.step("reader", case.id, str, lambda meter: meter.ask(endpoint, "", "hi").text)
            run.record(case.result(score=1))

        run.execute([Job([case], work)])
    assert len(model.requests) == attempts
    (result,) = run.folder.results()
    assert (result.score == 1) if attempts == 3 else (f"HTTP {status}" in result.error)


def test_workers_run_at_once_and_a_job_keeps_the_results_from_before_its_failure(tmp_path):
    together = threading.Barrier(3, timeout=20)
    with Run(tmp_path, Plan("toy", "toy", {}), Controls(workers=3)) as run:

        def work(cases):
            together.wait()
            run.record(cases[0].result(score=1))
            raise KeyError("a bug")

        pairs = [[Case(f"{n}a"), Case(f"{n}b")] for n in range(3)]
        run.execute([Job(cases, partial(work, cases)) for cases in pairs])
    summary = Summary(run.folder)
    assert (list(summary.scores), summary.errors) == (["0a", "1a", "2a"], {"KeyError('a bug')": 3})


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    plan = Plan("toy", "toy", {})
    with Run(tmp_path / "a", plan, Controls()), pytest.raises(RunbookError, match="Another"):
        Run(tmp_path / "a", plan, Controls())
    with pytest.raises(UsageError, match="run of toy"):
        Run(tmp_path / "a", Plan("other", "toy", {}), Controls())
    with pytest.raises(UsageError, match="holds other files"):
        Run(tmp_path, plan, Controls())


def test_a_role_must_be_named_and_its_key_is_not_recorded(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "lying-about")
    with pytest.raises(UsageError, match="--judge-model"):
        role_endpoint("judge", None, None, "gpt-5.2")
    monkeypatch.setenv("RUNBOOK_JUDGE_API_KEY", "the-judges-key")
    judge = role_endpoint("judge", None, "http://me:pw@127.0.0.1:1/v1?key=abc", "gpt-5.2")
    assert (judge.model, judge.api_key.get_secret_value()) == ("gpt-5.2", "the-judges-key")
    assert address_of(judge) == "http://127.0.0.1:1/v1"
    assert not {"api_key", "base_url"} & settings_of(judge).keys()
