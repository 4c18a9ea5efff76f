"""The episodes, and how one becomes a trajectory."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from runbook.bench.datafile import read_rows
from runbook.bench.download import download, sha256
from runbook.bench.records import Case
from runbook.errors import UsageError
from runbook.trajectory import State, Trajectory

REPOSITORY, REVISION, FILE = "AMA-bench/AMA-bench", "a5777378", "test/open_end_qa_set.jsonl"
SHA256 = "45c36052e1520d87ad9de4114f71c9df42d4aac9cf158c0c353e800b653d65ff"
EPISODES = 208
CAPABILITIES = {
    "A": "recall",
    "B": "causal inference",
    "C": "state updating",
    "D": "state abstraction",
}
TRAJECTORY_ID = "step"
"""So that the citation of a state, such as `step:12`, reads as questions name it."""


class Step(Struct):
    turn_idx: int
    action: str | None = None
    observation: str | None = None


class Question(Struct):
    question: str
    question_uuid: str
    type: Literal["A", "B", "C", "D"]
    answer: str | None = None


class Episode(Struct):
    episode_id: int | str
    """Kept as it is written, since the official scorer looks episodes up by it."""
    task: str
    domain: str
    task_type: str
    trajectory: list[Step]
    qa_pairs: list[Question]

    def __post_init__(self) -> None:
        if [step.turn_idx for step in self.trajectory] != list(range(len(self.trajectory))):
            raise ValueError("its steps are not numbered 0, 1, 2 and so on")

    def cases(self) -> list[Case]:
        groups = {"domain": self.domain, "task type": self.task_type}
        return [
            Case(
                f"{self.episode_id}/{number}",
                pair.question,
                pair.answer or "",
                groups | {"capability": CAPABILITIES[pair.type]},
            )
            for number, pair in enumerate(self.qa_pairs)
        ]


class Data:
    def __init__(self, path: Path | None, domains: Sequence[str], limit: int | None) -> None:
        path = path or download(REPOSITORY, REVISION, [FILE], {FILE: SHA256})
        self.path = path / FILE if path.is_dir() else path
        episodes = read_rows(self.path, Episode, "an episode of AMA-Bench")
        self.hash = sha256(self.path)
        known = {episode.domain.lower(): episode.domain for episode in episodes}
        if unknown := [name for name in domains if name.lower() not in known]:
            names = ", ".join(sorted(known.values()))
            raise UsageError(f"The data has no domain {unknown[0]!r}: choose from {names}.")
        wanted = {name.lower() for name in domains} or known
        self.episodes = [each for each in episodes if each.domain.lower() in wanted][:limit]

    @property
    def questions(self) -> list[Question]:
        return [pair for episode in self.episodes for pair in episode.qa_pairs]

    @property
    def caveats(self) -> list[str]:
        if len(self.episodes) != EPISODES:
            return [f"it has {len(self.episodes)} of the {EPISODES} episodes"]
        return [] if self.hash == SHA256 else [f"its data is not the file of revision {REVISION}"]


def trajectory(task: str, steps: Sequence[Step]) -> Trajectory:
    states = [
        State(kind="tool_result", action=step.action, observation=step.observation or "")
        for step in steps
    ]
    return Trajectory(id=TRAJECTORY_ID, goal=task, source="ama-bench", states=states)


def flatten(steps: Sequence[Step]) -> str:
    """The text that the official harness gives a memory."""
    return "\n".join(
        f"Step {s.turn_idx}:\nAction: {s.action or ''}\nObservation: {s.observation or ''}\n"
        for s in steps
    )


def unflatten(text: str) -> list[Step]:
    """Only the next number starts a step, since an observation may hold lines like a step's."""
    starts: list[re.Match[str]] = []
    for found in re.finditer(r"(?:\A|\n\n)Step (\d{1,9}):\nAction: ", text):
        if int(found[1]) == len(starts):
            starts.append(found)
    if text.strip() and (not starts or starts[0].start()):
        raise UsageError("The trajectory's text does not start with `Step 0:`.")
    ends = [found.start() for found in starts[1:]] + [len(text.removesuffix("\n"))]
    bodies = (text[found.end() : end] for found, end in zip(starts, ends, strict=False))
    return [Step(n, *body.partition("\nObservation: ")[::2]) for n, body in enumerate(bodies)]
