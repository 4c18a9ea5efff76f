"""What a query returns."""

from typing import Literal

from pydantic import BaseModel

from runbook.recalled import NOTICE
from runbook.settings import Mode

CHARACTERS_PER_TOKEN = 4


class Item(BaseModel):
    type: Literal["text", "image"]
    value: str
    """The text, or an image's path."""


class Span(BaseModel):
    """States of one trajectory, counted from 0. The end is included."""

    trajectory_id: str
    start_state_index: int
    end_state_index: int

    def __str__(self) -> str:
        """The citation, as `runbook show` takes it."""
        end = f"-{self.end_state_index}" if self.end_state_index > self.start_state_index else ""
        return f"{self.trajectory_id}:{self.start_state_index}{end}"


class Evidence(BaseModel):
    notice: str = NOTICE
    mode: Mode
    """The mode that made it. After a fallback that is `fast`."""
    seconds: float = 0
    note: str = ""
    items: list[Item] = []
    spans: list[Span] = []
    fallback: str | None = None
    """Why the mode that was asked for failed, if this is fast evidence in its place."""
    warnings: list[str] = []
    usage: dict[str, int] = {}
    """Model calls and their tokens."""
    trace: str | None = None
    """The path of the query's trace."""

    @property
    def text(self) -> str:
        return "\n\n".join(item.value for item in self.items if item.type == "text")
