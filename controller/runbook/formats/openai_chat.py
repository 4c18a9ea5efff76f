"""Chat messages in OpenAI's shape: a bare list, or one under a key, for one run or many."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from runbook.errors import UsageError
from runbook.formats import mini_swe_agent, projects
from runbook.formats.log import Format, Json, Log, Run, each_record
from runbook.formats.messages import add_message, is_message
from runbook.formats.outcomes import judge
from runbook.formats.records import Record
from runbook.formats.transcript import Transcript

NAME = "openai-chat"
_LIST_KEYS = ("messages", "traj", "trajectory", "conversation", "conversations", "history", "chat")
_ID_KEYS = ("id", "session_id", "conversation_id", "trajectory_id")


def _messages(record: Any) -> list[Any] | None:
    lists = [record]
    if isinstance(record, dict):
        lists = [*map(record.get, _LIST_KEYS), *record.values()]
    return next((it for it in lists if isinstance(it, list) and it and is_message(it[0])), None)


def recognises(record: Any) -> bool:
    return is_message(record) or _messages(record) is not None


def _runs(record: Any, log: Log) -> list[Run]:
    messages = _messages(record)
    if messages is None:
        raise UsageError("the record holds no list of messages")
    wrapper: Json = record if isinstance(record, dict) else {}
    if mini_swe_agent.wrote(messages):
        return mini_swe_agent.runs(wrapper | {"messages": messages}, log)
    transcript = Transcript(NAME, log)
    id = next((str(wrapper[key]) for key in _ID_KEYS if wrapper.get(key) is not None), "")
    transcript.name(f"{NAME}-{id}" if id.isdigit() else id)
    is_given = transcript.named
    if instance := wrapper.get("instance_id"):
        transcript.name(instance)
        transcript.head.project = projects.of_instance(str(instance))
    if "task_id" in wrapper:
        trial = f"-trial-{wrapper['trial']}" if "trial" in wrapper else ""
        transcript.name(f"task-{wrapper['task_id']}{trial}")
    transcript.describe(model=wrapper.get("model"))
    for message in messages:
        add_message(message, transcript)
    judge(transcript, wrapper)
    return transcript.run(given_id=is_given)


def _gathered(log: Log) -> Iterator[Record]:
    """Bare messages, a line each or in one list, make one record."""
    for _, records in groupby(log, lambda record: record.document):
        run: list[Record] = []
        for record in records:
            if is_message(record.value) or (run and _messages(record.value) is None):
                run.append(record)
                log.live = True
            else:
                yield record
        if run:
            yield Record(run[0].line, [record.value for record in run])


FORMAT = Format(NAME, recognises, each_record(_runs, _gathered))
