"""Evidence as the paper's methods give it: whole states, as they were recorded."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from runbook.agents import cache
from runbook.evidence.model import Item, Span
from runbook.store import Scope
from runbook.trajectory import Trajectory


def cache_of(scope: Scope, name: str) -> Path:
    """A folder that goes when anything is forgotten, and is new once the scope has changed."""
    status = scope.status()
    assert status
    return status.folder / cache.FOLDER / "baselines" / str(status.generation) / name


def actions(trajectory: Trajectory) -> str:
    steps = enumerate(trajectory.states)
    return "\n".join(f"{index}. {state.action}" for index, state in steps if state.action)


def span_of(id: str, states: range) -> Span:
    return Span(trajectory_id=id, start_state_index=states[0], end_state_index=states[-1])


def screenshots(trajectory: Trajectory, states: Iterable[int]) -> list[Item]:
    return [
        Item(type="image", value=p) for index in states for p in trajectory.states[index].images
    ]


def whole_states(trajectory: Trajectory, states: range, pictured: Sequence[int]) -> list[Item]:
    heading = f"## Trajectory {trajectory.id}\nGoal: {trajectory.goal}"
    items = [Item(type="text", value=f"{heading}\nActions:\n{actions(trajectory)}\n")]
    for index in states:
        state = trajectory.states[index]
        about = f"### State {index}\nURL: {state.url}\nAction: {state.action or 'none'}"
        items.append(Item(type="text", value=f"{about}\n{state.observation}\n"))
        items += screenshots(trajectory, [index] if index in pictured else [])
    return items
