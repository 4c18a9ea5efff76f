"""What an assistant has been told: the messages, and a trajectory for each conversation."""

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


def trajectory(number: int, messages: list[Message]) -> Trajectory:
    time = started(messages[0])
    texts = [message.content for message in messages]
    texts[0] = texts[0].partition("\n")[2] if time else texts[0]
    states = [
        State(kind="message", role=message.role, time=time, observation=text)
        for message, text in zip(messages, texts, strict=True)
    ]
    return Trajectory(id=f"chat-{number}", source="amemgym", started=time, states=states)
