import json
import subprocess
import time

import psutil

from runbook.bench.folder import RunFolder
from tests.bench.cambench.samples import TOPICS, Entrant, results_of, write_data
from tests.support.cli import COMMAND, runbook


def arguments(data, out):
    return ["bench", "cambench", "--retrieval-only", "--data", str(data), "--out", str(out)]


def test_another_service_is_scored_by_what_it_quotes(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNBOOK_AML_KEY", "entrant-key")
    command, out = arguments(write_data(tmp_path / "data"), tmp_path / "run"), tmp_path / "run"
    with Entrant() as entrant:
        printed = runbook(*command, "--url", entrant.url, "--auth", "token").stdout
        sent = list(entrant.requests)
        runbook(*command, "--url", entrant.url)
        assert entrant.requests == sent
        refused = runbook(*command, "--url", entrant.url, "--name", "another", status=2)
        assert "add.service" in refused.stderr

    figures = RunFolder(out).plan().figures
    assert (figures["recall@1"], figures["recall@5"], figures["MRR"]) == (0.5, 1, 0.75)
    assert figures["MRR without same_pull_request"] == 0.5
    assert (figures["BM25 MRR"], figures["Add calls"], figures["Search calls"]) == (0.75, 3, 2)
    assert "not an official CAMBench score" in " ".join(printed.split())
    assert {headers["Authorization"] for _, headers, _ in sent} == {"Token entrant-key"}
    assert not any("entrant-key" in file.read_text() for file in out.rglob("*.json"))
    bodies = json.dumps([body for _, _, body in sent])
    assert "acme" not in bodies
    assert TOPICS["acme__wiki-1"] not in bodies
    assert [(m["role"], m["content"], m["timestamp"]) for m in sent[0][2]["messages"][1:]] == [
        ("assistant", "[thinking] Look first.", 1735689601000),
        ("assistant", '[tool_use Bash] {"command": "echo é"}', 1735689601000),
        ("user", "[tool_result] é", 1735689601000),
        ("assistant", "Done.", 1735689601000),
    ]


def test_a_result_that_no_one_log_holds_takes_a_place(tmp_path):
    with Entrant(opening=["Made up.", "[thinking] Look first."]) as entrant:
        runbook(*arguments(write_data(tmp_path / "data"), tmp_path / "run"), "--url", entrant.url)
    assert results_of(tmp_path / "run")["acme__shop-10"].details["rank"] == 3
    assert RunFolder(tmp_path / "run").plan().figures["results of no known log"] == 4


def test_our_service_masks_nothing_and_the_run_says_so(tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    topics = TOPICS | {"acme__shop-1": f"{TOPICS['acme__shop-1']} It was sent with {token}."}
    runbook(*arguments(write_data(tmp_path / "data", topics=topics), tmp_path / "run"))
    result = results_of(tmp_path / "run")["acme__shop-10"]
    assert result.score == 1
    assert any(token in item.value for item in result.evidence)
    assert RunFolder(tmp_path / "run").plan().settings["add"]["mask_secrets"] is False


def test_our_service_dies_with_a_killed_run(tmp_path):
    topics = TOPICS | {f"acme__shop-{number}": f"Filler {number}." for number in range(100, 400)}
    command = arguments(write_data(tmp_path / "data", topics=topics), tmp_path / "run")
    with subprocess.Popen([*COMMAND, *command]) as process:
        while len(list(tmp_path.glob("run/steps/add/*"))) < 3:
            assert process.poll() is None
            time.sleep(0.01)
        children = psutil.Process(process.pid).children()
        assert any("serve" in child.cmdline() for child in children)
        process.kill()
    _, alive = psutil.wait_procs(children, timeout=20)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_the_related_log_is_found_in_real_histories(shared, tmp_path):
    runbook(*arguments(shared / "data" / "coding", tmp_path / "run"))
    figures = RunFolder(tmp_path / "run").plan().figures
    assert figures["tasks"] == 55
    assert figures["results of no known log"] == 0
    # A floor under the figures in docs/cambench.md, which fall short of our aim of 72% and 91%.
    assert figures["recall@1"] >= 0.69 > figures["BM25 recall@1"] > 0.5
    assert figures["recall@5"] >= 0.87 > figures["BM25 recall@5"] > 0.7
