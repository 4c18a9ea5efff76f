import json

from runbook.bench.folder import RunFolder, write_json
from runbook.bench.records import Item, Plan, Result
from tests.support.cli import runbook
from tests.support.scripted_model import Say, ScriptedModel


def saved(path, texts):
    folder, ids = RunFolder(path), [f"q{n}" for n in range(len(texts))]
    write_json(folder.plan_file, Plan("toy", path.name, {}, cases=ids))
    for id, text in zip(ids, texts, strict=True):
        result = Result(id, f"{id}?", "GOLD", score=0, evidence=[Item("text", text)])
        write_json(folder.result_file(id), result)
    return path


def prefers_good(request):
    """Else it goes by position."""
    is_b = "good\n=== Record B ends" in request.user_text
    return Say(f"<think>[[A]] or [[B]]?</think>{'[[B]] beats [[A]]' if is_b else '[[A]]'}")


def compare(a, b, judge, *more, status=0):
    named = ["--judge", "--judge-model", "j", "--judge-base-url", judge.base_url]
    return runbook("bench", "compare", a, b, *named, *more, status=status)


def test_a_run_wins_only_in_both_orders_and_verdicts_are_kept(tmp_path):
    a = saved(tmp_path / "a", ["good", "poor", "poor", "this", "same", "only in A"])
    b = saved(tmp_path / "b", ["poor", "good", "good", "that", "same"])
    with ScriptedModel(prefers_good) as judge:
        done = compare(a, b, judge)
        assert compare(a, b, judge).stdout == done.stdout
    (out,) = b.glob("judged-*")
    assert [result.score for result in RunFolder(out).results()] == [0, 1, 1, 0.5, 0.5]
    assert "A is better\t1\nB is better\t2\nthe orders disagree\t1" in done.stdout
    assert len(judge.requests) == 8
    assert "GOLD" not in json.dumps([request.body for request in judge.requests])


def test_no_verdict_is_an_error_and_not_a_tie(tmp_path):
    a, b = saved(tmp_path / "a", ["this"]), saved(tmp_path / "b", ["that"])
    with ScriptedModel(lambda _: Say("Both are fine.")) as judge:
        assert "had no verdict" in compare(a, b, judge, "--retries", 0, status=1).stderr
        empty = saved(tmp_path / "empty", [""])
        assert "no evidence to judge" in compare(a, empty, judge, status=2).stderr
