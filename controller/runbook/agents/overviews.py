"""What the manifest templates are filled from. Each is worked out only if a template asks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from runbook.agents.cache import file_name
from runbook.evidence.runs import step_lines
from runbook.search.haystack import Haystack
from runbook.search.views import Step, one_line

EXAMPLES = 4


@dataclass
class Run:
    id: str
    file: str
    goal: str
    outcome: str
    project: str
    date: str
    states: int
    steps: str
    """A line for each step that did something."""


@dataclass
class Topic:
    """A page, a file, an error or a command, and where it was seen."""

    name: str
    first: Step
    count: int = 0
    seen: list[str] = field(default_factory=list)
    """A citation from each of the first few trajectories."""
    reached_by: list[str] = field(default_factory=list)
    last_run: str = ""


class Overviews:
    def __init__(self, haystack: Haystack, known_runs: dict[tuple[int, int], Run]) -> None:
        """`known_runs` carries runs from one query to the next."""
        self._haystack = haystack
        self._known_runs = known_runs

    @cached_property
    def trajectories(self) -> list[Run]:
        haystack = self._haystack
        keys = [
            (n, haystack.generation(run)) for run, n in enumerate(haystack.run_numbers.tolist())
        ]
        for run, key in enumerate(keys):
            if key not in self._known_runs:
                self._known_runs[key] = self._run(run)
        return [self._known_runs[key] for key in keys]

    @cached_property
    def pages(self) -> list[Topic]:
        topics: dict[str, Topic] = {}
        before = None
        for id, index, step in self._steps:
            if step.page and not (index and before and before.page == step.page):
                topic = _note(topics, step.page, step, id, index)
                if index and before and len(routes := topic.reached_by) < EXAMPLES:
                    route = f"{step.action} on '{one_line(before.title, 60)}'"
                    if step.action and route not in routes:
                        routes.append(route if len(routes) < EXAMPLES - 1 else "…")
            before = step
        return [topics[page] for page in sorted(topics)]

    @cached_property
    def files(self) -> list[Topic]:
        """Those that were edited."""
        return self._topics(
            (path, place)
            for place in self._steps
            if place[2].operation == "edit" and not place[2].error
            for path in place[2].paths
        )

    @cached_property
    def errors(self) -> list[Topic]:
        return self._topics((place[2].error, place) for place in self._steps if place[2].error)

    @cached_property
    def commands(self) -> list[Topic]:
        """Those that worked."""
        return self._topics(
            (place[2].action, place)
            for place in self._steps
            if place[2].operation == "run" and place[2].worked
        )

    @cached_property
    def _steps(self) -> list[tuple[str, int, Step]]:
        haystack = self._haystack
        ids = map(haystack.ids.__getitem__, haystack.runs.tolist())
        steps = haystack.steps(range(len(haystack)))
        return list(zip(ids, haystack.positions.tolist(), steps, strict=True))

    def _topics(self, found: Iterator[tuple[str, tuple[str, int, Step]]]) -> list[Topic]:
        topics: dict[str, Topic] = {}
        for name, (id, index, step) in found:
            _note(topics, name, step, id, index)
        return sorted(topics.values(), key=lambda topic: -topic.count)

    def _run(self, run: int) -> Run:
        head, states = self._haystack.head(run), self._haystack.states(run)
        return Run(
            id=head.id,
            file=f"trajectories/{file_name(head.id)}",
            goal=one_line(head.goal, 600),
            outcome=head.outcome or "unknown",
            project=head.project or "",
            date=f"{head.started:%Y-%m-%d}" if head.started else "",
            states=len(states),
            steps="\n".join(step_lines(self._haystack.steps(states))),
        )


def _note(topics: dict[str, Topic], name: str, step: Step, id: str, index: int) -> Topic:
    topic = topics.get(name) or topics.setdefault(name, Topic(name, step))
    topic.count += 1
    if len(topic.seen) < EXAMPLES and topic.last_run != id:
        topic.seen.append(f"{id}:{index}")
        topic.last_run = id
    return topic
