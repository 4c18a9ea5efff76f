import json
import subprocess
import threading

import pytest

from tests.support.cli import COMMAND, runbook, runbook_json
from tests.support.lme_data import read_lines, shared_data
from tests.support.scripted_model import Fail, Say


def test_a_run_writes_the_official_folders(bench, monkeypatch):
    monkeypatch.setenv("RUNBOOK_READER_API_KEY", "plain-reader-key")
    monkeypatch.setenv("RUNBOOK_API_KEY", "plain-memory-key")
    oracle = bench.model.script
    replies = {"priorities": r"\boxed{UNKNOWN}", "open tickets after": r"\boxed{C}"}

    def script(request):
        asked = request.user_text[-90:]
        return next((Say(text) for key, text in replies.items() if key in asked), oracle(request))

    bench.model.script = script
    done = bench()
    printed = done.stdout
    assert "0 errors, 0 tokens" in done.stderr  # the progress line
    assert "fast*\t60.0% (23.1-88.2, n=5)" in printed
    assert "not comparable with the leaderboard: the data is not the published set" in printed
    assert "the prompts are not the official ones; the reader is reader; the judge is" in printed

    web = bench.out / "fast_web_small"
    metrics = json.loads((web / "aggregated_metrics.json").read_text())
    assert metrics["overall"]["overall_full_set"] == pytest.approx(1 / 3)
    assert metrics["overall"]["overall_abstention_only"] == 1
    assert metrics["combined_abstention_by_category"]["static"] == {
        "count": 2,
        "pct_correct": 0.5,
        "pct_answered_wrong": 0,
        "pct_unknown": 0.5,
    }
    assert metrics["non_abstention_by_category"]["dynamic"]["pct_answered_wrong"] == 1
    assert metrics["non_abstention_by_category"]["gotchas"]["pct_correct"] is None
    assert (metrics["shared_haystack"], metrics["comparable_with_leaderboard"]) == (True, False)
    arguments = json.loads((web / "run_args.json").read_text())
    assert (arguments["model"], arguments["evaluator_model"]) == ("reader", "judge")
    assert arguments["settings"]["memory"]["mask_secrets"] is False
    assert len(arguments["kit_hash"]) == 16

    _, gotcha = read_lines(bench.out / "fast_enterprise_small/per_question.jsonl")
    sent = next(r for r in bench.requests("reader") if "named QA" in r.user_text[-60:])
    logged = gotcha["prompt_messages"][1]["content"]
    assert sent.user_text == "\n".join(part["text"] for part in logged if "text" in part)
    assert sent.images == sum(item["type"] == "image" for item in gotcha["memory_context"]) + 1 > 1
    sampling = {name: sent.body[name] for name in ("temperature", "top_p", "top_k", "max_tokens")}
    assert sampling == {"temperature": 0.6, "top_p": 0.95, "top_k": 20, "max_tokens": 20_000}
    assert sent.headers["Authorization"] == "Bearer plain-reader-key"
    assert [r.body["reasoning_effort"] for r in bench.requests("judge")] == ["medium"] * 2
    assert "plain-" not in bench.requests("judge")[0].headers["Authorization"]
    assert not any(b"plain-" in f.read_bytes() for f in bench.out.rglob("*") if f.is_file())


def test_failures_are_errors_and_evidence_is_read_and_judged_again_with_no_new_query(bench):
    oracle = bench.model.script

    def script(request):
        if request.body["model"] == "judge":
            return Say("I cannot decide.")
        is_reading = request.body["model"] == "reader" and "priorities" in request.user_text[-90:]
        return Fail(400, "The context is too long") if is_reading else oracle(request)

    bench.model.script = script
    failed = bench("--method", "quick", status=1)
    assert "100.0% (34.2-100.0, n=2)\t3" in failed.stdout
    assert "3 of 5 ended in an error" in failed.stdout
    assert "1 × The model endpoint" in failed.stderr
    assert len(read_lines(bench.out / "quick_web_small/per_question.jsonl")) == 1

    def calls():
        return [len(bench.requests(role)) for role in ("memory", "reader", "judge")]

    bench.model.script = oracle
    bench("--method", "quick")
    assert calls() == [0, 1, 2]
    refused = bench("--method", "quick", "--judge-model", "judge-2", status=2)
    assert "judge.model was 'judge' and is now 'judge-2'" in refused.stderr
    bench("--method", "quick", "--redo", "judge")
    assert calls() == [0, 0, 2]
    first, bench.out = bench.out, bench.out.with_name("again")
    bench("--method", "quick", "--reuse", first, "--reader-context-tokens", "30")
    assert calls() == [0, 5, 2]
    row = read_lines(bench.out / "quick_web_small/per_question.jsonl")[0]
    assert row["memory_context"] == [{"type": "text", "value": "The agent's note."}]
    assert row["memory_context_was_truncated"]
    assert {len(r.body["messages"][1]["content"]) for r in bench.requests("reader")} == {3, 4}
    assert set(bench.folder.tokens()) == {"memory", "reader", "judge"}


def test_a_killed_run_resumes_and_pays_only_for_the_call_under_way(bench):
    oracle, reached, killed = bench.model.script, threading.Event(), threading.Event()

    def script(request):
        if len(bench.requests("reader")) == 3 and not reached.is_set():
            reached.set()
            killed.wait(60)
        return oracle(request)

    bench.model.script = script
    options = ("--method", "quick", "--workers", "1")
    with subprocess.Popen([*COMMAND, *map(str, bench.arguments(*options))]) as process:
        assert reached.wait(60)
        process.kill()
    killed.set()
    assert len(bench.results) == 2
    bench(*options)
    assert [len(bench.requests(role)) for role in ("memory", "reader")] == [2, 3]
    assert [result.score for result in bench.results.values()] == [1] * 5


def test_a_failed_agent_is_an_error_even_with_fallback_set_and_its_tokens_count(bench, monkeypatch):
    monkeypatch.setenv("RUNBOOK_FALLBACK", "1")
    bench.model.script = lambda _: Say("No tools for me.")
    bench("--method", "quick", "--limit", "1", status=1)
    assert "submitted no evidence" in bench.results["static"].error
    assert bench.folder.tokens()["memory"].calls == len(bench.model.requests) == 2


def test_the_judge_is_needed_only_for_its_questions_and_the_cap_stops_a_run(bench, data):
    plain = ["bench", "lme-v2", "--data", data, "--store", data.parent / "store"]
    plain += ["--out", bench.out, "--reader-model", "reader"]
    plain += ["--reader-base-url", bench.model.base_url, "--workers", "1"]
    assert "--judge-model" in runbook(*plain, status=2).stderr
    chosen = ("--question", "secret-static,secret-steps")
    capped = runbook(*plain, *chosen, "--max-total-tokens", "1", status=1)
    assert "cap of 1 tokens" in capped.stderr
    assert "a subset, 2 of 5 questions" in capped.stdout
    assert list(bench.results) == ["static"]
    bench()
    assert len(bench.requests("reader")) == 4


def test_a_reader_that_takes_no_images_is_marked(bench):
    oracle = bench.model.script
    bench.model.script = lambda r: Fail(400, "no image input") if r.images else oracle(r)
    assert "the reader takes no images" in bench("--limit", "1").stdout


def test_evidence_only_needs_no_model_and_medium_keeps_to_each_haystack(bench, data):
    bench("--evidence-only")
    assert {id: result.score for id, result in bench.results.items()} == {"static": 1, "dynamic": 0}
    assert bench.model.requests == []
    bench.out = bench.out.with_name("medium")
    bench("--tier", "medium")
    haystacks = json.loads((data / "haystacks/lme_v2_medium.json").read_text())
    for result in bench.results.values():
        cited = {span["trajectory_id"] for span in result.details["spans"]}
        assert cited and cited <= set(haystacks[result.id])


def test_coverage_is_not_resumed_under_another_budget(bench):
    options = ("--evidence-only", "--method", "none")
    bench(*options)
    assert "coverage.budget was 8000" in bench(*options, "--budget", "9", status=2).stderr


def test_a_key_in_an_address_is_not_written(bench):
    url = bench.model.base_url.replace("//", "//me:plain-key-4417@")
    oracle = bench.model.script
    bench.model.script = lambda r: Fail(400, "No") if r.body["model"] == "judge" else oracle(r)
    addresses = ("--base-url", url, "--reader-base-url", url, "--judge-base-url", url)
    failed = bench("--method", "quick", "--limit", "3", *addresses, status=1)
    assert "rejected the request" in bench.results["flawed"].error
    written = [file.read_text() for file in bench.out.rglob("*") if file.is_file()]
    assert not any("plain-key" in text for text in [*written, failed.stdout, failed.stderr])


def test_coverage_on_the_shared_corpus_equals_the_reference_scorers(shared, tmp_path):
    data, store, out = shared_data(shared, tmp_path / "data"), tmp_path / "store", tmp_path / "run"
    options = ["--data", data, "--store", store, "--out", out, "--budget", "2000"]
    runbook("bench", "lme-v2", "--evidence-only", *options)
    results = [json.loads(file.read_text()) for file in (out / "results").iterdir()]
    rows = [
        {"id": r["id"], "items": r["evidence"], "spans": r["details"]["spans"]} for r in results
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scorer = [COMMAND[0], shared / "tools/score_evidence.py", "--budget", "2000"]
    printed = subprocess.check_output([*scorer, data / "questions.jsonl", tmp_path / "rows.jsonl"])
    covered = int(sum(result["score"] for result in results))
    assert 0 < covered < 144
    assert printed.split()[-2].decode() == f"{covered}/144"
    scope = json.loads((out / "run.json").read_text())["facts"]["scope"]
    assert len(runbook_json("list", "--store", store, "--scope", scope)) == 584
