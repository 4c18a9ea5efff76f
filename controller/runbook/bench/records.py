"""What a run folder holds, whichever benchmark wrote it."""

from typing import Any, Literal

from msgspec import Struct, structs

Json = dict[str, Any]


class Item(Struct):
    type: Literal["text", "image"]
    value: str
    """The text, or an image's path."""


class Result(Struct):
    """A case's outcome. It has a score or an error, never both."""

    id: str
    question: str = ""
    gold: str = ""
    groups: dict[str, str] = {}
    score: float | None = None
    """From 0 to 1."""
    error: str | None = None
    answer: str = ""
    seconds: float | None = None
    """The memory's own time."""
    evidence: list[Item] = []
    trace: Json | None = None
    details: Json = {}
    """Whatever else the benchmark needs for its own metrics and files."""
    image: str | None = None


class Case(Struct):
    """One thing to be scored. Its id is the same in every run, so that runs can be paired."""

    id: str
    question: str = ""
    gold: str = ""
    groups: dict[str, str] = {}
    """Reports break scores down by each key, such as `{"ability": "recall"}`."""
    image: str | None = None
    """The path of an image that comes with the question."""

    def result(self, **outcome: Any) -> Result:
        return Result(**structs.asdict(self), **outcome)


class Point(Struct, frozen=True):
    name: str
    accuracy: float
    """In percent."""
    seconds: float


class Plan(Struct):
    """`run.json`."""

    benchmark: str
    label: str
    """The run's short name in tables, such as its method."""
    settings: dict[str, Json]
    """By stage, in the order of the stages: all that can change a stage's outcome."""
    metric: str = "accuracy"
    """What the mean score is called."""
    facts: Json = {}
    """Recorded, but free to change when a run resumes: addresses, paths, the kit's commit."""
    caveats: list[str] = []
    """Why it is not comparable with the leaderboard, each as a phrase. Shown with every score."""
    references: list[Point] = []
    """A leaderboard's frontier. With one, reports give the LAFS gain."""
    cases: list[str] = []
    """The ids that were last asked for. The runner sets them."""
    figures: dict[str, float | None] = {}
    """The benchmark's own headline metrics, from `Run.publish`."""


class Tokens(Struct):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def add(self, other: "Tokens") -> None:
        self.calls += other.calls
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.cached_tokens += other.cached_tokens
