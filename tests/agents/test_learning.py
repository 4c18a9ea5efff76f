import json
import subprocess
import threading
from pathlib import Path

import pytest

from runbook import Memory
from runbook.agents.learning import Note, Notes, notes
from runbook.trajectory import State, Trajectory
from tests.support.cli import COMMAND, runbook, runbook_json
from tests.support.sandboxes import require
from tests.support.scripted_model import Call, Fail, ScriptedModel

QUESTION = "Where is the invoice export?"
TEXT = 'Invoice export is on the billing page, as "Download ledger".'
RUNS = {
    "billing": ["Billing page: invoice export is under Download ledger", "Billing settings"],
    "archive": ["Archive page: each old invoice export, by quetzal"],
    "uncited": ["Another invoice export, seen only by the agent: axolotl"],
}


def trajectory(id, texts):
    return Trajectory(id=id, goal="Look around", states=[State(observation=t) for t in texts])


def keep(text=TEXT, citations=("billing:0",)):
    return Call("keep_note", {"text": text, "citations": citations})


def is_learning(request):
    return request.tool_names == ["keep_note"]


def model_that(learns):
    def script(request):
        if is_learning(request):
            return learns() if callable(learns) else learns
        ids = [id for id in ("billing", "archive") if f"{id}:0" in request.user_text]
        spans = [{"trajectory_id": id, "start_state_index": 0} for id in ids]
        return Call("submit", {"note": "In billing, unlike axolotl.", "spans": spans})

    return ScriptedModel(script)


@pytest.fixture
def plain(tmp_path):
    with Memory(tmp_path / "store") as memory:
        for id, texts in RUNS.items():
            memory.insert(trajectory(id, texts))
        yield memory


def learner(plain, model, **settings):
    settings = {"learn": True, "model": "any", "base_url": model.base_url} | settings
    return Memory(plain.store.folder, **settings)


def learn(plain, learns, mode="quick", **settings):
    with model_that(learns) as model, learner(plain, model, **settings) as memory:
        return memory.query(QUESTION, mode=mode), model


def first_message(plain, question=QUESTION, ids=None, **settings):
    with model_that([]) as model, learner(plain, model, **settings) as memory:
        memory.query(question, mode="quick", trajectory_ids=ids)
    return model.requests[0].user_text


def kept(plain):
    return [note.text for note in Notes(plain.scope).all()]


def trace_of(evidence):
    return json.loads(Path(evidence.trace).read_bytes())


def files_with(plain, word):
    files = (path for path in plain.store.folder.rglob("*") if path.is_file())
    return [path for path in files if word.encode() in path.read_bytes()]


def test_learning_is_off_by_default_and_in_fast_mode(plain):
    assert len(learn(plain, keep(), learn=None)[1].requests) == 1
    assert not learn(plain, keep(), "fast")[1].requests
    assert not kept(plain)


@pytest.mark.parametrize("mode", ["quick", "agent"])
def test_a_note_is_kept_and_its_tokens_are_not_the_querys(plain, mode, monkeypatch):
    sandbox = require("bubblewrap", monkeypatch) if mode == "agent" else None
    evidence, model = learn(plain, keep(), mode, sandbox=sandbox)
    (note,) = Notes(plain.scope).all()
    assert (note.text, note.citations) == (TEXT, ["billing:0"])
    assert note.trajectories == ["archive", "billing"]
    asked, learned = model.requests
    trace = trace_of(evidence)
    assert evidence.usage["input_tokens"] == asked.characters() // 4
    assert (len(trace["turns"]), trace["seconds"]) == (1, evidence.seconds)
    assert trace["learning"]["turn"]["input_tokens"] == learned.characters() // 4


def test_the_model_sees_only_the_question_and_the_cited_states(plain):
    asked, learned = learn(plain, [])[1].requests
    assert "axolotl" in asked.user_text
    assert "axolotl" not in json.dumps(learned.body)
    assert all(text in learned.user_text for text in (QUESTION, "Download ledger", "quetzal"))


def test_the_caller_does_not_wait_but_close_does(plain):
    answered = threading.Event()
    with model_that(lambda: answered.wait(30) and keep()) as model, learner(plain, model) as memory:
        memory.query(QUESTION, mode="quick").spans.clear()
        assert not kept(plain)
        answered.set()
    assert kept(plain) == [TEXT]


def test_later_queries_get_relevant_notes_from_inside_their_haystack(plain):
    learn(plain, keep())
    assert f"- {TEXT} (billing:0)" in first_message(plain)
    assert TEXT in first_message(plain, ids=["billing", "archive"])
    assert TEXT not in first_message(plain, ids=["billing", "uncited"])
    assert TEXT not in first_message(plain, "What are the archive's settings?")
    assert TEXT not in first_message(plain, learn=False)
    with Memory(plain.store.folder, "other") as other:
        for id, texts in RUNS.items():
            other.insert(trajectory(id, texts))
    assert TEXT not in first_message(plain, scope="other")


def test_only_the_most_relevant_are_shown(plain):
    texts = ["The invoice export has a ledger.", *(f"Invoice export {n}." for n in range(20))]
    for text in texts:
        Notes(plain.scope).add(Note(text, ["billing:0"], ["billing"]))
    message = first_message(plain, "Where is the ledger of the invoice export?")
    shown = [line for line in message.splitlines() if line.endswith("(billing:0)")]
    assert len(shown) == notes.MAX_SHOWN
    assert texts[0] in shown[0]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (keep(citations=["uncited:0"]), "not a state of the evidence"),
        (keep(citations=["billing:0-1"]), "not a state of the evidence"),
        (keep(citations=["billing"]), "not a state of the evidence"),
        (keep(citations=["missing:0"]), "missing"),
        (keep(citations=[]), "citations"),
        (keep(citations=["archive:0"]), "a quote"),
        (keep("For invoices the answer is B."), "gives an answer"),
        (keep("Invoices: \\boxed{B}"), "gives an answer"),
        (keep("word " * 100), "characters"),
        (keep(" "), "must have words"),
        (Call("keep_note", "{"), "truncated"),
    ],
)
def test_a_faulty_note_is_left_out_and_the_others_stay(plain, call, reason):
    evidence, _ = learn(plain, [call, keep()])
    assert kept(plain) == [TEXT]
    assert reason in trace_of(evidence)["learning"]["turn"]["calls"][0]["output"]


def test_notes_are_masked(plain):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"
    learn(plain, keep(f"The billing page takes {token} as its token."), mask_secrets=False)
    assert len(kept(plain)) == 1
    assert not files_with(plain, token)


def test_notes_are_deduplicated_and_bounded(plain, monkeypatch):
    reworded = TEXT.replace("is on", "sits on")
    learn(plain, [keep(), keep(reworded)])
    assert kept(plain) == [reworded]
    monkeypatch.setattr(notes, "MAX_KEPT", 3)
    texts = [f"Look at {place}." for place in ("menus", "tabs", "footers", "dialogs")]
    learn(plain, list(map(keep, texts)))
    assert kept(plain) == texts[:3]


CHANGES = {
    "forget cited": lambda memory: memory.forget("billing"),
    "forget seen": lambda memory: memory.forget("archive"),
    "rewrite": lambda memory: memory.insert(trajectory("archive", ["Something else"])),
    "forget scope": lambda memory: memory.forget_scope(),
    "forget and insert": lambda memory: (
        memory.forget("archive"),
        memory.insert(trajectory("archive", RUNS["archive"])),
    ),
}


@pytest.mark.parametrize("when", ["after", "during"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_note_goes_with_what_its_writer_saw(plain, change, when):
    def learns():
        if when == "during":
            CHANGES[change](plain)
        return keep("The invoice export is by the wombat.")

    learn(plain, learns)
    if when == "after":
        assert kept(plain)
        CHANGES[change](plain)
    assert not kept(plain)
    if change != "rewrite":
        assert not files_with(plain, "wombat")
    assert (plain.scope.status() is None) == (change == "forget scope")


def test_a_note_outlives_other_changes(plain):
    learn(plain, lambda: plain.forget("uncited") or keep())
    plain.append("billing", [State(observation="More")])
    assert kept(plain) == [TEXT]
    assert not files_with(plain, "axolotl")  # the trace that held it was not written again


def test_a_failed_call_is_recorded_and_the_query_stands(plain, caplog):
    evidence, _ = learn(plain, Fail(400, "too long"))
    trace = trace_of(evidence)
    assert evidence.spans
    assert trace["error"] is None
    assert "too long" in trace["learning"]["error"]
    assert "too long" in caplog.text


def test_the_command_prints_first_then_learns_lists_and_clears(plain, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    store = ["--store", str(plain.store.folder)]
    printed = threading.Event()
    with model_that(lambda: keep() if printed.wait(20) else []) as model:
        options = ["--learn", "--json", "--mode", "quick", "--model", "any"]
        command = [*COMMAND, "query", QUESTION, *store, *options, "--base-url", model.base_url]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert json.loads(process.stdout.readline())["spans"]
            printed.set()
    assert process.returncode == 0
    assert [note["text"] for note in runbook_json("notes", *store)] == [TEXT]
    assert f"{TEXT}\tbilling:0" in runbook("notes", *store).stdout
    assert "Cleared 1 note in" in runbook("notes", *store, "--clear").stdout
    assert runbook_json("notes", *store) == []
