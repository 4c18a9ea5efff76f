"""Memory for other programs: an HTTP API, an MCP server and a viewer."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from runbook.errors import RunbookError

_EXTRAS = {"mcp": ["mcp"], "serve": ["fastapi", "uvicorn"]}


def require_extra(extra: str) -> None:
    if missing := [name for name in _EXTRAS[extra] if not find_spec(name)]:
        raise RunbookError(f"This needs {missing[0]}: run `pip install 'runbook[{extra}]'`.")


def complaint(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors as one sentence."""
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "input")[:60]
    if error["type"] == "missing":
        return f"`{name}` is missing."
    if error["type"] == "extra_forbidden":
        return f"There is no argument `{name}`."
    reason = error["msg"].removeprefix("Value error, ")
    return f"`{name}` is wrong: {reason[0].lower()}{reason[1:]}."
