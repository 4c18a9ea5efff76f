"""Whether a run succeeded, as far as its log says."""

from contextlib import suppress
from typing import Any

import msgspec

from runbook.formats.transcript import Transcript

_WORDS = {"success": "success", "resolved": "success", "failure": "failure", "failed": "failure"}

_TYPES = {"resolved": bool, "success": bool, "reward": float}


def judge(transcript: Transcript, *holders: Any) -> None:
    """From a verdict or reward in any of `holders`. Having submitted does not mean solved."""
    for holder in holders:
        match _typed(holder):
            case {"resolved": bool(solved)} | {"success": bool(solved)}:
                transcript.head.outcome = "success" if solved else "failure"
            case {"outcome": str(word)} if word.lower() in _WORDS:
                transcript.head.outcome = _WORDS[word.lower()]
            case {"reward": int(reward) | float(reward)}:
                transcript.describe(reward=reward)
                if reward >= 1 or reward <= 0:
                    transcript.head.outcome = "success" if reward >= 1 else "failure"
            case {"exit_status": str(status)} if status:
                if not status.lower().startswith("submitted"):
                    transcript.head.outcome = transcript.head.outcome or "failure"
        if isinstance(holder, dict):
            transcript.describe(exit_status=holder.get("exit_status"))


def _typed(holder: Any) -> Any:
    """Data sets that went through a table hold verdicts as 1 or "true", and rewards as text."""
    fields = dict(holder) if isinstance(holder, dict) else {}
    for name in _TYPES.keys() & fields.keys():
        with suppress(msgspec.ValidationError):
            fields[name] = msgspec.convert(fields[name], _TYPES[name], strict=False)
    return fields
