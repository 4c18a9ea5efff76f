import threading
import traceback

import pytest

from runbook.llm import Endpoint, ModelError, ask, probe
from tests.support.ports import dead_address
from tests.support.scripted_model import Call, Fail, Raw, Say, ScriptedModel

KEY = "plain-words-as-a-canary"


def failure(base_url, seconds=None, **settings):
    endpoint = Endpoint(model="m", base_url=base_url, api_key=KEY, **settings)
    with pytest.raises(ModelError) as caught:
        ask(endpoint, "", "hi", seconds=seconds)
    message = str(caught.value)
    assert message.startswith(f"The model endpoint {base_url} ")
    assert message.isprintable()
    assert len(message) < 500
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caught.value.detail
    return message


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("answer", "expected", "attempts"),
    [
        (Fail(401, f"Incorrect key {KEY[:9]}***"), "refused the key (HTTP 401); give", 1),
        (Fail(404, "The model `m` does not exist."), "has no model 'm'", 1),
        (Fail(404, {"detail": "Not Found"}), "usually ends in /v1", 1),
        (Fail(400, f"Bad\n\x1b[2J{KEY}" + "!" * 999), "rejected the request (HTTP 400: Bad", 1),
        (Fail(429, "Slow down."), "rate limit or quota (HTTP 429: Slow down)", 3),
        (Fail(500, {"error": "out of memory"}), "failed (HTTP 500: out of memory)", 3),
        (Raw(b"<html>Welcome</html>"), "did not answer with a JSON object", 1),
        (Raw(b"\xff\xfe\x00"), "did not answer with a JSON object", 1),
        (Raw(b""), "did not answer with a JSON object", 1),
        (Raw(b'{"choices": [{"mess'), "did not answer with a JSON object", 1),
        (Raw(b'{"status": "cancelled", "choices": [{"finish_reason": "abort"}]}'), "gave up on", 1),
        (Raw(b"[]"), "did not answer with a JSON object", 1),
        (Raw(b'{"choices": []}'), "sent no reply", 1),
        (Raw(b'{"choices": [{"message": null}], "output": [3]}'), "sent no reply", 1),
        (Raw(b'{"error": {"message": "upstream died"}}'), "upstream died", 1),
    ],
)
def test_each_failure_is_one_sentence_without_the_key(api, answer, expected, attempts):
    with ScriptedModel(lambda request: answer) as model:
        assert expected in failure(model.base_url, api=api)
    assert len(model.requests) == attempts


def test_a_passing_failure_is_retried():
    answers = iter([Fail(503), Say("ok")])
    with ScriptedModel(lambda request: next(answers)) as model:
        assert ask(Endpoint(model="m", base_url=model.base_url), "", "hi").text == "ok"


def test_an_unreachable_server():
    with dead_address() as address:
        assert "cannot be reached" in failure(f"http://{address}/v1", retries=0)
        with pytest.raises(ModelError, match=r"//me:\[masked\]@.* cannot be reached"):
            probe(Endpoint(model="m", base_url=f"http://me:hunter2@{address}/v1"))


@pytest.mark.parametrize("limit", [{"seconds": 0.3}, {"timeout": 0.3, "retries": 0}])
def test_a_silent_server_is_given_up_on_and_not_asked_again(limit):
    release = threading.Event()
    with ScriptedModel(lambda request: release.wait(60) and Say("late")) as model:
        others = set(threading.enumerate())
        assert "did not answer in time" in failure(model.base_url, **limit)
        for thread in set(threading.enumerate()) - others:
            if thread.name == "model-call":
                thread.join()
        release.set()
    assert len(model.requests) <= 1


@pytest.mark.parametrize(
    ("status", "seconds", "expected"),
    [(429, 40, "rate limit or quota (HTTP 429"), (503, 0.3, "did not answer in time")],
)
def test_a_retry_is_not_awaited_past_the_limit(status, seconds, expected):
    with ScriptedModel(lambda request: Fail(status, headers={"retry-after": "50"})) as model:
        assert expected in failure(model.base_url, seconds=seconds)


def test_a_connection_that_breaks_midway():
    with ScriptedModel(lambda request: Raw(b'{"choices": [', missing=99)) as model:
        assert "without sending complete message" in failure(model.base_url, retries=1)
    assert len(model.requests) == 2


def test_the_client_reads_streams():
    with ScriptedModel(lambda request: [Say("hi"), Call("shell", {"n": 1})]) as model:
        client = Endpoint(model="m", base_url=model.base_url).client()
        *_, last = client.responses.create(model="m", input="go", stream=True)
        (chunk,) = client.chat.completions.create(model="m", messages=[], stream=True)
    assert (last.type, last.response.output_text) == ("response.completed", "hi")
    assert chunk.choices[0].delta.tool_calls[0].function.arguments == '{"n": 1}'
