"""Memory for other programs: an HTTP API, an MCP server and a viewer."""

from collections.abc import Mapping
from typing import Any


def complaint(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors as one sentence."""
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "input")[:60]
    if error["type"] == "missing":
        return f"`{name}` is missing."
    if error["type"] == "extra_forbidden":
        return f"There is no argument `{name}`."
    reason = error["msg"].removeprefix("Value error, ")
    return f"`{name}` is wrong: {reason[0].lower()}{reason[1:]}."
