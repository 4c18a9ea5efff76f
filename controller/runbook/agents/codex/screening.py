"""What may pass from the sandbox to the endpoint.

Any command can write a request, so it is rebuilt from the types below. What they do not name is
dropped: hosted tools, remote files and images, and references to what the provider has stored.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from runbook.llm.messages import Json

_REMOTE_SCHEMA = re.compile(rb'"\$(?:ref|dynamicRef|recursiveRef)":"(?!#)')


class Request(Struct):
    input: list[Json] | str
    instructions: str | None = None
    tools: list[Json] | None = None


class _Typed(Struct, tag_field="type", omit_defaults=True):
    pass


class _InputText(_Typed, tag="input_text"):
    text: str


class _OutputText(_Typed, tag="output_text"):
    text: str


class _InlineImage(_Typed, tag="input_image"):
    image_url: Annotated[str, Meta(pattern=r"\Adata:image/(png|jpeg|webp|gif);base64,")]
    detail: Literal["auto", "low", "high", "original"] | None = None


class _Message(_Typed, tag="message"):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[Json]


class _FunctionCall(_Typed, tag="function_call"):
    call_id: str
    name: str
    arguments: str


class _CustomCall(_Typed, tag="custom_tool_call"):
    call_id: str
    name: str
    input: str


class _FunctionOutput(_Typed, tag="function_call_output"):
    call_id: str
    output: str | list[Json]


class _CustomOutput(_FunctionOutput, tag="custom_tool_call_output"):
    pass


class _Tool(_Typed):
    name: str
    description: str | None = None


class _Function(_Tool, tag="function"):
    parameters: Json | None = None
    strict: bool | None = None


class _Custom(_Tool, tag="custom"):
    format: dict[Literal["type", "syntax", "definition"], str] | None = None


class _Namespace(_Tool, tag="namespace"):
    tools: list[Json] = []


_ITEMS = _Message | _FunctionCall | _CustomCall | _FunctionOutput | _CustomOutput
_TEXTS = _InputText | _OutputText


def items(request: Request, said: Mapping[str, Json], *, images: bool = True) -> list[Json]:
    """`said` has the endpoint's own output by id. That alone goes back with its ids."""
    if isinstance(request.input, str):
        return [user_message(request.input)]
    kept: list[Json] = []
    for item in request.input:
        if original := said.get(str(item.get("id"))):
            kept.append(original)
            continue
        for allowed in _allowed([{"type": "message"} | item], _ITEMS):
            for field in ("content", "output"):
                if isinstance(parts := allowed.get(field), list):
                    kinds = _TEXTS | _InlineImage if images else _TEXTS
                    allowed[field] = list(_allowed(parts, kinds)) or "[not shown]"
            kept.append(allowed)
    return kept


def tools(request: Request) -> list[Json]:
    kept = []
    for tool in _allowed(request.tools or [], _Function | _Custom | _Namespace):
        if tool["type"] == "namespace":
            tool["tools"] = list(_allowed(tool.get("tools", []), _Function | _Custom))
        if tool.get("tools") != [] and not _REMOTE_SCHEMA.search(msgspec.json.encode(tool)):
            kept.append(tool)
    return kept


def user_message(text: str) -> Json:
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def _allowed(values: list[Json], kinds: Any) -> Iterator[Json]:
    for value in values:
        with suppress(msgspec.ValidationError):
            yield msgspec.to_builtins(msgspec.convert(value, kinds))
