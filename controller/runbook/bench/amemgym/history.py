"""A conversation as a trajectory, with the time that its opening gives."""

import re
from contextlib import suppress
from datetime import datetime

from runbook.bench.amemgym.data import Message
from runbook.trajectory import State, Trajectory

_STAMP = re.compile(r"\[Current Time: ([^\]\n]+)\]\n")


def started(message: Message) -> datetime | None:
    """The time at the head of a message that opens a conversation."""
    if message.role == "user" and (stamp := _STAMP.match(message.content)):
        with suppress(ValueError):
            return datetime.fromisoformat(stamp[1])
    return None


def said(message: Message) -> str:
    return message.content.partition("\n")[2] if started(message) else message.content


def trajectory(number: int, messages: list[Message]) -> Trajectory:
    time = started(messages[0])
    states = [State(kind="message", role=m.role, time=time, observation=said(m)) for m in messages]
    return Trajectory(id=f"chat-{number}", source="amemgym", started=time, states=states)
