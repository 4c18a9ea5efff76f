"""A conversation with a model, the same over both APIs."""

import time
from collections.abc import Sequence
from dataclasses import replace

from runbook.llm import chat, responses
from runbook.llm.endpoint import Endpoint, ModelError
from runbook.llm.image import Image
from runbook.llm.messages import Json, Part, Reply, Tool, ToolCall, Turn, text_of
from runbook.llm.transport import request

_NO_IMAGE = "[An image is left out here: this model takes only text.]"


class Conversation:
    """A failed `reply` changes nothing, so it can be tried again."""

    def __init__(self, endpoint: Endpoint, system: str, tools: Sequence[Tool] = ()) -> None:
        self.endpoint = endpoint
        self.system = system
        self.tools = tuple(tools)
        self._takes_only_text = False
        self._turns = [Turn()]

    def add_user(self, parts: Part | Sequence[Part]) -> None:
        self._turns[-1].user += _listed(parts)

    def add_result(self, call: ToolCall, parts: Part | Sequence[Part]) -> None:
        self._turns[-1].results.append((call, _listed(parts)))

    def reply(self, *, require: str | None = None, seconds: float | None = None) -> Reply:
        """Asks the model. `require` names the tool to call; `seconds` includes the retries."""
        started = time.monotonic()
        deadline = None if seconds is None else started + seconds
        text_only = [_without_images(turn) for turn in self._turns]
        turns = text_only if self._takes_only_text else self._turns
        try:
            reply, said = self._ask(turns, require, deadline)
        except ModelError as error:
            if turns == text_only or not error.refuses_images:
                raise
            reply, said = self._ask(text_only, require, deadline)
            self._takes_only_text = True
        self._turns[-1].said = said
        self._turns.append(Turn())
        seconds = time.monotonic() - started
        return replace(reply, seconds=seconds, images_dropped=self._takes_only_text)

    def _ask(
        self, turns: list[Turn], require: str | None, deadline: float | None
    ) -> tuple[Reply, list[Json]]:
        endpoint = self.endpoint
        api = responses if endpoint.resolved_api == "responses" else chat
        # llama.cpp and Ollama ignore a choice by name, so the other tools are withdrawn instead.
        tools = [tool for tool in self.tools if require in (None, tool.name)]
        if require and not tools:
            raise ValueError(f"the conversation has no tool named {require!r}")
        fields = {
            "model": endpoint.model,
            **api.write(endpoint, self.system, turns, tools),
            "tool_choice": "required" if require else None,
            "temperature": endpoint.temperature,
            "top_p": endpoint.top_p,
            **endpoint.extra_body,
        }
        body = {key: value for key, value in fields.items() if value is not None}
        document = request(endpoint, api.PATH, body, deadline)
        try:
            reply, said = api.read(endpoint, document)
        except (LookupError, TypeError, AttributeError, ValueError):
            problem = f"sent no reply; check that it serves OpenAI's {endpoint.resolved_api} API"
            raise endpoint.error(problem) from None
        if document.get("system_fingerprint") == "fp_ollama":
            self._check_all_was_read(turns, reply.usage.input_tokens)
        return reply, said

    def _check_all_was_read(self, turns: list[Turn], tokens: int) -> None:
        """Ollama cuts a prompt to its context without a word, and no token spans two words."""
        results = [parts for turn in turns for _, parts in turn.results]
        told = [self.system, *map(text_of, results + [turn.user for turn in turns])]
        words = sum(len(text.split()) for text in told)
        if 0 < tokens < words:
            problem = f"read only {tokens:,} tokens of a prompt of {words:,} words"
            raise self.endpoint.error(f"{problem}; raise its OLLAMA_CONTEXT_LENGTH", 400)


def ask(
    endpoint: Endpoint, system: str, parts: Part | Sequence[Part], *, seconds: float | None = None
) -> Reply:
    conversation = Conversation(endpoint, system)
    conversation.add_user(parts)
    return conversation.reply(seconds=seconds)


def _listed(parts: Part | Sequence[Part]) -> list[Part]:
    return [parts] if isinstance(parts, str | Image) else list(parts)


def _without_images(turn: Turn) -> Turn:
    def texts(parts: list[Part]) -> list[Part]:
        return [part if isinstance(part, str) else _NO_IMAGE for part in parts]

    return Turn([(call, texts(parts)) for call, parts in turn.results], texts(turn.user), turn.said)
