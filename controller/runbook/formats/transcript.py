"""Builds the states of a conversation from its messages, calls and results, as they come."""

import hashlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from runbook.formats import projects
from runbook.formats.content import WEB_IMAGE, Content, content_of, time_of
from runbook.formats.log import Json, Log, OwnRunError, Run
from runbook.formats.tool_calls import tool_state
from runbook.recalled import AGENT_MARK, instructs_our_agent, without_recalled
from runbook.trajectory import MAX_ID_LENGTH, State, Trajectory, well_formed

# A call that never returns must not hold back the rest of a huge log.
_MOST_WAITING = 100


def token(text: str) -> str:
    """Stands for a text in a transcript's notes."""
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:12]


@dataclass
class Call:
    id: Any
    time: datetime | None
    name: str | None = None
    arguments: Any = None
    thought: str | None = None
    output: Content = field(default_factory=Content)
    failed: bool = False
    asked: bool = False
    answered: bool = False
    repeats: bool = False
    """Whether its output only repeats that of calls which it made itself."""

    def state(self) -> State:
        text, images = self.output
        more: dict[str, Any] = {"thought": self.thought, "time": self.time, "images": images}
        return tool_state(self.name, self.arguments, text, self.failed, **more)


class Transcript:
    """States keep the order of the calls, whatever the order of their results."""

    def __init__(self, source: str, log: Log, head: Trajectory | None = None) -> None:
        self.log = log
        self.head = head or Trajectory(id=source, source=source)
        self.notes: Json = {}
        """What a reader must remember between records. Checkpoints keep it, so no log text."""
        self.others: dict[str, Transcript] = {}
        """Sub-agents whose records lie among this one's."""
        self.met: dict[str, None] = {}
        """The tokens that `repeats` has seen, in order."""
        self.time: datetime | None = None
        self._is_wanted = True
        self._waiting: deque[Call | State] = deque()
        self._ready: deque[State] = deque()
        self._thoughts: list[str] = []

    @property
    def named(self) -> bool:
        return self.head.id != self.head.source

    @property
    def settled(self) -> bool:
        """Whether nothing that is yet to come can change the states so far."""
        return not (self._waiting or self._ready or self._thoughts or self.others)

    def name(self, id: Any, parent: Any = None) -> None:
        """The first name stays."""
        if not self.named and id not in (None, ""):
            self.head.id = well_formed(str(id))[: MAX_ID_LENGTH - 32]
            self.head.parent = well_formed(str(parent))[: MAX_ID_LENGTH - 32] if parent else None

    def describe(self, **facts: Any) -> None:
        """Add to the metadata. The first value of each fact stays."""
        for name, value in facts.items():
            if (
                name not in self.head.metadata
                and isinstance(value, str | float | int)
                and value != ""
            ):
                self.head.metadata[name] = well_formed(value)

    def at(self, time: Any) -> None:
        """The time of what follows."""
        self.time = time_of(time)
        if self.time:
            self.head.started = min(self.head.started or self.time, self.time)
            self.head.ended = max(self.head.ended or self.time, self.time)

    def repeats(self, record_id: str) -> bool:
        """Whether the log has had this record before."""
        known = len(self.met)
        self.met[token(record_id)] = None
        return len(self.met) == known

    def pass_over(self, reason: str) -> None:
        """The run is its program's housekeeping, so it gives no states."""
        self._is_wanted, self.log.passed_over = False, reason

    def instructed(self, text: str) -> None:
        """Instructions are boilerplate, but they tell whose run this is."""
        if AGENT_MARK in text:
            raise OwnRunError

    def asked(self, text: str) -> None:
        """Our instructions may come as the first request. A user's may only mention the mark."""
        if not self.head.goal and instructs_our_agent(text):
            raise OwnRunError

    def aim(self, goal: str) -> None:
        if not self.head.goal:
            self.asked(goal)
            self.head.goal = well_formed(without_recalled(WEB_IMAGE.sub("", goal)).strip())

    def think(self, text: str | None) -> None:
        if text and text.strip() and text.strip() not in self._thoughts:
            self._thoughts.append(text.strip())

    def say(self, role: str, content: Any, *, interrupts: bool = True) -> None:
        text, images = self._content(content)
        if not (text.strip() or images):
            return
        if role == "user":
            self.aim(text)
            if interrupts:
                self.close()
        thought = self._thought() if role == "assistant" else None
        text = without_recalled(text).strip()
        fields: dict[str, Any] = {"role": role, "time": self.time, "thought": thought}
        self._waiting.append(State(kind="message", observation=text, images=list(images), **fields))
        self._release()

    def call(self, id: Any, name: str | None, arguments: Any) -> None:
        call = self._find(id, lacking="asked") or self._open(id)
        call.name, call.arguments, call.asked = str(name) if name else None, arguments, True
        call.thought = self._thought()
        self._release()

    def result(self, id: Any, output: Any, failed: bool = False, name: str | None = None) -> None:
        """A result may come before its call, or without one."""
        call = self._find(id, lacking="answered") or self._open(id)
        call.output, call.answered = self._content(output), True
        call.failed, call.name = call.failed or failed, call.name or (str(name) if name else None)
        self._release()

    def step(self, name: str | None, arguments: Any, output: Any, failed: bool = False) -> None:
        """A call that comes with its result."""
        id = object()
        self.call(id, name, arguments)
        self.result(id, output, failed)

    def open_calls(self) -> list[Call]:
        return [each for each in self._waiting if isinstance(each, Call) and not each.answered]

    def drop(self, call: Call) -> None:
        """Leave out a call. Its reasoning goes to the state after it."""
        index = next(index for index, each in enumerate(self._waiting) if each is call)
        del self._waiting[index]
        if call.thought and index < len(self._waiting):
            self._waiting[index].thought = call.thought
        self._release()

    def close(self) -> None:
        """Stop waiting: calls without a result stay so."""
        if thought := self._thought():
            last = State(kind="message", role="assistant", thought=thought)
            self._waiting.append(last)
        self._release(most=0)

    def finish(self) -> None:
        self.close()
        facts, head = self.head.metadata, self.head
        folder = facts.get("folder")
        head.project = head.project or projects.of_run(str(folder) if folder else None, head.goal)

    def take(self) -> Iterator[State]:
        if not self._is_wanted:
            self._ready.clear()
        while self._ready:
            yield self._ready.popleft()

    def run(self, *, given_id: bool = False) -> list[Run]:
        """The finished run, unless it is empty."""
        self.finish()
        states = list(self.take())
        return [Run(self.head, states, "given" if given_id else "label")] if states else []

    def _content(self, content: Any) -> Content:
        text, images = content if isinstance(content, Content) else content_of(content)
        found = (image if image.startswith("data:") else self.log.find(image) for image in images)
        return Content(text, tuple(found))

    def _thought(self) -> str | None:
        thoughts, self._thoughts = self._thoughts, []
        return "\n\n".join(thoughts) or None

    def _find(self, id: Any, lacking: str) -> Call | None:
        """Ids recur, so the latest call takes a result. Without ids, results come in order."""
        calls = [c for c in self._waiting if isinstance(c, Call) and not getattr(c, lacking)]
        if id is None:
            return calls[0] if calls and lacking == "answered" else None
        return next((call for call in reversed(calls) if call.id == id), None)

    def _open(self, id: Any) -> Call:
        self._waiting.append(call := Call(id, self.time))
        return call

    def _release(self, most: int = _MOST_WAITING) -> None:
        while self._waiting:
            first = self._waiting[0]
            is_whole = isinstance(first, State) or (first.asked and first.answered)
            if not is_whole and len(self._waiting) <= most:
                return
            self._waiting.popleft()
            self._ready.append(first.state() if isinstance(first, Call) else first)
