import json
import threading
from pathlib import Path

import pytest

from runbook_sandbox import GUEST_HTTP_PORT, HttpRequest, HttpResponse

ASK = """
import os, socket, sys
def ask(line):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(os.environ["RUNBOOK_SOCKET"])
        client.sendall(line + b"\\n")
        return client.makefile().readline()
"""
CONNECT = f"""
import http.client
client = http.client.HTTPConnection("127.0.0.1", {GUEST_HTTP_PORT})
"""


def python(sandbox, code):
    return sandbox.run("python3 -IS -", stdin=code, max_output=8 << 20).output


def ask(sandbox, line):
    return json.loads(python(sandbox, f"{ASK}print(ask({line!r}))"))


def test_a_helper_gets_the_handlers_answer(sandbox):
    sandbox.on_request = lambda request: {"text": request["word"] * 300_000}
    assert ask(sandbox, b'{"word": "\\ud800\\n"}') == {"text": "\ud800\n" * 300_000}


def test_failures_reach_the_helper_as_errors(sandbox):
    assert "nothing answers" in ask(sandbox, b"{}")["error"]
    sandbox.on_request = lambda request: 1 / 0
    assert ask(sandbox, b"{}") == {"error": "division by zero"}
    assert "JSON object" in ask(sandbox, b"[]")["error"]
    assert "Expecting value" in ask(sandbox, b"hello")["error"]


def test_many_requests_queue_and_each_gets_its_own_answer(sandbox):
    crowd = threading.Barrier(16)
    threads = set()

    def handle(request):
        threads.add(threading.current_thread())
        crowd.wait(10)
        return {**request, "at_once": sum(thread.is_alive() for thread in list(threads))}

    sandbox.on_request = handle
    code = f"""{ASK}
from concurrent.futures import ThreadPoolExecutor
print(*ThreadPoolExecutor(48).map(ask, [b'{{"n": %d}}' % n for n in range(48)]), sep="", end="")
"""
    answers = [json.loads(line) for line in python(sandbox, code).splitlines()]
    assert [answer["n"] for answer in answers] == list(range(48))
    assert 16 <= max(answer["at_once"] for answer in answers) < 48


@pytest.mark.parametrize("body", ["b'ab' * 10**6", "iter([b'ab' * 10**5] * 10)"])
def test_http_requests_reach_the_handler_whole_or_chunked(sandbox, body):
    seen = []
    sandbox.on_http = lambda r: seen.append(r) or HttpResponse(201, "text/x", [b"a", b"", b"b"])
    code = f"""{CONNECT}
client.request("POST", "/v1/responses?x=1", {body})
reply = client.getresponse()
print(reply.status, reply.getheader("content-type"), reply.read())
"""
    assert python(sandbox, code) == "201 text/x b'ab'\n"
    assert seen == [HttpRequest("POST", "/v1/responses?x=1", b"ab" * 10**6)]


def test_a_response_streams_and_is_closed_when_the_client_leaves(sandbox):
    closed = threading.Event()

    def endless():
        try:
            while not closed.wait(0.01):
                yield b"tick\n"
        finally:
            closed.set()

    sandbox.on_http = lambda request: HttpResponse(200, "text/event-stream", endless())
    code = f"{CONNECT}client.request('GET', '/'); print(client.getresponse().readline())"
    assert python(sandbox, code) == "b'tick\\n'\n"
    assert closed.wait(10)


def test_http_failures_are_visible_to_the_client(sandbox):
    get = (
        f"{CONNECT}client.request('GET', '/'); r = client.getresponse(); print(r.status, r.read())"
    )
    assert python(sandbox, get).startswith("404")
    sandbox.on_http = lambda request: 1 / 0
    assert python(sandbox, get).startswith('502 b\'{"error": {"message": "division by zero"')
    sandbox.on_http = lambda request: HttpResponse(200, "text/x", (b"x" * (1 // n) for n in (1, 0)))
    assert "IncompleteRead" in python(sandbox, get)
    huge = get.replace("'/'", "'/', headers={'Content-Length': 1 << 30}")
    assert python(sandbox, huge).startswith("400")


def test_codex_runs_a_command_under_the_default_limits(start):
    package = pytest.importorskip("codex_cli_bin")
    sandbox = start(mounts=[(Path(package.__file__).parent, "/opt/codex")])
    call = {"type": "function_call", "name": "exec_command", "call_id": "c"}
    call["arguments"] = json.dumps({"cmd": "echo $((6 * 7)) > /tmp/answer"})
    text = {"type": "message", "role": "assistant", "content": []}
    items = iter([call, text])

    def model(request):
        if request.method != "POST":
            return HttpResponse(404, "text/plain", [])
        events = [
            {"type": "response.output_item.done", "item": next(items)},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
        body = [f"data: {json.dumps(event)}\n\n".encode() for event in events]
        return HttpResponse(200, "text/event-stream", body)

    sandbox.on_http = model
    result = sandbox.run(
        "/opt/codex/bin/codex exec --skip-git-repo-check -s danger-full-access -m scripted "
        "-c analytics.enabled=false "  # or it waits 5 seconds for a network before it exits
        "-c model_provider=host -c model_providers.host.name=host "
        f"-c model_providers.host.base_url=http://127.0.0.1:{GUEST_HTTP_PORT}/v1 hello"
    )
    assert (result.exit_code, result.stopped) == (0, None), result.output
    assert sandbox.read("/tmp/answer", 10) == b"42\n"
