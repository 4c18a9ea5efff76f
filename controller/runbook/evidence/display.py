"""What `Memory.show` and `Memory.search` return, as plain text."""

from collections.abc import Iterator
from typing import Any

from runbook.evidence.hits import Hits
from runbook.search.views import one_line


def shown_text(shown: dict[str, Any]) -> str:
    facts = [shown["outcome"], f"{shown['states']} states", shown["started"], shown["project"]]
    lines = [" · ".join(filter(None, [f"## run {shown['id']}", *facts]))]
    whole_states = any("lines" in step for step in shown["steps"])
    if shown["goal"]:
        lines.append(f"goal: {one_line(shown['goal'], 300) if whole_states else shown['goal']}")
    for step in shown["steps"]:
        lines += _state(step) if whole_states else [_step(step)]
    return "\n".join(lines)


def hits_text(found: Hits) -> str:
    also = "… and" if found.visits_are_exact else "… and up to"
    texts = [
        hit.text + (f"\n{also} {hit.visits - 1} more states like it" if hit.visits > 1 else "")
        for hit in found.hits
    ]
    ending = ["… more may match: narrow the search, or raise the limit"] if found.more else []
    return "\n\n".join(texts + ending) or found.remark or "Nothing matches."


def _step(step: dict[str, Any]) -> str:
    if step["kind"] == "page":
        told = f"{step['action'] or 'start'} → {one_line(step['title'], 80)}"
    else:
        told = f"{step['title']}: {one_line(step['action'] or step['summary'], 140)}"
    return f"{step['state_index']}. {told}" + (
        f" (FAILED: {step['error']})" if step["error"] else ""
    )


def _state(state: dict[str, Any]) -> Iterator[str]:
    yield f"\n{state['header']}"
    if state["thought"]:
        yield f"thought: {state['thought']}"
    new = set(state["appeared"])
    for number, line in enumerate(state["lines"], 1):
        yield line.replace(line.lstrip(), f"+ {line.lstrip()}", 1) if number in new else line
    yield from (f"gone: {line}" for line in state["gone"])
    yield from (f"screenshot: {path}" for path in state["images"])
