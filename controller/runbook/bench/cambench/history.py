"""Claude Code's logs, flattened as the platform is reported to send them: a block a message."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runbook.bench.aml_client import Message
from runbook.errors import RunbookError
from runbook.formats.content import content_of, time_of
from runbook.formats.records import Record, records_in
from runbook.trajectory import well_formed


def messages_of(log: Path) -> list[Message]:
    """Lines that are not JSON are passed over, as real logs have them."""
    whole = (record.value for record in records_in(log) if isinstance(record, Record))
    messages = [message for record in whole for message in _flattened(record)]
    if not messages:
        raise RunbookError(f"{log} holds no messages: a history must be a Claude Code log.")
    return messages


def text_of(log: Path) -> str:
    return "\n".join(str(message["content"]) for message in messages_of(log))


def _flattened(record: Any) -> Iterator[Message]:
    match record:
        case {"type": "user" | "assistant" as role, "message": {"content": content}}:
            time = time_of(record.get("timestamp"))
            for text in map(_marked, content if isinstance(content, list) else [content]):
                if text.strip():
                    message = Message(role=role, content=well_formed(text))
                    if time:
                        message["timestamp"] = round(time.timestamp() * 1000)
                    yield message


def _marked(block: Any) -> str:
    match block:
        case {"type": "thinking"}:
            return f"[thinking] {block['thinking']}" if block.get("thinking") else ""
        case {"type": "tool_use"}:
            arguments = json.dumps(block.get("input", {}), ensure_ascii=False)
            return f"[tool_use {block.get('name')}] {arguments}"
        case {"type": "tool_result"}:
            return f"[tool_result] {content_of(block.get('content')).text}"
    return content_of(block).text
