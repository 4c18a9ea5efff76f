import json
import lzma
import re
from collections import defaultdict
from statistics import fmean

import pytest

from tests.support.cli import runbook
from tests.support.hub import Hub
from tests.support.sandboxes import require
from tests.support.scripted_agent import submit
from tests.support.scripted_model import Fail, Say, ScriptedModel


def run(data, out, reader, judge, *more, status=0):
    roles = ["--reader-model", "r", "--reader-base-url", reader.base_url]
    roles += ["--judge-model", "j", "--judge-base-url", judge.base_url]
    return runbook("bench", "ama-bench", "--data", data, "--out", out, *roles, *more, status=status)


def tagged(name, request):
    return re.search(rf"<{name}>\n(.*)\n</{name}>", request.user_text, re.DOTALL)[1].strip()


def exact_judge(request):
    is_right = tagged("reference", request) == tagged("candidate", request)
    return Say("<think>yes or no</think>" + ("Yes." if is_right else "No."))


def finder(request):
    """Answers from the context alone."""
    answers = []
    for number, room in re.findall(r"Question (\d+): .* in the (\w+)\?", request.user_text):
        key = re.search(rf"The {room} holds key (K\d+)", request.user_text)[1]
        answers.append(f"Answer[{number}]: Key {key}, at step {key[-1]}.")
    return Say("\n".join(answers))


def read(out, pattern):
    (file,) = out.glob(pattern)
    lines = [json.loads(line) for line in file.read_bytes().splitlines()]
    return lines[0] if file.suffix == ".json" else lines


@pytest.mark.parametrize(("method", "calls"), [("fast", 6), ("bm25", 6), ("longcontext", 2)])
def test_each_method_gives_the_reader_what_it_needs(data, tmp_path, method, calls):
    with ScriptedModel(finder) as reader, ScriptedModel(exact_judge) as judge:
        run(data, out := tmp_path / "run", reader, judge, "--method", method)
    assert len(reader.requests) == calls
    assert not any("at step" in request.user_text for request in reader.requests)
    assert {request.body["temperature"] for request in reader.requests + judge.requests} == {0}
    assert read(out, "results_*.json")["overall"]["accuracy"] == 1
    assert read(out, "submission.jsonl")[1] == {
        "episode_id": "2",
        "question_uuid_list": ["uuid-2-0", "uuid-2-1"],
        "answer_list": ["Key K20, at step 0.", "Key K21, at step 1."],
        "llm_as_judge_score_list": [True, True],
    }
    memory = read(out, "run.json")["settings"]["memory"]
    assert method != "fast" or (memory["mask_secrets"], memory["learn"]) == (False, False)


@pytest.mark.parametrize("mode", ["quick", "agent"])
def test_the_reader_gets_what_the_agent_cited(data, tmp_path, mode, monkeypatch):
    if mode == "agent":
        monkeypatch.setenv("RUNBOOK_SANDBOX", require("bubblewrap", monkeypatch))
    with (
        ScriptedModel(lambda _: submit("step:5")) as agent,
        ScriptedModel(lambda _: Say("Answer[1]: unknown")) as reader,
        ScriptedModel(exact_judge) as judge,
    ):
        ours = ["--method", mode, "--model", "m", "--base-url", agent.base_url]
        run(data, out := tmp_path / "run", reader, judge, *ours, "--domain", "web")
    assert [re.findall(r"K\d+", request.user_text) for request in reader.requests] == [["K25"]] * 2
    assert read(out, "tokens.json")["memory"]["calls"] == 2


def test_the_metrics_are_those_worked_out_by_hand(data, tmp_path):
    def reader_script(request):
        is_wrong = re.search(
            r"episode 1, .* (attic|garden)\?|episode 2, .* attic\?", request.user_text
        )
        return Say("Answer[1]: The key is lost") if is_wrong else finder(request)

    def judge_script(request):
        return Say("Hard to say") if "K21" in request.user_text else exact_judge(request)

    with ScriptedModel(reader_script) as reader, ScriptedModel(judge_script) as judge:
        done = run(data, out := tmp_path / "run", reader, judge)
    f1 = 2 * 1 / (3 + 5)  # "key is lost" against "key k21 at step 1"
    results = read(out, "results_*.json")
    assert results["overall"] == pytest.approx(
        {"total_questions": 6, "accuracy": 3 / 6, "avg_score": (3 + f1) / 6}
    )
    assert results["by_qa_type"]["A"] == {"count": 4, "accuracy": 0.5, "avg_score": 0.5}
    assert list(read(out, "run.json")["figures"].values()) == pytest.approx(
        [fmean([1 / 3, 1, 1, 0]), (3 + f1) / 6, (3 + 3 * f1) / 6, 1]
    )
    assert "2 of the 208 episodes" in done.stdout
    assert "its judge is not Qwen/Qwen3-32B" in done.stdout


def test_a_failed_judge_is_an_error_and_resuming_pays_only_for_it(data, tmp_path):
    def faulty(request):
        return Fail(400) if "K12" in request.user_text else exact_judge(request)

    out = tmp_path / "run"
    with ScriptedModel(finder) as reader, ScriptedModel(faulty) as judge:
        run(data, out, reader, judge, status=1)
        assert not (out / "submission.jsonl").exists()
        assert read(out, "results_*.json")["overall"]["total_questions"] == 5
        assert [row["episode_id"] for row in read(out, "answers_*")] == [2]
        judge.script = exact_judge
        run(data, out, reader, judge)
    assert (len(reader.requests), len(judge.requests)) == (6, 7)
    assert len(read(out, "submission.jsonl")) == 2


def test_a_reader_that_runs_out_of_tokens_is_wrong_and_a_silent_one_is_an_error(data, tmp_path):
    out, silence = tmp_path / "run", Say("")

    def script(request):
        return silence if "in the garden?" in request.user_text else finder(request)

    with ScriptedModel(script) as reader, ScriptedModel(exact_judge) as judge:
        assert "reply was empty" in run(data, out, reader, judge, "--retries", 0, status=1).stderr
        silence.cut_off = True
        run(data, out, reader, judge)
    assert read(out, "submission.jsonl")[0]["llm_as_judge_score_list"] == [True, True, False, True]


def test_ids_reach_the_official_scorer_as_the_data_writes_them(episodes, tmp_path):
    episodes[1]["episode_id"] = "2"
    (data := tmp_path / "data.json").write_text(json.dumps(episodes))
    with ScriptedModel(finder) as reader, ScriptedModel(exact_judge) as judge:
        run(data, out := tmp_path / "run", reader, judge, "--method", "longcontext")
    assert [row["episode_id"] for row in read(out, "answers_*")] == [1, "2"]


def test_questions_with_no_answers_are_left_to_a_judge_of_the_evidence(episodes, tmp_path):
    for pair in (pair for episode in episodes for pair in episode["qa_pairs"]):
        del pair["answer"]
    (data := tmp_path / "data.json").write_text(json.dumps(episodes))
    runs = {tmp_path / "narrow": ["--method", "bm25", "--budget", 15], tmp_path / "wide": []}
    for out, more in runs.items():
        runbook("bench", "ama-bench", "--evidence-only", "--data", data, "--out", out, *more)

    def prefers_more_keys(request):
        a, b = (part.count("holds key") for part in request.user_text.split("Record B starts"))
        return Say("[[A]]" if a > b else "[[B]]")

    with ScriptedModel(prefers_more_keys) as judge:
        named = ["--judge", "--judge-model", "j", "--judge-base-url", judge.base_url]
        assert "B is better\t6" in runbook("bench", "compare", *runs, *named).stdout
        assert (
            "'uuid-1-0' has no answer" in run(data, tmp_path / "x", judge, judge, status=2).stderr
        )


def test_a_long_run_keeps_its_start_and_end_within_the_window(episodes, tmp_path):
    episodes[0]["trajectory"][2]["observation"] = "filler " * 160_000
    (data := tmp_path / "long.json").write_text(json.dumps(episodes[:1]))
    limits = ["--method", "longcontext", "--window", 3000, "--reader-max-tokens", 1000]
    with ScriptedModel(lambda _: Say("?")) as reader, ScriptedModel(exact_judge) as judge:
        run(data, tmp_path / "run", reader, judge, *limits)
    text = reader.requests[0].user_text
    head, tail = (part.count("filler") for part in text.split("[The middle"))
    assert "K10" in text and "K15" in text
    assert 1650 < len(text) / 4 < 1750
    assert head / (head + tail) == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: e["trajectory"].pop(1), "steps are not numbered"),
        (lambda e: e.pop("qa_pairs"), "missing required field `qa_pairs`"),
        (lambda e: e.update(episode_id="1"), "the same id"),
    ],
)
def test_bad_data_is_named(episodes, tmp_path, change, message):
    change(episodes[1])
    (data := tmp_path / "bad.json").write_text(json.dumps(episodes))
    arguments = ["--evidence-only", "--data", data, "--out", tmp_path / "run"]
    assert message in runbook("bench", "ama-bench", *arguments, status=1).stderr


def test_a_download_that_is_not_the_published_file_is_refused(data, tmp_path, monkeypatch):
    with Hub("AMA-bench/AMA-bench", {"test/open_end_qa_set.jsonl": data.read_bytes()}) as hub:
        hub.use(monkeypatch, tmp_path)
        done = runbook("bench", "ama-bench", "--evidence-only", "--out", tmp_path / "run", status=1)
    assert "SHA-256 differs" in done.stderr


def check_on_real_data(real, out, method, knows, limit=89):
    """The reader gives the gold for the questions that it `knows`, by their place in an episode."""
    episodes = [json.loads(line) for line in lzma.decompress(real.read_bytes()).splitlines()][
        :limit
    ]
    gold, cells = {}, defaultdict(list)
    for episode in episodes:
        for place, pair in enumerate(episode["qa_pairs"]):
            gold[pair["question"].strip()] = pair["answer"] if knows(place) else "?"
            cells[episode["domain"], pair["type"]].append(knows(place))

    def script(request):
        asked = re.split(r"\nQuestion \d+: ", request.user_text.rpartition("\n\nReply in this")[0])
        answers = [gold[each.strip()] for each in asked if each.strip() in gold]
        return Say("\n".join(f"Answer[{n}]: {answer}" for n, answer in enumerate(answers, 1)))

    with ScriptedModel(script) as reader, ScriptedModel(exact_judge) as judge:
        run(real, out, reader, judge, "--method", method, "--limit", limit)
    marks = [mark for cell in cells.values() for mark in cell]
    overall = read(out, "results_*.json")["overall"]
    assert (overall["total_questions"], overall["accuracy"]) == (12 * limit, fmean(marks))
    average = next(iter(read(out, "run.json")["figures"].values()))
    assert average == pytest.approx(fmean(map(fmean, cells.values())))
    assert len(read(out, "submission.jsonl")) == limit


def test_a_reader_that_knows_the_gold_scores_one_on_all_the_real_data(real, tmp_path):
    check_on_real_data(real, tmp_path / "run", "longcontext", lambda _: True)


def test_a_reader_that_knows_a_third_scores_a_third(real, tmp_path):
    check_on_real_data(real, tmp_path / "run", "fast", lambda place: place % 3 == 0, limit=6)
