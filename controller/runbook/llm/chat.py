"""The chat-completions API, as OpenAI, vLLM, llama.cpp and Ollama serve it."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict

from runbook.llm.endpoint import Endpoint
from runbook.llm.messages import Json, Part, Reply, Tool, ToolCall, Turn, Usage, images_of, text_of

PATH = "/chat/completions"
_REASONING = ("reasoning", "reasoning_content", "reasoning_details")


def write(endpoint: Endpoint, system: str, turns: Sequence[Turn], tools: Sequence[Tool]) -> Json:
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    for turn in turns:
        messages += _told(turn) + turn.said
    limit = "max_completion_tokens" if endpoint.is_openai else "max_tokens"
    return {
        "messages": messages,
        "tools": [{"type": "function", "function": asdict(tool)} for tool in tools] or None,
        # llama.cpp has to be asked; OpenAI needs no asking, and some of its models refuse it.
        "parallel_tool_calls": True if tools and not endpoint.is_openai else None,
        "reasoning_effort": endpoint.reasoning_effort,
        limit: endpoint.max_output_tokens,
    }


def _told(turn: Turn) -> list[Json]:
    """Tool messages take only text and must come together, so their images follow them."""
    messages: list[Json] = []
    user: list[Part] = []
    for call, parts in turn.results:
        images = images_of(parts)
        text = text_of(parts) or ("The image follows." if images else "")
        messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
        if images:
            user += [f"From {call.name} ({call.id}):", *images]
    if user := user + turn.user:
        content = [_content(part) for part in user] if images_of(user) else text_of(user)
        messages.append({"role": "user", "content": content})
    return messages


def _content(part: Part) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.url}}


def read(endpoint: Endpoint, document: Json) -> tuple[Reply, list[Json]]:
    choice = document["choices"][0]
    if (ending := choice.get("finish_reason")) in ("abort", "error"):  # from vLLM and gateways
        raise endpoint.abandoned(ending)
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    reasoning = message.get("reasoning") or message.get("reasoning_content") or ""
    said: Json = {"role": "assistant", "content": content}
    calls: list[ToolCall] = []
    for sent in message.get("tool_calls") or []:
        calls.append(call := _call(sent, taken={call.id for call in calls}))
        said.setdefault("tool_calls", []).append(_echo(sent, call))
    if calls:  # thinking models need their thoughts back while they use tools
        said |= {key: message[key] for key in _REASONING if message.get(key)}
    text = content if content.strip() else reasoning.strip()
    if not calls:
        said["content"] = text
    counts = document.get("usage") or {}
    usage = Usage(
        int(counts.get("prompt_tokens") or 0),
        int(counts.get("completion_tokens") or 0),
        int((counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
    )
    cut_off = ending in ("length", "content_filter")
    return Reply(text, calls, usage, cut_off=cut_off), [said]


def _call(sent: Json, taken: set[str]) -> ToolCall:
    arguments = sent["function"].get("arguments") or "{}"
    has_id = sent.get("id") and sent["id"] not in taken
    return ToolCall(
        id=sent["id"] if has_id else uuid.uuid4().hex[:9],  # Mistral's templates demand nine
        name=sent["function"]["name"],
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
    )


def _echo(sent: Json, call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments_as_history}
    signature = {"extra_content": sent["extra_content"]} if sent.get("extra_content") else {}
    return {"id": call.id, "type": "function", "function": function, **signature}
