"""The filters that a request may carry, as it spells them."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from runbook.search.haystack import Filter


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        """Forms and models both send an empty value for what they mean to leave out."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value not in (None, "")}


class Filters(Request):
    project: str | None = Field(
        None, description="Only this project: `owner/name` or a folder's path, or its last part."
    )
    since: str | None = Field(None, description="Only from this ISO date or time, e.g. 2026-03-01.")
    until: str | None = Field(None, description="Only through this ISO date or time.")
    outcome: Literal["success", "failure", "unknown"] | None = Field(
        None, description="Only runs that ended so. Most coding sessions are `unknown`."
    )
    source: str | None = Field(
        None, description="Only this kind of record, such as `claude-code`, `codex` or `note`."
    )

    @field_validator("since", "until")
    @classmethod
    def _is_time(cls, text: str, info: ValidationInfo) -> str:
        try:
            _moment(text, last=info.field_name == "until")
        except (ValueError, OverflowError):
            raise ValueError("give an ISO date or time, such as 2026-03-01") from None
        return text

    def limits(self) -> dict[str, Any]:
        """As `Memory.query` takes them."""
        times = {"since": _moment(self.since), "until": _moment(self.until, last=True)}
        return self.model_dump(include={"project", "outcome", "source"}) | times

    def only(self) -> Filter:
        return Filter(**self.limits())


def _moment(text: str | None, *, last: bool = False) -> datetime | None:
    """A time without a zone is local, and a date's last moment is the end of that day."""
    if text is None:
        return None
    rest = timedelta(days=1, microseconds=-1) if last and len(text) <= 10 else timedelta()
    return (datetime.fromisoformat(text) + rest).astimezone(UTC)
