"""What the host does for helpers: a few JSON requests, bound to one haystack."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from runbook.agents.cache import file_name
from runbook.agents.submission import Referee
from runbook.errors import RunbookError
from runbook.evidence import browsing, hits
from runbook.search.haystack import Haystack
from runbook.store import Scope
from runbook.trajectory import well_formed

MAX_STATES_SHOWN = 10

Json = dict[str, Any]
Limit = Annotated[int, Meta(ge=1, le=100)]


class Request(Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Search(Request):
    words: Annotated[str, Meta(max_length=10_000)]
    url: str = ""
    trajectory: str = ""
    limit: Limit = 8


class Around(Request):
    """Hits for lines that a helper found itself, each as its file's name, state and line."""

    lines: list[tuple[str, int, int]]
    url: str = ""
    trajectory: str = ""
    limit: Limit = 8


class State(Request):
    citation: str
    form: Literal["outline", "raw"] = "outline"


class Timeline(Request):
    citation: str


class Diff(Request):
    """With no `before`, the state before `after`."""

    after: str
    before: str = ""


class Submit(Request):
    submission: str


class Primitives:
    def __init__(self, haystack: Haystack, scope: Scope, referee: Referee) -> None:
        self._haystack, self._scope, self._referee = haystack, scope, referee

    def answer(self, request: Json) -> Json:
        haystack = self._haystack
        kinds = Search | Around | State | Timeline | Diff | Submit
        match msgspec.convert(well_formed(request), kinds):
            case Search(words, url, trajectory, limit):
                found = hits.search(haystack, words, url=url, trajectory=trajectory, limit=limit)
                return found.model_dump()
            case Around(lines, url, trajectory, limit):
                by_state = self._by_state(lines, trajectory)
                return hits.around(haystack, by_state, url=url, limit=limit).model_dump()
            case State(citation, form):
                run, states = browsing.locate(haystack, citation)
                states = states or haystack.states(run)
                record = self._scope if form == "raw" else None
                shown = browsing.states(haystack, states[:MAX_STATES_SHOWN], record)
                return {"states": shown, "more": len(states) - len(shown)}
            case Timeline(citation):
                return browsing.timeline(haystack, *browsing.locate(haystack, citation))
            case Diff(after, before):
                second = self.state(after)
                if not before and not haystack.positions[second]:
                    raise RunbookError(f"{after} is the first state, so nothing came before it.")
                return browsing.diff(haystack, self.state(before) if before else second - 1, second)
            case submit:
                return {"reply": self._referee.submit(submit.submission)}

    def state(self, citation: str) -> int:
        states = browsing.locate(self._haystack, citation)[1]
        if not states:
            raise RunbookError(f"Name one state, as in {citation}:0.")
        return states[0]

    def _by_state(self, lines: list[tuple[str, int, int]], only: str) -> dict[int, list[int]]:
        ids = [only] if only else self._haystack.ids
        runs = {file_name(id): self._haystack.run(id) for id in ids}
        starts = self._haystack.starts.tolist()
        found: dict[int, list[int]] = {}
        for file, index, line in lines:
            if (run := runs.get(file)) is not None and 0 <= index < starts[run + 1] - starts[run]:
                found.setdefault(starts[run] + index, []).append(line - 1)
        return found
