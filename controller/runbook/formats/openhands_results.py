"""What OpenHands' resolver and evaluations write: a run a line, with its events in `history`."""

from typing import Any

from runbook.formats import openhands_v0, openhands_v1, projects
from runbook.formats.log import Format, Json, Log, Run, each_record
from runbook.formats.outcomes import judge
from runbook.formats.transcript import Transcript


def _events(record: Json) -> list[Any]:
    """Early versions keep pairs of an action and its observation."""
    history = record.get("history") or []
    return [event for item in history for event in (item if isinstance(item, list) else [item])]


def recognises(record: Any) -> bool:
    match record:
        case {"history": [[first, *_] | first, *_]}:
            return openhands_v0.recognises(first) or openhands_v1.recognises(first)
    return False


def _runs(record: Json, log: Log) -> list[Run]:
    events = _events(record)
    version = openhands_v1 if any(map(openhands_v1.recognises, events[:1])) else openhands_v0
    transcript = Transcript(version.NAME, log)
    match record:
        case {"issue": {"owner": owner, "repo": repo, "number": number}}:
            transcript.name(f"{owner}__{repo}-{number}")
    transcript.name(record.get("instance_id"))
    transcript.head.project = projects.of_instance(transcript.head.id)
    for event in events:
        version.feed(event, transcript)
    if record.get("error"):
        transcript.describe(error=record["error"])
        transcript.head.outcome = "failure"
    judge(transcript, record, record.get("report"), (record.get("test_result") or {}).get("report"))
    return transcript.run()


FORMAT = Format("openhands-results", recognises, each_record(_runs))
