"""Memory for agents: stores trajectories and answers questions with small, cited evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runbook.errors import RunbookError, UsageError
    from runbook.evidence.model import Evidence
    from runbook.memory import Memory
    from runbook.trajectory import State, Trajectory

__all__ = ["Evidence", "Memory", "RunbookError", "State", "Trajectory", "UsageError"]

# Imported on first use, so that importing one module does not load them all.
_HOMES = {
    "Evidence": "evidence.model",
    "Memory": "memory",
    "RunbookError": "errors",
    "State": "trajectory",
    "Trajectory": "trajectory",
    "UsageError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'runbook' has no attribute {name!r}")
    return getattr(import_module(f"runbook.{_HOMES[name]}"), name)
