"""The real Codex binary, in real sandboxes, against a scripted endpoint."""

import json
import sys
import threading
from pathlib import Path

import pytest

from runbook import Memory
from runbook.agents.codex import screening
from runbook.cli.demo import SAMPLE
from runbook.errors import RunbookError
from runbook.ingest import ingest
from runbook.recalled import instructs_our_agent
from runbook_sandbox import GUEST_HTTP_PORT
from tests.support.cli import runbook
from tests.support.sandboxes import backend, require  # noqa: F401
from tests.support.scripted_model import Call, Fail, Raw, Say, ScriptedModel

pytest.importorskip("codex_cli_bin")

QUESTION = "Which priorities can I choose from when I create a new ticket?"
KEY = "made-up-key-for-the-scripted-model"
SPAN = {"trajectory_id": "report-defect", "start_state_index": 1}
PIXEL = "data:image/png;base64,AAAA"
POST = f"""
import http.client, json
def post(body, method="POST", path="/v1/responses"):
    client = http.client.HTTPConnection("127.0.0.1", {GUEST_HTTP_PORT})
    client.request(method, path, json.dumps(body))
    return client.getresponse().status
"""


def shell(command):
    return Call("exec_command", {"cmd": command})


def python(code):
    return shell(f"python3 - <<'END'\n{POST}{code}\nEND")


def submit(note="The form has a priority list.", spans=(SPAN,)):
    return shell(f"submit <<'END'\n{json.dumps({'note': note, 'spans': spans})}\nEND")


def in_turn(*answers):
    return ScriptedModel(lambda request: answers[request.turn])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("codex") / "store", "default") as memory:
        ingest(memory.scope, [SAMPLE / "trajectories.jsonl"])
        return memory.store.folder


@pytest.fixture
def ask(store, monkeypatch):
    def ask(model, sandbox="bubblewrap", image=None, **settings):
        settings = {"base_url": model.base_url, "sandbox": require(sandbox, monkeypatch)} | settings
        fixed = {"model": "chosen", "api_key": KEY, "agent": "codex", "keep_warm": False}
        with Memory(store, **fixed, **settings) as memory:
            return memory.query(QUESTION, image)

    return ask


def trace_of(evidence):
    return json.loads(Path(evidence.trace).read_bytes())


def test_codex_looks_around_and_submits(ask, backend):  # noqa: F811
    look = [shell("show report-defect:1"), Call("view_image", {"path": "question.png"})]
    with in_turn(look, submit()) as model:
        picture = SAMPLE / "screenshots/report-defect/1.webp"
        evidence = ask(model, backend, picture, reasoning_effort="low")
    assert (evidence.mode, evidence.note) == ("agent", "The form has a priority list.")
    assert list(map(str, evidence.spans)) == ["report-defect:1"]

    first, second = model.requests  # and none after the submission
    trace = trace_of(evidence)
    assert first.system.strip() == trace["instructions"]
    assert instructs_our_agent(first.system)
    assert trace["first_message"] in first.user_text
    assert (first.images, second.images) == (1, 2)
    assert first.tool_names == ["exec_command", "write_stdin", "view_image"]
    assert first.headers["Authorization"] == f"Bearer {KEY}"
    assert {
        name: value for name, value in first.body.items() if name not in ("input", "tools")
    } == {
        "model": "chosen",
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": "low"},
        "parallel_tool_calls": True,
    }
    (thought,) = [item for item in second.body["input"] if item["type"] == "reasoning"]
    assert thought["id"].startswith("rs_")
    assert thought["encrypted_content"].startswith("sealed_")

    assert (trace["setup"]["agent"], trace["setup"]["sandbox"]) == ("codex", backend)
    (shown, viewed), (submitted,) = (turn["calls"] for turn in trace["turns"])
    assert "show report-defect:1" in shown["arguments"]
    assert "blocker" in shown["output"]
    assert (viewed["output"], submitted["output"]) == ("[an image]", "Accepted.")
    assert evidence.usage["input_tokens"] == sum(r.characters() // 4 for r in model.requests)
    assert {"codex_start", "model", "tools"} <= trace["timings"].keys()


def test_the_key_is_nowhere_inside(ask, backend, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    places = "/proc/[0-9]*/environ /proc/[0-9]*/cmdline /tmp /workspace /run/runbook"
    # The brackets keep the command from finding itself. The second search shows that it can find.
    search = "; ".join(
        f'echo "{name}: $(grep -rlas "{pattern}" {places} | wc -l) files"'
        for name, pattern in {"key": f"[m]{KEY[1:]}", "control": "[R]UNBOOK_SOCKET=/"}.items()
    )
    with in_turn(shell(f"{search}; env"), submit()) as model:
        ask(model, backend)
    (output,) = model.requests[1].results
    assert "key: 0 files" in output
    assert "control: " in output
    assert "control: 0 files" not in output
    assert KEY not in output


def test_a_request_from_the_shell_is_screened(ask, backend):  # noqa: F811
    function = {"type": "function", "name": "plain", "parameters": {"type": "object"}}
    custom = {"type": "custom", "name": "free"}
    hosted = [
        {"type": kind, "name": kind}
        for kind in ("web_search", "mcp", "file_search", "code_interpreter", "image_generation")
    ]
    text = {"type": "input_text", "text": "from the shell"}
    image = {"type": "input_image", "image_url": PIXEL}
    remote = [
        {"type": "input_image", "image_url": "https://files.invalid/a.png"},
        {"type": "input_image", "file_id": "file_1"},
        {"type": "input_file", "file_url": "https://files.invalid/a.pdf"},
    ]
    body = {
        "model": "other",
        "input": [
            {"role": "user", "id": "msg_1", "content": [text, *remote, image | {"file_id": "f"}]},
            {"type": "item_reference", "id": "msg_2"},
            {"type": "reasoning", "id": "rs_1", "summary": []},
            {"type": "additional_tools", "role": "developer", "tools": hosted},
        ],
        "tools": [
            *hosted,
            function,
            {"type": "namespace", "name": "mixed", "tools": [*hosted, custom]},
            {"type": "namespace", "name": "hosted", "tools": hosted},
        ],
        "tool_choice": {"type": "web_search"},
        "previous_response_id": "resp_1",
        "conversation": "conv_1",
        "prompt": {"id": "pmpt_1"},
        "store": True,
        "background": True,
        "service_tier": "priority",
    }
    others = "post({}, 'GET'), post({}, path='/v1/files'), post({}, path='/v1/responses/x')"
    steps = [python(f"print(post({body!r}), {others}, post([]))"), submit()]
    with ScriptedModel(lambda r: steps[r.turn] if r.system else Say("hello")) as model:
        evidence = ask(model, backend)
    _, screened, last = model.requests
    assert "200 404 404 404 400" in last.results[0]
    assert screened.body == {
        "model": "chosen",
        "input": [{"type": "message", "role": "user", "content": [text, image]}],
        "tools": [function, {"type": "namespace", "name": "mixed", "tools": [custom]}],
        "parallel_tool_calls": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    assert evidence.usage["model_calls"] == 3


def test_remote_references_are_dropped_from_results_and_schemas():
    image = {"type": "input_image", "image_url": "https://files.invalid/a.png"}
    result = {"type": "function_call_output", "call_id": "a"}
    local, remote = (
        {"type": "function", "name": "f", "parameters": {"$ref": target}}
        for target in ("#/$defs/a", "https://files.invalid/a.json")
    )
    nested = {"type": "namespace", "name": "a", "tools": [{"type": "namespace", "name": "b"}]}
    request = screening.Request([result | {"output": [image]}], tools=[local, remote, nested])
    assert screening.items(request, {}) == [result | {"output": "[not shown]"}]
    assert screening.tools(request) == [local]


def test_calls_from_the_shell_count_against_the_turns(ask):
    flood = python(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "list(ThreadPoolExecutor(12).map(post, [{'input': 'more'}] * 30))"
    )
    with (
        ScriptedModel(lambda request: flood if request.system else Say("hello")) as model,
        pytest.raises(RunbookError, match=r"within its limits \(4 calls\)"),
    ):
        ask(model, max_turns=4)
    assert len(model.requests) == 4


def test_the_tokens_are_capped(ask):
    with in_turn(shell("true")) as model, pytest.raises(RunbookError, match="within its limits"):
        ask(model, max_tokens=100)
    assert len(model.requests) == 1


def test_the_time_is_capped_in_a_command_and_in_a_call(ask):
    too_late = r"did not answer in time|its limits"
    with in_turn(shell("sleep 600")) as model, pytest.raises(RunbookError, match=too_late):
        ask(model, max_seconds=3)
    released = threading.Event()
    with ScriptedModel(lambda request: released.wait(60) and Say("late")) as model:
        with pytest.raises(RunbookError, match=too_late):
            ask(model, max_seconds=2)
        released.set()


def test_submitting_does_not_wait_for_codex(ask):
    lingering = shell(submit().arguments["cmd"] + "\nsleep 600")
    lingering.arguments["yield_time_ms"] = 30_000
    with in_turn(lingering) as model:
        evidence = ask(model)
    (turn,) = trace_of(evidence)["turns"]
    assert turn["calls"][0]["output"] == "Accepted."  # not Codex's report of a running command


def test_a_plain_reply_is_followed_by_a_demand_to_submit(ask):
    with in_turn(Say("It is blocker."), submit()) as model:
        assert ask(model).spans
    first, second = model.requests
    assert "tool_choice" not in first.body
    assert second.body["tool_choice"] == "required"
    assert "Run the `submit` helper now" in second.user_text


def test_a_faulty_submission_can_be_repaired_unless_it_is_the_last_turn(ask):
    faulty = submit(spans=[SPAN, SPAN | {"start_state_index": 99}])
    with in_turn(faulty, submit()) as model:
        assert not ask(model).warnings
    assert "Not accepted" in model.requests[1].results[0]
    with in_turn(faulty) as model:
        evidence = ask(model, max_turns=1)
    assert list(map(str, evidence.spans)) == ["report-defect:1"]
    assert "report-defect:99" in evidence.warnings[0]


def test_a_commands_output_is_bounded(ask):
    flood = Call("exec_command", {"cmd": "seq 100000", "max_output_tokens": 100_000})
    with in_turn(flood, submit()) as model:
        ask(model, command_output=2000)
    assert 1000 < len(model.requests[1].results[0]) < 3000


def test_a_model_that_takes_no_images_gets_the_text(ask):
    refusal = Fail(400, "This model does not support image input.")
    with ScriptedModel(lambda request: refusal if request.images else submit()) as model:
        evidence = ask(model, image=SAMPLE / "screenshots/report-defect/1.webp")
    assert evidence.spans
    assert evidence.warnings == ["The model takes no images, so it saw none."]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Fail(401, f"Wrong key {KEY}"), r"refused the key \(HTTP 401\)"),
        (Fail(404, "The model does not exist"), "has no model 'chosen'"),
        (Fail(404, "Not Found"), "does not serve OpenAI's Responses API, which Codex needs"),
        (Raw(b'{"choices": []}'), "does not serve OpenAI's Responses API, which Codex needs"),
    ],
)
def test_endpoint_errors_are_one_sentence(ask, answer, expected):
    with in_turn(answer) as model, pytest.raises(RunbookError, match=expected):
        ask(model)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Fail(429), "HTTP 429"),
        (Fail(500), "HTTP 500"),
        (Raw(b'{"id": "'), "did not answer with a JSON object"),
        (Raw(b'{"output": []}'), "reply was empty"),
        ([Say("", cut_off=True), Call("exec_command", '{"cmd": "sub')], "reply was cut off"),
    ],
)
def test_a_model_that_fails_midway_is_explained_and_the_trace_kept(ask, store, answer, expected):
    with (
        ScriptedModel(lambda request: answer if request.turn else shell("echo ran")) as model,
        pytest.raises(RunbookError, match=expected) as raised,
    ):
        ask(model, max_turns=3)
    with Memory(store, "default") as memory:
        trace = memory.traces.load(memory.traces.ids()[0])
    assert trace.error == str(raised.value)
    assert "ran" in trace.turns[0].calls[0].output


def test_the_command_line(store, monkeypatch):
    sandbox = require("bubblewrap", monkeypatch)
    with in_turn(submit()) as model:
        place = ["--store", store, "--base-url", model.base_url, "--sandbox", sandbox]
        done = runbook("query", QUESTION, "--agent", "codex", "--model", "any", *place)
    assert "The form has a priority list." in done.stdout


def test_a_package_that_cannot_run_is_explained(ask, monkeypatch, tmp_path):
    binary = tmp_path / "codex_cli_bin" / "bin" / "codex"
    binary.parent.mkdir(parents=True)
    (tmp_path / "codex_cli_bin" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "codex_cli_bin")
    with in_turn() as model:
        binary.write_bytes(b"\xcf\xfa\xed\xfe")  # Mach-O
        with pytest.raises(RunbookError, match="needs a Linux build of Codex"):
            ask(model)
        binary.write_bytes(b"\x7fELF")
        with pytest.raises(RunbookError, match=r"Codex stopped .*exit status 126.*denied"):
            ask(model)
        monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
        with pytest.raises(RunbookError, match=r"pip install '\.\[codex\]'"):
            ask(model)
