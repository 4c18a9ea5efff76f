"""Codex as the agent. It runs inside the sandbox, and the host relays its model calls."""

from runbook.agents.codex.program import mount
from runbook.agents.codex.relay import run

__all__ = ["mount", "run"]
