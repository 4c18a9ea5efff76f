"""Limits, and a model that fails."""

import threading
import time

import pytest

from runbook import RunbookError
from runbook.agents.cache import Cache
from tests.support.agents import QUESTION, eventually, running, trace_of
from tests.support.engines import stoppable_engine
from tests.support.sandboxes import require
from tests.support.scripted_agent import in_order, shell, submit
from tests.support.scripted_model import Call, Fail, Raw, Say

DONE = submit("report-defect:1")


def until_told(command):
    return lambda request: DONE if request.tool_names == ["submit"] else shell(command)


def test_the_last_turn_offers_only_submit(scripted, bubblewrap):
    memory, model = scripted(until_told("true"), max_turns=3)
    assert memory.query(QUESTION).spans
    assert [len(request.tool_names) for request in model.requests] == [3, 3, 1]


def test_a_model_that_never_submits_ends_in_an_error_and_a_trace(scripted, bubblewrap):
    memory, model = scripted(in_order(shell("true")), max_turns=3)
    with pytest.raises(RunbookError, match=r"no evidence within its limits \(3 calls\)") as raised:
        memory.query(QUESTION)
    assert len(model.requests) == 3
    assert trace_of(memory).error == str(raised.value)


def test_the_model_must_submit_when_the_tokens_run_low(scripted, bubblewrap):
    memory, model = scripted(until_told("true"), max_tokens=30_000, max_turns=50)
    assert memory.query(QUESTION).spans
    spent = [turn.input_tokens + turn.output_tokens for turn in trace_of(memory).turns]
    assert sum(spent[:-2]) <= 21_000 < sum(spent[:-1])
    assert model.requests[-1].tool_names == ["submit"]


def test_no_call_is_made_once_the_tokens_are_spent(scripted, bubblewrap):
    memory, model = scripted(in_order(shell("true")), max_tokens=100)
    with pytest.raises(RunbookError, match="max_tokens"):
        memory.query(QUESTION)
    assert len(model.requests) == 1


def test_a_slow_command_leaves_time_to_submit(scripted, bubblewrap):
    memory, model = scripted(until_told("sleep 600"), max_seconds=10, command_seconds=600)
    assert memory.query(QUESTION).spans
    assert model.requests[-1].results == ["[stopped: it ran past the time limit]"]


def test_a_slow_first_start_is_not_the_agents_time(scripted, bubblewrap, monkeypatch):
    file = Cache.file
    monkeypatch.setattr(Cache, "file", lambda *both: time.sleep(0.5) or file(*both))
    memory, model = scripted(in_order(shell("echo ran"), DONE), max_seconds=5)
    assert memory.query(QUESTION).spans
    assert model.requests[1].results == ["ran"]


def test_a_slow_model_is_given_up(scripted):
    released = threading.Event()
    memory, _ = scripted(lambda _: released.wait(60) and DONE, max_seconds=0.3)
    with pytest.raises(RunbookError, match="did not answer in time"):
        memory.query(QUESTION, mode="quick")
    released.set()


def test_a_flood_of_output_is_cut_and_a_failure_is_named(scripted, bubblewrap):
    commands = [shell("yes"), shell("echo no >&2; exit 3"), shell("true")]
    memory, model = scripted(in_order(commands, DONE), command_output=10)
    memory.query(QUESTION)
    assert model.requests[1].results == [
        "y\n" * 5 + "[stopped: the output is cut here; ask for less]",
        "no\n[exit status 3]",
        "[no output]",
    ]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_passing_429_or_500_is_retried(scripted, api):
    replies = iter([Fail(429), Fail(500), DONE])
    memory, _ = scripted(lambda _: next(replies), api=api)
    evidence = memory.query(QUESTION, mode="quick")
    assert (len(evidence.spans), evidence.usage["model_calls"]) == (1, 1)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Fail(429), "HTTP 429"),
        (Fail(500), "HTTP 500"),
        (Raw(b'{"id": "'), "did not answer with a JSON object"),
        (Raw(b""), "did not answer with a JSON object"),
        (Say(""), "reply was empty"),
        (Say("The priorities are", cut_off=True), "reply was cut off"),
        ([Say("", cut_off=True), Call("submit", '{"note": "The')], "reply was cut off"),
    ],
)
def test_a_lasting_failure_is_one_sentence_and_keeps_the_trace(
    scripted, bubblewrap, api, answer, expected
):
    memory, _ = scripted(in_order(shell("echo ran"), answer), api=api)
    with pytest.raises(RunbookError, match=expected) as raised:
        memory.query(QUESTION)
    trace = trace_of(memory)
    assert (trace.error, trace.turns[0].calls[0].output) == (str(raised.value), "ran")
    assert trace.error.endswith(".") and ". " not in trace.error and trace.error.isprintable()


def test_docker_stopping_midway_is_one_sentence_and_loses_nothing(scripted, store, monkeypatch):
    require("docker", monkeypatch)
    with stoppable_engine(monkeypatch) as stop:

        def script(request):
            if request.turn:
                stop()
            return shell("echo ran")

        memory, _ = scripted(script, sandbox="docker")
        before = memory.query(QUESTION, mode="fast").items
        with pytest.raises(RunbookError) as raised:
            memory.query(QUESTION)
    assert str(raised.value).startswith(
        "The sandbox stopped unexpectedly (the Docker engine stopped answering); try again"
    )
    trace = trace_of(memory)
    assert (trace.error, trace.turns[0].calls[0].output) == (str(raised.value), "ran")
    assert memory.query(QUESTION, mode="fast").items == before
    eventually(lambda: not running("docker", store))


def test_a_fallback_is_fast_evidence_and_says_so(scripted, bubblewrap):
    memory, _ = scripted(in_order(Fail(500)), fallback=True)
    evidence = memory.query(QUESTION)
    assert evidence.mode == "fast"
    assert "HTTP 500" in evidence.fallback
    assert trace_of(memory).error == evidence.fallback
    assert evidence.items == memory.query(QUESTION, mode="fast").items


def test_agent_mode_refuses_without_a_sandbox(scripted, no_sandbox):
    memory, model = scripted(in_order(DONE))
    with pytest.raises(RunbookError, match=r"No sandbox is available; install Docker.*bubblewrap"):
        memory.query(QUESTION)
    assert not model.requests
