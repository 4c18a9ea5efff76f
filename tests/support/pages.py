"""Small web runs, written as outlines."""

from itertools import count

from runbook import State, Trajectory


def tree(title, *lines):
    """Each leading space of a line is a level. Elements get ids from 1, in order."""
    ids, written = count(1), [f"RootWebArea '{title}'"]
    for line in lines:
        node = line.lstrip(" ")
        id = "" if node.startswith("StaticText") else f"[{next(ids)}] "
        written.append("\t" * (len(line) - len(node) + 1) + id + node)
    return "\n".join(written)


def page(title, *lines, **fields):
    url = f"http://shop.example/{title.lower().replace(' ', '-')}"
    return State(**{"url": url, "observation": tree(title, *lines)} | fields)


def run(id, *states, **fields):
    return Trajectory(id=id, states=list(states), **fields)


def message(text, role="user", **fields):
    return State(kind="message", role=role, observation=text, **fields)


def tool(operation, action, output="", **fields):
    metadata = {"operation": operation, "paths": [action] if operation == "edit" else []}
    return State(kind="tool_result", action=action, observation=output, metadata=metadata, **fields)


def cited(evidence):
    return [
        f"{span.trajectory_id}:{index}"
        for span in evidence.spans
        for index in range(span.start_state_index, span.end_state_index + 1)
    ]
