"""Tells formats apart by their content."""

import re
from itertools import chain, islice

from runbook.formats import (
    atif,
    claude_code,
    codex,
    exported,
    lme_v2,
    mini_swe_agent,
    openai_chat,
    openhands_results,
    openhands_v0,
    openhands_v1,
    swe_agent,
)
from runbook.formats.log import Format, Log, Problem
from runbook.formats.records import Broken, Record

# The first that recognises a record wins, so plain chat comes last.
FORMATS = [
    exported.FORMAT,
    lme_v2.FORMAT,
    claude_code.FORMAT,
    codex.FORMAT,
    atif.FORMAT,
    swe_agent.FORMAT,
    mini_swe_agent.FORMAT,
    openhands_v0.FORMAT,
    openhands_v1.FORMAT,
    openhands_results.FORMAT,
    openai_chat.FORMAT,
]

# A log may open with records that are broken or of a new type.
_MOST_RECORDS = 200
_MOST_BYTES = 64 << 20
_LIVE_OPENINGS = ('{"parentUuid"', '{"type"', '{"timestamp"', '{"uuid"')


def named(name: str | None) -> Format | None:
    return next((format for format in FORMATS if format.name == name), None)


def detect(log: Log) -> list[Record | Broken]:
    """Set the log's format, if it has a known one. Returns the records that it took to tell."""
    seen: list[Record | Broken] = []
    for record in islice(log.records, _MOST_RECORDS):
        seen.append(record)
        if isinstance(record, Record):
            log.format = next((each for each in FORMATS if each.recognises(record.value)), None)
            if log.format or (record.end and record.end.offset > _MOST_BYTES):
                break
    log.records = chain(seen, log.records)
    return seen


def damage(seen: list[Record | Broken]) -> Problem | None:
    """What is wrong with a file of no known format, unless it is a log that has just begun."""
    for record in seen:
        if isinstance(record, Broken):
            start = re.sub(r"\s", "", record.cut)
            if not start:
                return Problem(record.line, record.cause)
            if not any(opening.startswith(start[: len(opening)]) for opening in _LIVE_OPENINGS):
                return Problem(record.line, f"the file is cut short: {record.cause}")
    return None
