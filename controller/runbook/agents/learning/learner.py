"""Asks the model for notes after a query, and checks them."""

import logging
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict

import msgspec

from runbook.agents.learning.notes import Note, Notes
from runbook.agents.submission import Referee
from runbook.agents.trace import Call, Learning, Trace, Turn, keep
from runbook.errors import RunbookError
from runbook.evidence import browsing
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.model import Evidence, Span
from runbook.kit import Kit
from runbook.llm import Conversation, Endpoint, Tool
from runbook.masking import mask
from runbook.search.haystack import Haystack
from runbook.search.terms import terms
from runbook.store import Scope
from runbook.trajectory import well_formed

MAX_PER_QUERY = 3
MAX_CHARACTERS = 300
MAX_CITATIONS = 4
LEARNING_SECONDS = 120

_log = logging.getLogger("runbook")
_LABEL = re.compile(r"(?i:\\boxed|\banswer\s*(?:is\b|was\b|:)|\bcorrect (?:answer|option|choice))")

KEEP_NOTE = Tool(
    "keep_note",
    f"Keep one note for later queries. Call it up to {MAX_PER_QUERY} times, or not at all.",
    {
        "type": "object",
        "properties": {
            "text": {"type": "string", "description": f"At most {MAX_CHARACTERS} characters."},
            "citations": {
                "type": "array",
                "items": {"type": "string"},
                "description": f"1 to {MAX_CITATIONS} states of the evidence, each as ID:STATE.",
            },
        },
        "required": ["text", "citations"],
    },
)


class Learner:
    """Learns from one query at a time, in the background."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._thread = ThreadPoolExecutor(1, "learning")

    def start(
        self, endpoint: Endpoint, kit: Kit, inquiry: Inquiry, evidence: Evidence, trace: Trace
    ) -> None:
        if evidence.spans:
            copy = evidence.model_copy(deep=True)  # the caller's is theirs to change
            self._thread.submit(self._learn, endpoint, kit, inquiry, copy, trace)

    def close(self) -> None:
        # Evidence that was printed to a pipe must not wait in a buffer meanwhile.
        with suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        self._thread.shutdown()

    def _learn(
        self, endpoint: Endpoint, kit: Kit, inquiry: Inquiry, evidence: Evidence, trace: Trace
    ) -> None:
        learning = Learning()
        try:
            self._keep_notes(endpoint, kit, inquiry, evidence, trace, learning)
        except Exception as error:
            learning.error = str(error) if isinstance(error, RunbookError) else repr(error)
            _log.warning("Nothing was learned: %s", learning.error)
        trace.learning = learning
        try:
            if evidence.trace:
                keep(trace, self._scope)
        except (RunbookError, OSError) as error:
            _log.warning("The learning call was not added to the trace: %s", error)

    def _keep_notes(
        self,
        endpoint: Endpoint,
        kit: Kit,
        inquiry: Inquiry,
        evidence: Evidence,
        trace: Trace,
        learning: Learning,
    ) -> None:
        ids = sorted({span.trajectory_id for span in evidence.spans})
        self._require_unchanged(inquiry.haystack, ids)
        # Without the agent's own note, whose writer saw other trajectories too.
        shown = [item.value for item in evidence.items if item.type == "text"]
        instructions = kit.render("workflows/prompts/learn.md")
        conversation = Conversation(endpoint, instructions, [KEEP_NOTE])
        conversation.add_user([*shown[bool(evidence.note) :], f"# Question\n{inquiry.text}"])
        reply = conversation.reply(seconds=LEARNING_SECONDS)
        calls = [Call(call.name, call.arguments, "Not kept: too many.") for call in reply.calls]
        learning.turn = Turn(reply.seconds, **asdict(reply.usage), text=reply.text, calls=calls)
        for call in calls[:MAX_PER_QUERY]:
            try:
                note = _checked(call.arguments, inquiry, evidence)
                with self._scope.store.database.write():
                    self._require_unchanged(inquiry.haystack, ids)
                    Notes(self._scope).add(Note(note.text, note.citations, ids, trace.time))
                call.output = "Kept."
            except (RunbookError, msgspec.DecodeError) as error:
                call.output = f"Not kept: {error}"

    def _require_unchanged(self, haystack: Haystack, ids: list[str]) -> None:
        for id in ids:
            run, entry = haystack.run(id), self._scope.find(id)
            version = (haystack.run_numbers[run], haystack.generation(run))
            if not entry or (entry.number, entry.generation) != version:
                raise RunbookError("A cited trajectory has changed or been forgotten.")


def _checked(arguments: str, inquiry: Inquiry, evidence: Evidence) -> Note:
    note = msgspec.json.decode(well_formed(arguments), type=Note)
    text = " ".join(mask(note.text).split())
    if not terms(text) or len(text) > MAX_CHARACTERS:
        raise RunbookError(f"it must have words, and at most {MAX_CHARACTERS} characters.")
    if _LABEL.search(text):
        raise RunbookError("it gives an answer, not a place.")
    if not 1 <= len(note.citations) <= MAX_CITATIONS:
        raise RunbookError(f"it must have 1 to {MAX_CITATIONS} citations.")
    spans = list(_spans(note.citations, inquiry.haystack, evidence))
    referee = Referee(inquiry, evidence.mode, Trace(inquiry.text, evidence.mode))
    referee.submit(msgspec.json.encode({"note": text, "spans": [*map(dict, spans)]}).decode())
    if not referee.evidence:
        raise RunbookError("a quote in it stands in no state that it cites.")
    return Note(text, list(dict.fromkeys(map(str, spans))))


def _spans(citations: list[str], haystack: Haystack, evidence: Evidence) -> Iterator[Span]:
    shown = {
        (span.trajectory_id, index)
        for span in evidence.spans
        for index in range(span.start_state_index, span.end_state_index + 1)
    }
    for citation in citations:
        places = [haystack.place(state) for state in browsing.locate(haystack, citation)[1] or ()]
        if not places or not shown.issuperset(places):
            raise RunbookError(f"{citation} is not a state of the evidence.")
        (id, first), (_, last) = places[0], places[-1]
        yield Span(trajectory_id=id, start_state_index=first, end_state_index=last)
