"""Real logs of each format, from the shared data."""

from collections import Counter

import pytest

from runbook.ingest import ingest
from tests.support.logs import new_scope, stored

# The file, how its goal starts, and its numbers of states, calls and failed calls.
SAMPLES = [
    ("atif/continuation/trajectory.cont-1.json", "Create a file called", 6, 2, 0),
    ("atif/continuation/trajectory.json", "Create a file called", 5, 3, 0),
    ("atif/invalid-model-json.json", "Create a file called", 6, 3, 0),
    ("atif/multimodal_trajectory.json", "What is in this image?", 3, 1, 0),
    ("atif/summarization/trajectory.json", "Create a file called", 10, 7, 0),
    ("atif/summ*/*1-answers.json", "Create a file called", 2, 0, 0),
    ("atif/summ*/*questions.json", "Create a file called", 2, 0, 0),
    ("atif/summ*/*1-summary.json", "Create a file called", 2, 0, 0),
    ("atif/v17_embedded_subagents.json", "Research current ATIF", 5, 1, 0),
    ("claude-code/compaction-handmade.jsonl", "Start a long", 5, 0, 0),
    ("claude-code/**/agent-*.jsonl", "You are **alice**", 11, 7, 0),
    ("claude-code/experiments*/*.jsonl", "OK, we're going to make", 50, 40, 0),
    ("claude-code/record-catalogue.jsonl", "[trimmed", 15, 2, 0),
    ("claude-code/short-conversation.jsonl", "Summarize this part of", 2, 0, 0),
    ("claude-code/src*/*.jsonl", "Use the Explore task in", 3, 1, 0),
    ("claude-code/tiny-conversation.jsonl", "Lately, I've noticed", 6, 1, 0),
    ("codex/record-catalogue.jsonl", "List the files", 32, 18, 1),
    ("codex/rollout-basic-main.jsonl", "List the files in the", 3, 1, 0),
    ("codex/rollout-child-thread-child.jsonl", "tell a joke", 2, 0, 0),
    ("codex/rollout-parent.jsonl", "Spawn a subagent to", 4, 2, 1),
    ("codex/rollout-tools-main.jsonl", "Search the web, check", 5, 3, 0),
    ("mini-swe-agent/v0-local.traj.json", "Blah blah blah", 3, 2, 0),
    ("mini-swe-agent/v1-*", "Modeling's", 21, 20, 0),
    ("mini-swe-agent/v2-astropy-12907.traj.json", "Modeling's", 65, 64, 15),
    ("mini-swe-agent/v2-deepseek*", "`TransactionTestCase.ser", 43, 42, 5),
    ("openai-chat/duplicate_call_ids.json", "Hi! I'm looking to book", 23, 8, 1),
    ("openai-chat/no_tools.json", "Hi there! I need to", 11, 0, 0),
    ("openai-chat/success.json", "Hi there! I'd like to", 17, 6, 0),
    ("openhands/v0-basic.json", "Please create a simple", 3, 1, 0),
    ("openhands/v0-basic_interactions.json", "what's 1+1?", 6, 0, 0),
    ("openhands/v0-wrong_initial_state.json", "Please rename", 5, 3, 0),
    ("openhands/v1-conversation-27d91ad1/events", "Hello. Please confirm", 4, 0, 0),
    ("openhands/v1-conversation-4f4c68c1/events", "Use the terminal tool", 5, 1, 0),
    ("openhands/v1-conversation-656b9e52/events", "hello", 4, 0, 0),
    ("openhands/v1-goal-events.jsonl", "", 3, 3, 3),
    ("swe-agent/function_calling.traj", "TimeDelta serialization", 12, 11, 1),
    ("swe-agent/humanevalfix.traj", "I have a function that", 6, 5, 0),
    ("swe-agent/pydicom_old.traj", "Pixel Representation", 13, 12, 4),
    ("swe-agent/text_actions.traj", "TimeDelta serialization", 12, 11, 1),
]


@pytest.mark.parametrize(("pattern", "goal", "states", "calls", "failed"), SAMPLES)
def test_a_sample(shared, tmp_path, pattern, goal, states, calls, failed):
    (path,) = (shared / "data/formats").glob(pattern)
    scope = new_scope(tmp_path)
    report = ingest(scope, [path])
    assert (report.problems, report.unknown_records) == ([], {})
    run = next(iter(stored(scope).values()))
    assert run.source.startswith(pattern.split("/")[0])
    assert run.goal.startswith(goal) if goal else run.goal == ""
    assert run.outcome is None  # none of these logs holds a verdict
    assert len(run.states) == states
    assert sum(state.kind == "tool_result" for state in run.states) == calls
    assert sum(state.error for state in run.states) == failed


def test_rewards_give_outcomes(shared, tmp_path):
    scope = new_scope(tmp_path)
    ingest(scope, [shared / "data/formats/openai-chat/wrapped-first-10.json"])
    outcomes = {id: run.outcome for id, run in stored(scope).items()}
    assert outcomes == {f"task-{n}-trial-0": "success" if n == 6 else "failure" for n in range(10)}


def test_no_sample_replaces_another(shared, tmp_path):
    report = ingest(new_scope(tmp_path), [shared / "data/formats"])
    assert (report.added, report.unchanged, report.replaced, report.failed) == (51, 0, 0, 0)


def test_the_coding_histories_group_by_repository(shared, tmp_path):
    scope = new_scope(tmp_path, mask_secrets=False)
    report = ingest(scope, [shared / "data/coding/histories.tar.xz"])
    (problem,) = report.problems
    assert "django__django-13401.jsonl:5: not valid JSON" in problem
    projects = Counter(entry.trajectory.project for entry in scope.entries())
    assert (report.added, len(projects), projects.most_common(1)[0][0]) == (
        300,
        12,
        "django/django",
    )
