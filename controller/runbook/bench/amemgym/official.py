"""The files of the official harness, for the users whose every answer has a score."""

import re
import shutil
from pathlib import Path

from runbook.bench.amemgym import scoring
from runbook.bench.amemgym.assistant import STATE_FILE
from runbook.bench.amemgym.data import Message, User
from runbook.bench.amemgym.replay import OFFICIAL, interactions_file
from runbook.bench.folder import RunFolder, write_json
from runbook.bench.records import Json

_DIAGNOSED = ("write_failure", "read_failure", "memory_success")


class Files:
    def __init__(self, folder: RunFolder) -> None:
        self.run, self.folder = folder, folder.path / OFFICIAL

    def remove(self, *, conversations: bool) -> None:
        """So that none outlives the results that it was made from."""
        if conversations and self.folder.exists():
            shutil.rmtree(self.folder)
        for pattern in ("*_metrics.json", "*/*_metrics.json", "*/*_results.json"):
            for file in self.folder.glob(pattern):
                file.unlink()

    def write_period(
        self, user: User, period: int, chats: list[list[Message]], so_far: list[Message]
    ) -> None:
        write_json(interactions_file(self.folder, user, period), chats)
        states = self.folder / user.id / "agent_states" / f"period_{period:02}"
        write_json(states / STATE_FILE, so_far)

    def write(self, users: list[User], model: str) -> dict[str, float | None]:
        """The headline figures."""
        scored = {r.id: r.details for r in self.run.results() if r.error is None}
        grids = []
        for user in users:
            ids = [case.id for case in user.cases()]
            if all(id in scored for id in ids):
                rows = (ids[at : at + len(user.qas)] for at in range(0, len(ids), len(user.qas)))
                grids.append([[scored[id] for id in row] for row in rows])
                _write_user(self.folder / user.id, grids[-1])
        if len(grids) == len(users):
            name = re.sub(r"[^\w-]", "_", model[0]) + re.sub(r"[^\w.-]", "_", model[1:100])
            files = {"random": "random_metrics.json", "upper": f"{name}/utilization_metrics.json"}
            for key, file in files.items():
                write_json(self.folder / file, {"accuracy": [_of(grid, key) for grid in grids]})
        return scoring.figures(list(scored.values()), grids)


def _write_user(folder: Path, grid: scoring.Grid) -> None:
    write_json(folder / "overall_results.json", _of(grid, "overall"))
    write_json(folder / "overall_metrics.json", {"accuracy": _of(grid, "accuracy")})
    if "diagnosis" in grid[0][0]:
        write_json(folder / "diagnosis_results.json", _of(grid, "diagnosis"))
        counts = [
            [scoring.failures(grid, period, number) for number in range(len(row))]
            for period, row in enumerate(grid)
        ]
        write_json(folder / "diagnosis_metrics.json", {key: _of(counts, key) for key in _DIAGNOSED})


def _of(grid: list[list[Json]], key: str) -> list[list[object]]:
    return [[details[key] for details in row] for row in grid]
