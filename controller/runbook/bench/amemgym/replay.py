"""Conversations that are given, not held: those of an earlier run, or the openings alone."""

import hashlib
from pathlib import Path

from runbook.bench.amemgym.data import Message, Period, User
from runbook.bench.datafile import read_rows
from runbook.bench.download import sha256
from runbook.errors import RunbookError

OFFICIAL = "official"
"""The folder of a run that has the official harness's layout."""


def interactions_file(folder: Path, user: User, period: int) -> Path:
    return folder / user.id / "interactions" / f"period_{period:02}.json"


class Replay:
    def __init__(self, users: list[User], folder: Path | None) -> None:
        """`folder` is a run of ours, or an agent's folder that the official harness wrote."""
        self.folder = folder / OFFICIAL if folder and (folder / OFFICIAL).is_dir() else folder
        self.transcripts = {
            user.id: [self._read(user, number, p) for number, p in enumerate(user.periods)]
            for user in users
        }
        """By user, period and session."""

    @property
    def hash(self) -> str:
        if not self.folder:
            return "openings"
        files = sorted(self.folder.glob("*/interactions/period_*.json"))
        return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()[:16]

    def _read(self, user: User, number: int, period: Period) -> list[list[Message]]:
        openings = [[session.opening] for session in period.sessions]
        if not self.folder or not openings:
            return openings
        file = interactions_file(self.folder, user, number)
        sessions = read_rows(file, list[Message], "a conversation")
        if [session[:1] for session in sessions] != openings:
            raise RunbookError(f"The conversations in {file} do not open as the data's do.")
        return sessions
