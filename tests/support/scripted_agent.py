"""Scripts for `ScriptedModel` that play the agent. They test the plumbing, never accuracy.

with ScriptedModel(searcher) as model:
    Memory(store, model="scripted", base_url=model.base_url).query("...")
"""

import re
import shlex

from tests.support.scripted_model import Call

_HEADER = re.compile(r"(?m)^## (\S+):(\d+) · ")
_NUMBERED = re.compile(r"(?m)^(\d+)\|")


def shell(command):
    return Call("shell", {"command": command})


def span(citation, lines=None):
    """`ID:STATE` or `ID:FIRST-LAST`, as `submit` takes it."""
    id, _, states = citation.rpartition(":")
    first, _, last = states.partition("-")
    fields = {"trajectory_id": id, "start_state_index": int(first)}
    return fields | {"end_state_index": int(last or first), "lines": lines}


def submit(*spans, note=""):
    spans = [span(each) if isinstance(each, str) else each for each in spans]
    return Call("submit", {"note": note, "spans": spans})


def in_order(*replies):
    """A reply for each turn. The last is repeated."""
    return lambda request: replies[min(request.turn, len(replies) - 1)]


def found_in(text):
    """A span for each state that the text shows, narrowed to the lines that it shows."""
    parts = _HEADER.split(text)[1:]
    return [
        span(f"{id}:{state}", ",".join(_NUMBERED.findall(body)) or None)
        for id, state, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def picker(request):
    """Submits the first candidates at once. This also serves quick mode."""
    return submit(*found_in(request.user_text)[:3])


def searcher(request):
    """Searches for the question's words, reads around the best hit, and submits the hits."""
    if request.turn == 0:
        question = request.user_text.removeprefix("# Question\n").partition("\n\n#")[0]
        return shell(f"search --limit 3 -- {shlex.quote(question[:2000])}")
    hits = found_in(request.results[0])
    if request.turn == 1 and hits:
        id, state = hits[0]["trajectory_id"], hits[0]["start_state_index"]
        return [
            shell(f"show {shlex.quote(f'{id}:{state}')}"),
            shell(f"timeline {shlex.quote(id)}"),
        ]
    return submit(*hits, note=f"The search found {len(hits)} pages.")
