"""What a conversation is made of, whichever API carries it."""

import json
from dataclasses import dataclass, field
from typing import Any

from runbook.llm.image import Image

Part = str | Image
Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not valid JSON

    @property
    def arguments_as_history(self) -> str:
        """Servers parse the history's arguments, so broken ones would fail every later turn."""
        try:
            return self.arguments if isinstance(json.loads(self.arguments), dict) else "{}"
        except ValueError:
            return "{}"


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # counted in input_tokens too

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[ToolCall] = field(default_factory=list)
    usage: Usage = Usage()
    seconds: float = 0.0
    cut_off: bool = False
    images_dropped: bool = False


@dataclass
class Turn:
    """What the model is told, and then what it said, in its API's own form."""

    results: list[tuple[ToolCall, list[Part]]] = field(default_factory=list)
    user: list[Part] = field(default_factory=list)
    said: list[Json] = field(default_factory=list)


def text_of(parts: list[Part]) -> str:
    return "\n\n".join(part for part in parts if isinstance(part, str))


def images_of(parts: list[Part]) -> list[Image]:
    return [part for part in parts if isinstance(part, Image)]
