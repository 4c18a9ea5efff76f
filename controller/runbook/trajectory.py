"""The one data model, for web runs, coding logs and chats."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

MAX_ID_LENGTH = 1024
MAX_TEXT_LENGTH = 64 << 20
MAX_METADATA_DEPTH = 100


def well_formed(value: Any) -> Any:
    """Replace lone surrogates, which JSON allows and UTF-8 does not, at any depth."""
    if isinstance(value, str):
        if value.isascii():
            return value
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [well_formed(item) for item in value]
    return value


def in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError(str(error)) from error


def moment(text: str, *, last: bool = False) -> datetime:
    """A time that a user typed, local if it has no zone. `last` ends its day or its minute."""
    rest = timedelta()
    if last and len(text) <= 10:
        rest = timedelta(days=1, microseconds=-1)
    elif last and re.fullmatch(r".{11}\d\d:\d\d(?:[Z+-].*)?", text):
        rest = timedelta(minutes=1, microseconds=-1)
    try:
        return (datetime.fromisoformat(text) + rest).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError("give an ISO date or time, such as 2026-03-01") from None


def _text(value: Any) -> Any:
    if isinstance(value, str) and len(value) > MAX_TEXT_LENGTH:
        raise ValueError(f"it has over {MAX_TEXT_LENGTH:,} characters")
    return well_formed(value) if isinstance(value, str) else value


def _metadata(value: Any) -> Any:
    """Deeper values could be written, and never read back."""
    level = [value]
    for _ in range(MAX_METADATA_DEPTH + 1):
        if not (nests := [each for each in level if isinstance(each, dict | list)]):
            return well_formed(value)
        level = [item for n in nests for item in (n.values() if isinstance(n, dict) else n)]
    raise ValueError(f"it is nested over {MAX_METADATA_DEPTH} levels deep")


Text = Annotated[str, BeforeValidator(_text)]
Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(_text)]
Time = Annotated[datetime, AfterValidator(in_utc)]
Metadata = Annotated[dict[str, JsonValue], BeforeValidator(_metadata)]
StateKind = Literal["page", "message", "tool_result"]


class State(BaseModel):
    """What the agent saw at one step, and the action that led there."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    kind: StateKind = "page"
    role: Text | None = None
    time: Time | None = None
    tool: Text | None = None
    """The name of the tool that `action` was given to, in a coding log."""
    action: Text | None = None
    """The action that led to this state. On a page, its element id is of the previous state."""
    thought: Text | None = None
    observation: Text = ""
    """A page's accessibility tree, a message's text or a tool's output."""
    error: bool = False
    """Whether `action` failed. On a page, `metadata["error"]` may say why."""
    images: list[str] = []
    """Paths of image files, or base64 `data:` URIs. A store gives paths of its own copies."""
    url: Text | None = None
    metadata: Metadata = {}


class Trajectory(BaseModel):
    """One run of an agent. Its id is unique within a scope."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    id: Id
    goal: Text = ""
    source: Text | None = None
    """The format that it came from, such as `lme-v2` or `claude-code`."""
    project: Text | None = None
    started: Time | None = None
    ended: Time | None = None
    parent: Id | None = None
    """The id of the trajectory that started this one."""
    outcome: Text | None = None
    """`success`, `failure`, or None where the source does not say."""
    metadata: Metadata = {}
    states: list[State] = []
