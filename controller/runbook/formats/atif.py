"""Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runbook.formats.content import Content, content_of, exit_code
from runbook.formats.log import Format, Json, Log, Run, each_record
from runbook.formats.messages import looks_failed, role_of
from runbook.formats.outcomes import judge
from runbook.formats.prompts import task_in
from runbook.formats.records import loads
from runbook.formats.transcript import Transcript

NAME = "atif"


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and str(record.get("schema_version")).startswith("ATIF-")


def _runs(record: Json, log: Log, parent: Run | None = None) -> Iterator[Run]:
    transcript = Transcript(NAME, log)
    agent = record.get("agent") or {}
    extra = agent.get("extra") or {}
    session = record.get("session_id") or (parent and parent.head.metadata.get("session"))
    id = "/".join(map(str, filter(None, [session, record.get("trajectory_id")])))
    if part := extra.get("continuation_index"):
        transcript.name(f"{id}/continued-{part}", id)
    transcript.name(id, extra.get("parent_session_id"))
    transcript.describe(agent=agent.get("name"), model=agent.get("model_name"), session=session)
    for step in record["steps"]:
        _add(step, transcript)
    judge(transcript, record.get("extra"), (record.get("final_metrics") or {}).get("extra"))
    runs = transcript.run(given_id=transcript.named)
    for run in runs:
        run.parent = parent
        yield run
    for child in record.get("subagent_trajectories") or ():
        yield from _runs(child, log, runs[0] if runs else parent)


def _add(step: Json, transcript: Transcript) -> None:
    source, (text, images) = role_of(step.get("source")), content_of(step.get("message"))
    is_task = source == "user" and not transcript.head.goal
    if is_task:
        transcript.aim(text := task_in(text))
    if step.get("is_copied_context"):
        return
    transcript.at(step.get("timestamp"))
    results = (step.get("observation") or {}).get("results") or []
    if source == "agent":
        _reply(step, Content(text, images), results, transcript)
        return
    if source == "system" and not transcript.head.goal:
        transcript.instructed(text)
    else:
        transcript.say("user" if source == "user" else "system", Content(text, images))
    for result in results:
        transcript.say("system", result.get("content"))


def _reply(step: Json, said: Content, results: list[Json], transcript: Transcript) -> None:
    transcript.think(step.get("reasoning_content"))
    calls = step.get("tool_calls") or []
    if not calls and (typed := _typed(said.text)):
        said, calls = typed
    if calls and not said.images:
        transcript.think(said.text)
    else:
        transcript.say("assistant", said)
    for call in calls:
        transcript.call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
    # A terminal gives one screen for all of a step's commands, after the last of them.
    if len(calls) > 1 and len(results) == 1 and not results[0].get("source_call_id"):
        for _ in calls[1:]:
            transcript.result(None, "")
    for result in results:
        output = content_of(result.get("content"))
        extra = result.get("extra") or {}
        failed = (
            extra.get("is_error") or exit_code(extra.get("exit_code")) or looks_failed(output.text)
        )
        if calls:
            transcript.result(result.get("source_call_id"), output, bool(failed))
        else:
            transcript.say("system", output)
    transcript.close()


def _typed(text: str) -> tuple[Content, list[Json]] | None:
    """Terminus can log the model's raw reply, with the commands inside it."""
    with suppress(ValueError):
        match loads(text) if text.startswith("{") else None:
            case {"analysis": analysis, "plan": plan, "commands": [_, *_] as commands}:
                calls = [{"function_name": "bash_command", "arguments": each} for each in commands]
                return Content(f"Analysis: {analysis}\nPlan: {plan}"), calls
    return None


FORMAT = Format(NAME, recognises, each_record(_runs))
