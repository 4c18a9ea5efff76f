"""The filters that a request may carry, as it spells them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from runbook.search.haystack import Filter
from runbook.trajectory import moment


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
        moment(text, last=info.field_name == "until")
        return text

    def limits(self) -> dict[str, Any]:
        """As `Memory.query` takes them."""
        times = {
            "since": moment(self.since) if self.since else None,
            "until": moment(self.until, last=True) if self.until else None,
        }
        return self.model_dump(include={"project", "outcome", "source"}) | times

    def only(self) -> Filter:
        return Filter(**self.limits())
