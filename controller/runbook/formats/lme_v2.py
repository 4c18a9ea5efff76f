"""LongMemEval-V2 trajectories, in the public shape and in those that its official code accepts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import pydantic

from runbook.errors import UsageError
from runbook.formats.log import Format, Json, Log, Run, each_record, explain, first_file, places_of
from runbook.trajectory import State, Trajectory

NAME = "lme-v2"


class _Observation(msgspec.Struct):
    text: str | None = None
    screenshot: str | None = None


class _State(msgspec.Struct):
    url: str | None = None
    action: str | None = None
    thought: str | None = None
    thoughts: str | None = None
    accessibility_tree: str | None = None
    text: str | None = None
    screenshot: str | None = None
    last_action_error: str | None = None
    observation: _Observation | str | None = None


class _Metadata(msgspec.Struct):
    original_goal: str | list[str] | None = None
    goal: str | list[str] | None = None
    outcome: str | bool | None = None
    domain: str | None = None
    environment: str | None = None
    start_url: str | None = None


class _Trajectory(_Metadata, kw_only=True):
    id: str | int
    states: list[_State] | None = None
    content: list[_State] | None = None
    metadata: _Metadata | None = None


def convert(record: Json, root: Path | None = None) -> Trajectory:
    """Relative screenshots are looked for under `root`, or else the working directory."""
    folder = (root or Path()).absolute()
    return _convert(record, lambda name: first_file(places_of(name, folder)) or str(folder / name))


def _convert(record: Any, find: Callable[[str], str]) -> Trajectory:
    try:
        given = msgspec.convert(record, _Trajectory)
        states = given.states if given.states or given.content is None else given.content
        if states is None:
            raise msgspec.ValidationError("Object missing required field `states`")

        def told(name: str) -> Any:
            value = getattr(given, name)
            return getattr(given.metadata, name, None) if value is None else value

        goal, outcome = told("goal") or told("original_goal") or "", told("outcome")
        facts = {name: told(name) for name in ("domain", "environment", "start_url")}
        return Trajectory(
            id=str(given.id),
            goal=goal if isinstance(goal, str) else " ".join(goal),
            source=NAME,
            outcome={True: "success", False: "failure", "": None}.get(outcome, outcome),
            metadata={name: value for name, value in facts.items() if value},
            states=[_state(state, find) for state in states],
        )
    except (msgspec.ValidationError, pydantic.ValidationError, UnicodeError) as error:
        raise UsageError(f"Not an LME-V2 trajectory: {explain(error)}.") from None


def _state(given: _State, find: Callable[[str], str]) -> State:
    seen = given.observation
    if not isinstance(seen, _Observation):
        seen = _Observation(seen)
    image = given.screenshot or seen.screenshot
    return State(
        url=given.url or None,
        action=given.action or None,
        thought=given.thought or given.thoughts or None,
        observation=given.accessibility_tree or given.text or seen.text or "",
        images=[image if image.startswith("data:") else find(image)] if image else [],
        error=bool(given.last_action_error),
        metadata={"error": given.last_action_error} if given.last_action_error else {},
    )


def recognises(record: Any) -> bool:
    match record:
        case {"goal": _, "states": _} | {"id": _, "start_url": _, "goal": _}:
            return True
        case {"states": [dict() as state, *_]} | {"content": [dict() as state, *_]}:
            return bool(state.keys() & {"accessibility_tree", "observation", "url"}) or (
                "states" in record and "text" in state
            )
    return False


def _runs(record: Any, log: Log) -> list[Run]:
    trajectory = _convert(record, log.find)
    return [Run(trajectory, trajectory.states)]


FORMAT = Format(NAME, recognises, each_record(_runs))
