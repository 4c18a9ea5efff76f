"""Against a made-up checkout that has the official one's interfaces and none of its text."""

import json

import pytest

from tests.support.cli import runbook

MEMORY = """
TYPES = {}
class Memory:
    def __init__(self, memory_params):
        self.memory_params = memory_params
def register_memory(kind):
    TYPES[kind.memory_type] = kind
    return kind
"""
HARNESS = r"""
import json, pathlib, sys
from memory_modules.memory import TYPES
DOMAIN_SYSTEM_PROMPTS = {"web": "Their {{ web }} \boxed{} prompt.", "enterprise": "Theirs."}
def build_messages(system_prompt, question_text, image_path, memory_context):
    texts = ["Memory:\n" + "none" * (not memory_context), *(i["value"] for i in memory_context)]
    parts = [{"text": text} for text in [*texts, f"\n\nAsk:\n{question_text}"]]
    return [{"content": system_prompt}, {"content": parts}], None
def main():
    given = dict(argument[2:].split("=") for argument in sys.argv[1:])
    read = lambda name: json.loads(pathlib.Path(given[name]).read_text())
    config, haystacks = read("memory-config-path"), read("haystack-path")
    runs = {run["id"]: run for run in map(json.loads, open(given["trajectories-path"]))}
    contexts = {}
    for question in read("questions-path"):
        memory = TYPES[config["memory_type"]](config["memory_params"])
        for id in haystacks[question["id"]]:
            memory.insert(runs[id])
        asked = question["question"]
        arguments = [asked] if isinstance(asked, str) else [asked["text"], asked["image"]]
        contexts[question["id"]] = memory.query(*arguments)
    out = pathlib.Path(given["output-dir"], "per_question.jsonl")
    out.write_text(json.dumps([given, contexts]))
"""
METRICS = """
import a_package_that_is_not_installed
_FLAW_JUDGE_SYSTEM_PROMPT = 'Their judge: {"label": 1}'
def _build_abstention_judge_messages(**given) -> Undefined:
    return [{"content": _FLAW_JUDGE_SYSTEM_PROMPT}, {"content": " | ".join(given.values())}]
def _build_gotchas_judge_messages(**given):
    return _build_abstention_judge_messages(**given)
"""


@pytest.fixture
def checkout(tmp_path):
    files = {"memory_modules/memory.py": MEMORY, "evaluation/harness.py": HARNESS}
    for name, text in (files | {"evaluation/qa_eval_metrics.py": METRICS}).items():
        (tmp_path / "official" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "official" / name).write_text(text)
    return tmp_path / "official"


def test_the_checkouts_prompts_are_sent_to_the_letter(bench, checkout):
    printed = bench("--official-checkout", checkout, "--method", "none", "--limit", "3").stdout
    assert "prompts are not" not in printed
    question = "What is the default of the new ticket form's Colour field?"
    gold = "The form lacks such a field."
    reading = next(r for r in bench.requests("reader") if question in r.user_text)
    assert reading.system == "Their {{ web }} \boxed{} prompt."
    parts = [part["text"] for part in reading.body["messages"][1]["content"]]
    assert parts == ["Memory:\nnone", f"\n\nAsk:\n{question}"]
    (judging,) = bench.requests("judge")
    assert judging.system == 'Their judge: {"label": 1}'
    assert judging.user_text == f"{question} | {gold} | I remember. \\boxed{{{gold}}} | {gold}"
    assert "Cannot take the prompts" in bench("--official-checkout", bench.out, status=2).stderr


def test_a_prompt_file_can_be_replaced(bench, tmp_path):
    (own := tmp_path / "prompts").mkdir()
    (own / "reader-web.md").write_bytes(b"\xef\xbb\xbfMy own.\r\n")
    bench("--prompts", own, "--limit", "1")
    assert bench.requests("reader")[0].system == "My own."
    (own / "reader.md").write_text("A slip of the name.")
    assert "reader-web.md" in bench("--prompts", own, status=2).stderr


def test_the_adapter_gives_the_harness_the_evidence_of_our_own_run(bench, checkout, data, tmp_path):
    bench("--tier", "medium")
    launch = ["bench", "lme-v2-official", checkout, "--data", data, "--tier", "medium"]
    launch += ["--store", data.parent / "store", "--out", tmp_path / "theirs"]
    url = bench.model.base_url.replace("//", "//me:plain-key@")
    runbook(*launch, "--base-url", url, "--", "--model=mine")
    assert not any("plain-key" in f.read_text() for f in tmp_path.glob("theirs/**/*.json"))
    contexts = {}
    for domain in ("web", "enterprise"):
        file = tmp_path / f"theirs/fast_{domain}_medium/per_question.jsonl"
        given, found = json.loads(file.read_text())
        assert (given["domain"], given["model"], given["top-k"]) == (domain, "mine", "20")
        contexts |= found
    assert contexts == {
        result.id: [{"type": item.type, "value": item.value} for item in result.evidence]
        for result in bench.results.values()
    }
    assert "would overwrite" in runbook(*launch, status=2).stderr
    assert not list(checkout.rglob("*.pyc"))
