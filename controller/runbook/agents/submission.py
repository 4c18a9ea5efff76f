"""Checks what an agent submits, and renders it as evidence."""

import re
import threading
from collections.abc import Iterator

from pydantic import BaseModel, Field, ValidationError

from runbook.agents.trace import Trace
from runbook.errors import RunbookError
from runbook.evidence import assembly, cited, runs
from runbook.evidence.excerpts import Excerpt, fold
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.model import Evidence, Item
from runbook.search.blocks import unwrapped
from runbook.settings import Mode
from runbook.trajectory import Text

_QUOTES = re.compile(r'"([^"\n]+)"|“([^”\n]+)”')
_LINES = re.compile(r"\s*L?(\d{1,9})(?:\s*-\s*L?(\d{1,9}))?\s*")


class AgentError(RunbookError):
    """The agent cannot arrive at usable evidence."""


class CitedSpan(BaseModel):
    trajectory_id: Text = Field(coerce_numbers_to_str=True)
    start_state_index: int
    end_state_index: int | None = Field(None, description="Inclusive. Omit for one state.")
    lines: str | None = Field(
        None,
        description='For one state: the lines to quote, such as "4-9,15". Cover whole regions.',
        coerce_numbers_to_str=True,
    )


class Submission(BaseModel):
    note: Text = Field(
        description="What the cited states show. Text in double quotes must stand in them."
    )
    spans: list[CitedSpan] = Field(description="Most important first.")


class Referee:
    """Gives one chance to repair a submission. Of a second faulty one it keeps what is sound."""

    def __init__(self, inquiry: Inquiry, mode: Mode, trace: Trace) -> None:
        self.evidence: Evidence | None = None
        self.failure: AgentError | None = None
        self._inquiry, self._mode, self._trace = inquiry, mode, trace
        self._has_refused = False
        self._lock = threading.Lock()

    @property
    def is_done(self) -> bool:
        return bool(self.evidence or self.failure)

    def result(self) -> Evidence:
        if not self.evidence:
            raise self.failure or AgentError("The agent stopped without submitting evidence.")
        return self.evidence

    def submit(self, arguments: str, *, last_chance: bool = False) -> str:
        """Takes a `Submission` as JSON, and returns what to tell the agent."""
        with self._lock, self._trace.timing("evidence"):
            if self.is_done:
                return "The query has already ended."
            note, spans, problems = self._check(arguments)
            if problems and not (self._has_refused or last_chance):
                self._has_refused = True
                return "\n".join(["Not accepted. Mend this and submit once more:", *problems])
            if problems and not spans:
                self.failure = AgentError(f"The agent's submission was unusable: {problems[0]}")
                return str(self.failure)
            self._trace.warnings += [f"Left out of the submission: {each}" for each in problems]
            self.evidence = self._render(note, spans)
            return "Accepted."

    def _check(self, arguments: str) -> tuple[str, list[list[Excerpt]], list[str]]:
        try:
            submission = Submission.model_validate_json(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the arguments"
            return "", [], [f"{place}: {first['msg']}."]
        problems: list[str] = []
        spans = list(self._spans(submission.spans, problems))
        note = submission.note.strip()
        faults = list(self._note_faults(note, [excerpt for span in spans for excerpt in span]))
        return "" if faults else note, spans, problems + faults

    def _spans(self, asked: list[CitedSpan], problems: list[str]) -> Iterator[list[Excerpt]]:
        haystack, limit = self._inquiry.haystack, self._inquiry.max_states
        known: dict[int, Excerpt] = {}
        whole: set[int] = set()
        for span in asked:
            try:
                states = self._states(span)
                if len(known.keys() | states[: limit + 1]) > limit:
                    raise RunbookError(f"with it there would be more than {limit} states.")
                new = [Excerpt.of(haystack, state) for state in states if state not in known]
                if span.lines and len(states) == 1:
                    _narrow(new[0] if new else known[states[0]], span.lines)
            except RunbookError as error:
                problems.append(f"span {span.trajectory_id}:{span.start_state_index}: {error}")
            else:
                known |= {excerpt.state: excerpt for excerpt in new}
                whole.update(() if span.lines or len(states) > 1 else states)
                yield from [new] if new else []
        for state in whole:
            if (lines := known[state].asked) is not None:
                known[state].quoted, known[state].asked = lines, None

    def _states(self, span: CitedSpan) -> range:
        haystack = self._inquiry.haystack
        states = haystack.states(haystack.run(span.trajectory_id))
        first = span.start_state_index
        last = first if span.end_state_index is None else span.end_state_index
        if not 0 <= first <= last < len(states):
            raise RunbookError(f"the trajectory's states are 0 to {len(states) - 1}.")
        return states[first : last + 1]

    def _note_faults(self, note: str, excerpts: list[Excerpt]) -> Iterator[str]:
        """Also marks the lines that the note quotes, so that the reader sees them."""
        if len(note) > (limit := self._inquiry.characters // 2):
            yield f"the note: it is longer than {limit} characters."
        haystack = self._inquiry.haystack
        for found in _QUOTES.finditer(note):
            quote = fold(found[1] or found[2]).strip(".,;: …")
            if any(_mark_quote(excerpt, quote) for excerpt in excerpts):
                continue
            goals = {runs.heading(haystack, haystack.run(e.id), 4000) for e in excerpts}
            if quote in fold("\n".join([self._inquiry.text, *goals])):
                continue
            if thinker := next((e for e in excerpts if quote in fold(e.view.thought)), None):
                thinker.show_thought(quote)
            else:
                yield f"the note: {found[0]} stands in no cited state. Cite it or unquote it."

    def _render(self, note: str, spans: list[list[Excerpt]]) -> Evidence:
        inquiry = self._inquiry
        room = inquiry.characters - len(note) - assembly.SEPARATOR
        sections = cited.sections(inquiry, spans, room)
        if left_out := sum(map(len, spans)) - sum(len(each.excerpts) for each in sections):
            self._trace.warnings.append(f"The budget has no room for {left_out} cited states.")
        first = [Item(type="text", value=note)] if note else []
        items = first + assembly.items(inquiry, sections)
        return Evidence(mode=self._mode, note=note, items=items, spans=assembly.spans(sections))


def _narrow(excerpt: Excerpt, lines: str) -> None:
    count = len(excerpt.lines)
    wanted: set[int] = set()
    for part in lines.split(","):
        found = _LINES.fullmatch(part)
        if not found or not 1 <= int(found[1]) <= min(count, int(found[2] or count)):
            raise RunbookError(f'`lines` takes ranges such as "4-9,15", from 1 to {count}.')
        wanted.update(range(int(found[1]) - 1, min(int(found[2] or found[1]), count)))
    excerpt.asked = wanted | (excerpt.asked or set())


def _mark_quote(excerpt: Excerpt, quote: str) -> bool:
    places = excerpt.lines_with(quote)
    if places and not any(map((excerpt.asked or set()).issuperset, places)):
        excerpt.quoted.update(places[0])
    view = excerpt.view
    around = [excerpt.header, view.step.title, view.step.url, view.step.action, view.step.error]
    return bool(places) or quote in fold(unwrapped([*around, *view.gone, *excerpt.lines]))
