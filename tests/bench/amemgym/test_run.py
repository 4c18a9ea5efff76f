import json
import lzma
import random
import re
from collections import Counter
from statistics import fmean

import pytest

from runbook.bench.folder import RunFolder
from tests.support.cli import runbook
from tests.support.hub import Hub
from tests.support.scripted_model import Fail, Say, ScriptedModel

PLANS = {("flat", "cat"): 1, ("farm", "cat"): 2, ("farm", "dog"): 3, ("flat", "dog"): 4}


def run(data, out, reader, *more, status=0):
    named = ["--reader-model", "org/r", "--reader-base-url", reader.base_url]
    return runbook("bench", "amemgym", "--data", data, "--out", out, *named, *more, status=status)


def simulated(model):
    return ["--simulator-base-url", model.base_url]


def last(request):
    return request.body["messages"][-1]["content"]


def kind(request):
    if "response_format" in request.body:
        return "upper"
    if '"answer"' in last(request):
        return "question"
    return "probe" if "maps every one" in last(request) else "chat"


def attentive(request):
    """Goes by what it is shown: the farm and the dog come later than the flat and the cat."""
    if kind(request) == "chat":
        return Say("Noted.")
    shown = request.system + request.user_text
    form = r'"{}": "{}"' if kind(request) == "upper" else "My {} is a {} now"
    state = {
        name: new if form.format(name, new) in shown else old
        for name, old, new in [("home", "flat", "farm"), ("pet", "cat", "dog")]
    }
    told = state if kind(request) == "probe" else {"answer": PLANS[state["home"], state["pet"]]}
    return Say(f"```json\n{json.dumps(told)}\n```")


def official(out, name):
    return json.loads((out / "official" / name).read_text())


@pytest.mark.parametrize("method", ["fast", "bm25", "full-context"])
def test_on_policy(data, tmp_path, method):
    with ScriptedModel(attentive) as reader, ScriptedModel(lambda _: Say("Go on.")) as user:
        run(data, out := tmp_path / "run", reader, *simulated(user), "--method", method)
    counts = Counter(map(kind, reader.requests))
    assert counts == {"chat": 2 + 2 + 2, "question": 3, "probe": 3, "upper": 3}
    assert [(r.body["model"], r.body["temperature"]) for r in user.requests] == [
        ("gpt-4.1", 0.2)
    ] * 2
    opening = "[Current Time: 2021-01-01 10:00:00]\nMy home is a farm now."
    (chat,) = official(out, "ann/interactions/period_01.json")
    assert [message["content"] for message in chat] == [opening, "Noted.", "Go on.", "Noted."]
    assert official(out, "ann/overall_metrics.json") == {"accuracy": [[1], [1], [1]]}
    record = official(out, "ann/overall_results.json")[2][0]
    assert (record["answer"], record["response"], record["json_error"]) == (2, 3, False)
    assert official(out, "random_metrics.json") == {"accuracy": [[[0.25]] * 3]}
    assert official(out, "org_r/utilization_metrics.json") == {"accuracy": [[[1]] * 3]}
    assert RunFolder(out).plan().figures["memory score"] == 1
    final = [request for request in reader.requests if kind(request) == "question"][-1]
    everything = json.dumps(final.body["messages"])
    assert everything.count("What suits") == 1 and "2022-01-01" in everything


def test_questions_and_probes_are_both_shown_the_latest_statement_first(data, tmp_path):
    with ScriptedModel(attentive) as reader:
        run(data, tmp_path / "run", reader, "--openings-only")
    for asked in ("question", "probe"):
        shown = [request.system for request in reader.requests if kind(request) == asked][-1]
        assert re.findall(r"is a (\w+) now", shown) == ["dog", "farm", "cat", "flat"]


def test_the_diagnosis_and_memory_score_are_those_worked_out_by_hand(data, tmp_path):
    replies = {
        "question": iter(['{"answer": 0}', '{"answer": 2}', '{"answer": 1}']),
        "upper": iter(['{"answer": 1}', '{"answer": 2}', '{"answer": 4}']),
        "probe": iter(
            ['{"home": "flat", "pet": "cat"}', "unsure", '{"home": "flat", "pet": "dog"}']
        ),
    }
    with ScriptedModel(lambda request: Say(next(replies[kind(request)]))) as reader:
        done = run(data, out := tmp_path / "run", reader, "--openings-only")
    assert official(out, "ann/diagnosis_metrics.json") == {
        "write_failure": [[0], [1], [1]],
        "read_failure": [[0], [1], [0]],
        "memory_success": [[1], [0], [0]],
    }
    assert RunFolder(out).plan().figures == pytest.approx(
        {
            "random bound": 0.25,
            "upper bound": 2 / 3,
            "memory score": fmean([-0.25 / 0.75, 0.75 / 0.75, -0.25 / -0.25]),
            "replies with no option": 0,
            "write failures, of values": 2 / 6,
            "read failures, of values": 1 / 6,
            "memory success, of questions": 1 / 3,
            "utilization failures, of questions": 1 / 3,
        }
    )
    assert "hears only the openings" in done.stdout


def test_a_broken_conversation_resumes_and_can_be_replayed(data, tmp_path):
    def faulty(request):
        return Fail(400) if "dog now" in request.user_text else Say("Go on.")

    first, second = tmp_path / "first", tmp_path / "second"
    with ScriptedModel(attentive) as reader, ScriptedModel(faulty) as user:
        run(data, first, reader, *simulated(user), status=1)
        assert [result.score for result in RunFolder(first).results()] == [1, 1, None]
        assert not (first / "official/ann/overall_metrics.json").exists()
        user.script = lambda _: Say("Go on.")
        run(data, first, reader, *simulated(user))
        assert len(reader.requests) == 15
        reader.requests.clear()
        run(data, second, reader, "--replay", first, "--reuse", first, "--method", "full-context")
        assert Counter(map(kind, reader.requests)) == {"question": 3, "probe": 3}
        assert len(reader.requests[-1].body["messages"]) == 2 + 2 + 4 + 4 + 1
        file = first / "official/ann/interactions/period_01.json"
        file.write_text(file.read_text().replace("farm", "boat"))
        done = run(data, tmp_path / "third", reader, "--replay", first, status=1)
    assert "period_01.json do not open as the data's do" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda user: user.update(id="../ann"), "$.id"),
        (lambda user: user["qas"][0]["answer_choices"].pop(1), "no right option at 2021-02-01"),
        (lambda user: user["periods"][0]["sessions"][0].update(session_time="noon"), "'noon'"),
    ],
)
def test_bad_data_is_named(user, tmp_path, change, message):
    change(user)
    (data := tmp_path / "bad.json").write_text(json.dumps([user]))
    arguments = ["--evidence-only", "--data", data, "--out", tmp_path / "run"]
    assert message in runbook("bench", "amemgym", *arguments, status=1).stderr


def test_the_extra_configuration_is_downloaded_and_has_longer_talks(data, tmp_path, monkeypatch):
    with (
        Hub("AGI-Eval/AMemGym", {"v1.extra/data.json": data.read_bytes()}) as hub,
        ScriptedModel(attentive) as model,
    ):
        hub.use(monkeypatch, tmp_path)
        roles = ["--reader-base-url", model.base_url, *simulated(model)]
        runbook("bench", "amemgym", "--config", "v1.extra", "--out", tmp_path / "run", *roles)
    chats = [official(tmp_path / "run", f"ann/interactions/period_0{n}.json") for n in (0, 1)]
    assert [len(period[0]) for period in chats] == [4, 10]


def check_gold_reader(real, out, limit):
    """On-policy, with one worker, so that the script can tell the period by counting."""
    users = json.loads(lzma.decompress(real.read_bytes()))[:limit]
    turns = iter([(p["state"], q) for u in users for p in u["periods"] for q in u["qas"]])
    now = []

    def script(request):
        if kind(request) == "chat":
            return Say("Here is some advice.")
        if kind(request) == "question":
            now[:] = next(turns)
        state, question = now
        assert kind(request) == "probe" or last(request).startswith(question["query"])
        values = {name: state[name] for name in question["required_info"]}
        option = [c["state"] for c in question["answer_choices"]].index(list(values.values()))
        return Say(json.dumps(values if kind(request) == "probe" else {"answer": option + 1}))

    with ScriptedModel(script) as reader, ScriptedModel(lambda _: Say("Go on.")) as user:
        run(real, out, reader, *simulated(user), "--limit", limit, "--workers", 1, "--budget", 500)
    assert [result.score for result in RunFolder(out).results()] == [1] * 110 * limit
    figures = RunFolder(out).plan().figures
    assert figures["memory score"] == figures["memory success, of questions"] == 1
    assert len(user.requests) == sum(len(p["sessions"]) for u in users for p in u["periods"][1:])
    labelled = [r for r in reader.requests if kind(r) in ("chat", "question")]
    names = [name for each in users for name in each["state_schema"] if "_" in name]
    assert not any(name in r.system + r.user_text for r in labelled[::20] for name in names)


def test_a_reader_that_knows_the_gold_scores_one(real, tmp_path):
    check_gold_reader(real, tmp_path / "run", limit=1)


def test_a_random_reader_scores_chance_on_all_the_real_data(real, tmp_path):
    chance, drawn = random.Random(0), []

    def script(request):
        option = chance.randint(1, len(re.findall(r"(?m)^\d: ", last(request))))
        drawn.extend([option] * (kind(request) == "question"))
        return Say(json.dumps({"answer": option}))

    options = ["--openings-only", "--no-diagnosis", "--method", "full-context", "--workers", 1]
    with ScriptedModel(script) as reader:
        run(real, out := tmp_path / "run", reader, *options)
    users = json.loads(lzma.decompress(real.read_bytes()))
    asked = [(p["state"], q) for u in users for p in u["periods"] for q in u["qas"]]
    marks = [
        q["answer_choices"][option - 1]["state"] == [state[name] for name in q["required_info"]]
        for (state, q), option in zip(asked, drawn, strict=True)
    ]
    assert [result.score for result in RunFolder(out).results()] == marks
    assert fmean(marks) == pytest.approx(0.231, abs=0.02)
    assert RunFolder(out).plan().figures["random bound"] == pytest.approx(0.2308, abs=0.00005)
