"""The Responses API, used statelessly: the server keeps nothing between calls."""

from collections.abc import Sequence
from dataclasses import asdict

from runbook.llm.endpoint import Endpoint
from runbook.llm.messages import Json, Part, Reply, Tool, ToolCall, Turn, Usage, images_of, text_of

PATH = "/responses"
_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt")  # these refuse a request for its encrypted form


def write(endpoint: Endpoint, system: str, turns: Sequence[Turn], tools: Sequence[Tool]) -> Json:
    items: list[Json] = []
    for turn in turns:
        for call, parts in turn.results:
            output = _content(parts) if images_of(parts) else text_of(parts)
            items.append({"type": "function_call_output", "call_id": call.id, "output": output})
        if turn.user:
            items.append({"type": "message", "role": "user", "content": _content(turn.user)})
        items += turn.said
    reasons = not endpoint.model.removeprefix("ft:").startswith(_WITHOUT_REASONING)
    return {
        "instructions": system or None,
        "input": items,
        "tools": [{"type": "function", **asdict(tool), "strict": False} for tool in tools] or None,
        "parallel_tool_calls": True if tools else None,
        "store": False,
        "include": ["reasoning.encrypted_content"] if reasons else None,
        "reasoning": {"effort": endpoint.reasoning_effort} if endpoint.reasoning_effort else None,
        "max_output_tokens": endpoint.max_output_tokens,
    }


def _content(parts: list[Part]) -> list[Json]:
    return [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": part.url, "detail": "auto"}
        for part in parts
    ]


def read(endpoint: Endpoint, document: Json) -> tuple[Reply, list[Json]]:
    if (status := document.get("status")) in ("cancelled", "failed"):
        raise endpoint.abandoned(status)
    output = document["output"]
    messages = [item for item in output if item["type"] == "message"]
    answers = [item for item in messages if item.get("phase") != "commentary"] or messages
    text = "\n\n".join(
        "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
        for item in answers
    )
    calls = [_call(item) for item in output if item["type"] == "function_call"]
    counts = document.get("usage") or {}
    usage = Usage(
        int(counts.get("input_tokens") or 0),
        int(counts.get("output_tokens") or 0),
        int((counts.get("input_tokens_details") or {}).get("cached_tokens") or 0),
    )
    return Reply(text, calls, usage, cut_off=status == "incomplete"), _echo(output)


def _call(item: Json) -> ToolCall:
    return ToolCall(item["call_id"], item["name"], item.get("arguments") or "{}")


def _echo(output: list[Json]) -> list[Json]:
    """The output as history, without reasoning that is a bare id or that led to nothing."""
    kept = [
        item | {"arguments": _call(item).arguments_as_history}
        if item["type"] == "function_call"
        else item
        for item in output
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    # An item's id ties it to the reasoning before it, and is refused if that is gone.
    unwanted = "id" if len(kept) < len(output) else None
    while kept and kept[-1]["type"] == "reasoning":
        kept.pop()
    return [
        {key: value for key, value in item.items() if value is not None and key != unwanted}
        for item in kept
    ]
