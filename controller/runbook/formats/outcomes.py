"""Whether a run succeeded, as far as its log says."""

from typing import Any

from runbook.formats.transcript import Transcript

_WORDS = {"success": "success", "resolved": "success", "failure": "failure", "failed": "failure"}


def judge(transcript: Transcript, *holders: Any) -> None:
    """From a verdict or reward in any of `holders`. Having submitted does not mean solved."""
    for holder in holders:
        match holder:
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
