"""The assistant under test: a model with a memory, or with all that was said in its context."""

from pathlib import Path

import msgspec

from runbook.bench.amemgym.data import Message
from runbook.bench.amemgym.history import said, started, trajectory
from runbook.bench.models import Meter
from runbook.bench.recall import Recalled
from runbook.bench.runner import TransientError
from runbook.bench.scratch import Scratch
from runbook.kit import Kit
from runbook.llm import Endpoint, Reply

PROMPTS = Path(__file__).with_name("prompts")
STATE_FILE = "msg_history.json"


class Assistant:
    def __init__(self, endpoint: Endpoint, prompts: Kit, memory: Scratch | None) -> None:
        self.endpoint, self.prompts, self.memory = endpoint, prompts, memory
        self._chats: list[list[Message]] = []
        self._stored: dict[int, int] = {}

    @property
    def messages(self) -> list[Message]:
        return [message for chat in self._chats for message in chat]

    def hear(self, *messages: Message) -> None:
        """A user's message that starts with the time opens a conversation."""
        for message in messages:
            if started(message) or not self._chats:
                self._chats.append([])
            self._chats[-1].append(message)

    def reply(self, meter: Meter) -> str:
        """To the last message. The conversation under way is in the context, not recalled."""
        *earlier, chat = self._chats
        found = self._recall(meter, said(chat[-1]), earlier)
        text = self._complete(meter, found, chat if self.memory else self.messages).text
        if not text.strip():
            raise TransientError("The assistant's reply was empty.")
        return text

    def recall(self, meter: Meter, text: str) -> Recalled:
        return self._recall(meter, text, self._chats)

    def answer(self, meter: Meter, prompt: str, found: Recalled) -> Reply:
        """Neither the prompt nor the reply is remembered."""
        history = [] if self.memory else self.messages
        return self._complete(meter, found, [*history, Message("user", prompt)])

    def _recall(self, meter: Meter, text: str, chats: list[list[Message]]) -> Recalled:
        if not (self.memory and chats and text.strip()):
            return Recalled()
        for number, chat in enumerate(chats):
            if self._stored.get(number) != len(chat):
                self.memory.insert(trajectory(number, chat))
                self._stored[number] = len(chat)
        return self.memory.recall(meter, text)

    def _complete(self, meter: Meter, found: Recalled, messages: list[Message]) -> Reply:
        sent = msgspec.to_builtins(messages)
        if self.memory:
            system = self.prompts.render("assistant.md", evidence=found.text)
            sent.insert(0, {"role": "system", "content": system})
        # A `Conversation` holds only replies that it got itself, so the history goes in whole.
        body = self.endpoint.extra_body | {"messages": sent}
        return meter.ask(self.endpoint.model_copy(update={"extra_body": body}), "", "")
