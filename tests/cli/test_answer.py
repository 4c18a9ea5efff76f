"""`runbook query` with a model, and `--answer`."""

from tests.support.agents import QUESTION, SCREENSHOT, model_flags, no_sandbox, store  # noqa: F401
from tests.support.cli import runbook, runbook_json
from tests.support.ports import dead_address
from tests.support.scripted_agent import submit
from tests.support.scripted_model import Fail, Say, ScriptedModel

# ruff: noqa: F811


def agent_and_reader(request):
    if request.tool_names:
        return submit("report-defect:1", note="There are five.")
    return Say("Five (report-defect:1).\x1b[2J")


def test_the_reader_sees_the_evidence_and_its_answer_is_printed_with_citations(store):
    with ScriptedModel(agent_and_reader) as model:
        flags = ["--store", store, "--image", SCREENSHOT, *model_flags(model)]
        done = runbook("query", QUESTION, "--mode", "quick", "--answer", *flags)
    assert done.stdout.endswith(
        "Answer: Five (report-defect:1).\\x1b[2J\nCitations: report-defect:1\n"
    )
    _, reader = model.requests
    assert reader.user_text.startswith("There are five.")
    assert reader.user_text.endswith(QUESTION)
    assert reader.images == 2


def test_a_reader_that_fails_does_not_lose_the_evidence(store):
    with ScriptedModel(lambda _: Fail(500)) as reader:
        flags = ["--store", store, "--reader-model", "r", "--reader-base-url", reader.base_url]
        printed = runbook_json("query", QUESTION, "--answer", *flags, status=1)
    assert (printed["mode"], "answer" in printed) == ("fast", False)
    assert printed["spans"]


def test_an_answer_needs_a_model(store):
    assert "--model" in runbook("query", QUESTION, "--answer", "--store", store, status=2).stderr


def test_an_unreachable_model_is_one_sentence(store):
    with dead_address() as address:
        flags = ["--mode", "quick", "--model", "m", "--base-url", f"http://{address}/v1"]
        done = runbook("query", QUESTION, "--store", store, *flags, status=1)
    (line,) = done.stderr.splitlines()
    assert "cannot be reached" in line
    assert not done.stdout


def test_a_fallback_is_marked_and_exits_with_1(store, no_sandbox):
    with ScriptedModel(agent_and_reader) as model:
        flags = ["--store", store, "--fallback", *model_flags(model)]
        printed = runbook_json("query", QUESTION, *flags, status=1)
    assert (printed["mode"], bool(printed["spans"])) == ("fast", True)
    assert "No sandbox is available" in printed["fallback"]


def test_an_answer_that_is_cut_off_is_not_printed_as_whole(store):
    with ScriptedModel(lambda _: Say("There are fi", cut_off=True)) as reader:
        flags = ["--store", store, "--mode", "fast", *model_flags(reader)]
        done = runbook("query", QUESTION, "--answer", *flags, status=1)
    assert "was cut off" in done.stderr
    assert "There are fi" not in done.stdout


def test_a_reader_that_takes_no_images_is_named(store):
    refusal = Fail(400, "m is not a multimodal model")
    with ScriptedModel(lambda request: refusal if request.images else Say("Five.")) as reader:
        flags = ["--store", store, "--mode", "fast", *model_flags(reader)]
        done = runbook("query", QUESTION, "--answer", *flags)
    assert "takes no images" in done.stderr
    assert "Answer: Five." in done.stdout
