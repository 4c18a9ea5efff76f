"""What the host does for helpers: a few JSON requests, bound to one haystack."""

import re
from functools import cached_property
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
_PLACE = re.compile(r"\b(\d{1,9}):(\d{1,9})\b")

Json = dict[str, Any]
Limit = Annotated[int, Meta(ge=1, le=100)]
Words = Annotated[str, Meta(max_length=10_000)]


class Request(Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Search(Request):
    words: Words = ""
    phrase: Words = ""
    url: str = ""
    trajectory: str = ""
    limit: Limit = 8


class Around(Request):
    """Hits for lines that a helper found itself, by file: `STATE:LINE STATE:LINE`."""

    lines: dict[str, str]
    url: str = ""
    limit: Limit = 8


class File(Request):
    trajectory: str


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
        kinds = Search | Around | File | State | Timeline | Diff | Submit
        match msgspec.convert(well_formed(request), kinds):
            case Search() as asked:
                return hits.search(haystack, **msgspec.structs.asdict(asked)).model_dump()
            case Around(lines, url, limit):
                by_state = self._by_state(lines)
                return hits.around(haystack, by_state, url=url, limit=limit).model_dump()
            case File(trajectory):
                return {"name": file_name(haystack.ids[haystack.run(trajectory)])}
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

    @cached_property
    def _states_of_files(self) -> dict[str, range]:
        starts = self._haystack.starts.tolist()
        files = map(file_name, self._haystack.ids)
        return dict(zip(files, map(range, starts, starts[1:]), strict=True))

    def _by_state(self, lines: dict[str, str]) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for file, places in lines.items():
            states = self._states_of_files.get(file, range(0))
            for index, line in _PLACE.findall(places):
                if (state := states.start + int(index)) < states.stop:
                    found.setdefault(state, []).append(int(line) - 1)
        return found
