"""The users, their periods and their questions, and conversations that were saved."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from runbook.bench.datafile import read_rows
from runbook.bench.download import download, sha256
from runbook.bench.records import Case

REPOSITORY = "AGI-Eval/AMemGym"
USERS = 20
ROUNDS = {"v1.base": (1, 2), "v1.extra": (2, 5)}
"""The exchanges of a conversation, in the first period and afterwards."""
EXTRA_PERIODS = 21


class Message(Struct):
    role: Literal["user", "assistant"]
    content: str


class Session(Struct):
    query: str
    session_time: str
    exposed_states: dict[str, str]
    """For scoring only."""

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.session_time)

    @property
    def opening(self) -> Message:
        return Message("user", f"[Current Time: {self.session_time}]\n{self.query}")


class Period(Struct):
    period_end: str
    state: dict[str, str]
    updates: dict[str, object]
    sessions: list[Session]


class Choice(Struct):
    state: list[str]
    answer: str


class Question(Struct):
    query: str
    required_info: Annotated[list[str], Meta(min_length=1)]
    answer_choices: list[Choice]

    def gold(self, period: Period) -> int:
        """The right option, from 0."""
        state = [period.state.get(name) for name in self.required_info]
        for number, choice in enumerate(self.answer_choices):
            if choice.state == state:
                return number
        raise ValueError(f"a question has no right option at {period.period_end}")

    @property
    def with_options(self) -> str:
        return "\n".join([self.query, *(choice.answer for choice in self.answer_choices)])


class Profile(Struct):
    formatted_str: str


class User(Struct):
    id: Annotated[str, Meta(pattern=r"\A\w[\w.-]{0,99}\Z")]
    """It names a folder of the official files."""
    start_time: str
    user_profile: Profile
    state_schema: dict[str, list[str]]
    periods: Annotated[list[Period], Meta(min_length=1)]
    qas: Annotated[list[Question], Meta(min_length=1)]

    def __post_init__(self) -> None:
        for question in self.qas:
            if unknown := set(question.required_info) - self.state_schema.keys():
                raise ValueError(f"its schema lacks the variable {min(unknown)!r}")
            for period in self.periods:
                question.gold(period)

    def written(self, variable: str, period: int) -> int:
        """The period of the variable's latest update, as of this one."""
        return max((n for n in range(period + 1) if variable in self.periods[n].updates), default=0)

    def case(self, period: int, number: int) -> Case:
        question = self.qas[number]
        has_changed = any(self.written(name, period) for name in question.required_info)
        return Case(
            f"{self.id}/{period}/{number}",
            question.query,
            question.answer_choices[question.gold(self.periods[period])].answer,
            {"period": f"{period:02}", "values": "changed" if has_changed else "unchanged"},
        )

    def cases(self) -> list[Case]:
        return [self.case(p, n) for p in range(len(self.periods)) for n in range(len(self.qas))]


class Data:
    def __init__(self, path: Path | None, config: str | None, limit: int | None) -> None:
        file = f"{config or 'v1.base'}/data.json"
        path = path or download(REPOSITORY, "main", [file])
        self.path = path / file if path.is_dir() else path
        self.users = read_rows(self.path, User, "a user of AMemGym")[:limit]
        self.hash = sha256(self.path)
        is_extra = len(self.users[0].periods) == EXTRA_PERIODS
        self.rounds = ROUNDS[config or ("v1.extra" if is_extra else "v1.base")]

    @property
    def caveats(self) -> list[str]:
        return [f"it has {len(self.users)} of the {USERS} users"] * (len(self.users) < USERS)
