"""What an ingest did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

Status = Literal["stored", "unchanged", "empty", "skipped", "not_a_trajectory", "failed"]


class LeftOut(NamedTuple):
    path: str
    status: Status
    reason: str


@dataclass
class Report:
    added: int = 0
    unchanged: int = 0
    replaced: int = 0
    skipped: int = 0
    """Runs of runbook's own agent."""
    files: dict[Status, int] = field(default_factory=lambda: dict.fromkeys(get_args(Status), 0))
    left_out: list[LeftOut] = field(default_factory=list)
    """Each file that is not stored whole, and why."""
    problems: list[str] = field(default_factory=list)
    """Each as `file:line: cause`."""
    missing_images: int = 0
    unknown_records: Counter[str] = field(default_factory=Counter)
    bytes_done: int = 0
    bytes_total: int = 0

    @property
    def failed(self) -> int:
        """Records and files that could not be stored."""
        return len(self.problems)

    def as_json(self) -> dict[str, Any]:
        names = ["added", "unchanged", "replaced", "failed", "skipped", "files", "problems"]
        return {name: getattr(self, name) for name in names} | {
            "missing_images": self.missing_images,
            "unknown_records": dict(self.unknown_records),
            "left_out": [file._asdict() for file in self.left_out],
        }
