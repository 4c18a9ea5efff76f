import io
import lzma

import pytest
from PIL import Image

from runbook import Memory, RunbookError
from runbook.ingest import ingest
from tests.support.agents import QUESTION, SCREENSHOT, trace_of
from tests.support.scripted_agent import in_order, picker, searcher, shell, submit
from tests.support.scripted_model import Call, Fail, Say

APIS = pytest.mark.parametrize("api", ["chat", "responses"])
DONE = submit("report-defect:1")


@APIS
def test_the_agent_submits_what_the_helpers_found(scripted, backend, api):
    memory, model = scripted(searcher, sandbox=backend, api=api)
    evidence = memory.query("Priority blocker trivial")

    assert (evidence.mode, evidence.warnings) == ("agent", [])
    assert "'blocker', 'critical'" in evidence.text
    assert evidence.items[0].value == evidence.note
    assert [request.api for request in model.requests] == [api] * 3  # none after the submission
    assert model.requests[0].tool_names == ["shell", "view_image", "submit"]
    trace = trace_of(memory)
    calls = [[call.tool for call in turn.calls] for turn in trace.turns]
    assert calls == [["shell"], ["shell", "shell"], ["submit"]]
    assert [call.output for turn in trace.turns[:2] for call in turn.calls] == (
        model.requests[-1].results
    )
    assert (trace.setup["sandbox"], trace.setup["model"]) == (backend, "scripted")
    assert trace.first_message == model.requests[0].user_text
    assert evidence.usage["input_tokens"] == sum(r.characters() // 4 for r in model.requests)


@pytest.fixture(scope="module")
def web(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    corpus = folder / "trajectories.jsonl"
    corpus.write_bytes(lzma.decompress((shared / "data/web/trajectories.jsonl.xz").read_bytes()))
    with Memory(folder / "store", "default") as memory:
        ingest(memory.scope, [corpus])
    corpus.unlink()
    return folder / "store"


def test_the_agent_works_on_the_web_corpus(scripted, backend, web):
    memory, model = scripted(searcher, web, sandbox=backend)
    evidence = memory.query("Where can I buy a Bushnell boresighter with case and arbors?")

    assert "Bushnell 743333 Boresighter" in evidence.text
    assert (evidence.warnings, evidence.usage["model_calls"]) == ([], 3)
    assert "584 runs" in model.requests[0].user_text
    assert model.requests[0].characters() // 4 < 12_000


def test_parallel_calls_run_at_the_same_time(scripted, bubblewrap):
    def meet(mine, other):
        return shell(
            f"touch /tmp/{mine}; until [ -e /tmp/{other} ]; do sleep .01; done; echo {mine}"
        )

    memory, model = scripted(in_order([meet("a", "b"), meet("b", "a")], DONE))
    memory.query(QUESTION)
    assert model.requests[1].results == ["a", "b"]


def test_a_turn_runs_eight_calls(scripted, bubblewrap):
    memory, model = scripted(in_order([shell(f"echo {n}") for n in range(9)], DONE))
    memory.query(QUESTION)
    assert model.requests[1].results == [*"01234567", "Not run: a turn has 8 calls."]


@APIS
def test_the_model_sees_the_questions_image_and_those_it_asks_for(scripted, bubblewrap, api):
    names = ["report-defect:2", "question.png", "log:1", "question.md", "absent.png"]
    script = in_order([Call("view_image", {"path": name}) for name in names], DONE)
    memory, model = scripted(script, api=api)
    memory.query(QUESTION, SCREENSHOT)

    assert [request.images for request in model.requests] == [1, 3]
    assert model.requests[1].results[2:] == [
        "log:1 has no screenshot.",
        "The data is not an image, or is damaged.",
        "absent.png is not a readable file in the sandbox.",
    ]


def test_the_questions_image_is_a_png_as_its_name_says(scripted, bubblewrap, tmp_path):
    Image.new("RGB", (40, 30), "red").save(tmp_path / "photo.jpg")
    memory, model = scripted(in_order(shell("od -An -v -tx1 question.png"), DONE))
    memory.query(QUESTION, tmp_path / "photo.jpg")
    saved = Image.open(io.BytesIO(bytes.fromhex(model.requests[1].results[0])))
    assert (saved.format, saved.size) == ("PNG", (40, 30))


def test_a_model_that_takes_no_images_goes_on_without(scripted):
    memory, _ = scripted(lambda r: Fail(400, "No image input.") if r.images else DONE)
    evidence = memory.query(QUESTION, SCREENSHOT, mode="quick")
    assert evidence.spans
    assert evidence.warnings == ["The model takes no images, so it saw none."]


def test_commands_beside_a_submission_are_not_run(scripted, bubblewrap):
    memory, model = scripted(in_order([shell("echo ran"), DONE]))
    memory.query(QUESTION)
    assert len(model.requests) == 1
    assert [call.output for call in trace_of(memory).turns[0].calls] == ["", "Accepted."]


def test_the_submit_helper_ends_the_run_too(scripted, bubblewrap):
    command = """submit <<< '{"note": "From the shell.", "spans": []}'"""
    memory, model = scripted(in_order(shell(command)))
    assert memory.query(QUESTION).note == "From the shell."
    assert len(model.requests) == 1


@APIS
def test_broken_calls_are_explained_to_the_model(scripted, bubblewrap, api):
    broken = [
        Call("shell", '{"command": "ls'),
        Call("shell", {"cmd": "ls"}),
        Call("shell", "[]"),
        Call("browse", {}),
        shell("echo a\0b"),
        shell("echo \ud800"),
        Call("view_image", {"path": "a\0b"}),
    ]
    memory, model = scripted(in_order(broken, DONE), api=api)
    assert memory.query(QUESTION).spans
    results = model.requests[1].results
    assert results[:3] == ['The arguments must be JSON: {"command": "..."}.'] * 3
    assert results[3].startswith("Not run. The tools are shell, view_image, submit")
    assert len(results) == len(broken)


@APIS
def test_a_plain_reply_is_followed_by_a_demand_to_submit(scripted, bubblewrap, api):
    memory, model = scripted(in_order(Say("It is major."), DONE), api=api)
    assert memory.query(QUESTION).spans
    assert model.requests[1].tool_names == ["submit"]
    assert "Call the `submit` tool" in model.requests[1].user_text


def test_a_model_that_cannot_call_tools_is_given_up_early(scripted, bubblewrap):
    memory, model = scripted(in_order(Say("It is major.")))
    with pytest.raises(RunbookError, match="check that it can call tools"):
        memory.query(QUESTION)
    assert len(model.requests) == 3


@APIS
def test_quick_mode_is_one_call_and_needs_no_sandbox(scripted, no_sandbox, api):
    memory, model = scripted(picker, api=api)
    evidence = memory.query(QUESTION, mode="quick")

    assert evidence.mode == "quick"
    assert "'blocker', 'critical'" in evidence.text
    (request,) = model.requests
    assert request.tool_names == ["submit"]
    assert "manifests/" not in request.system
    assert "sandbox" not in trace_of(memory).setup
