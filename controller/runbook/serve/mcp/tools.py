"""The tools. A class's docstring and fields are what the client's model reads."""

import hashlib
from abc import abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from mcp.types import ContentBlock, TextContent
from pydantic import Field, StringConstraints

from runbook.errors import RunbookError
from runbook.evidence.display import hits_text, shown_text
from runbook.evidence.model import Item
from runbook.formats import projects
from runbook.masking import mask
from runbook.memory import Memory
from runbook.search.haystack import Filter
from runbook.search.views import one_line
from runbook.serve.mcp import replies
from runbook.serve.mcp.filters import Filters, Request
from runbook.settings import Mode
from runbook.trajectory import State, Trajectory

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Budget = Annotated[
    int, Field(ge=100, le=replies.MAX_TOKENS, description="The most text to return, in tokens.")
]
Images = Annotated[
    int, Field(ge=0, le=replies.MAX_IMAGES, description="The most screenshots to return.")
]
Offset = Annotated[int, Field(ge=0, description="Where to go on from, as a cut reply gives it.")]

EMPTY = "Memory is empty: `remember` adds a note, and the user adds logs with `runbook ingest`."


class Tool(Request):
    @abstractmethod
    def run(self, memory: Memory, mode: Mode) -> list[ContentBlock]: ...


class Query(Filters, Tool):
    """Ask how something was done before. Returns the passages of past coding sessions, web runs
    and notes that bear on the question, best first, word for word and with citations (ID:STEP).
    Start here: before a task that may have been done already, or on an error that may have been
    seen. The closest passages come back even when none answers the question, so judge them."""

    question: Words = Field(
        description="A whole question. Include exact errors, commands, file or page names."
    )
    image: str | None = Field(None, description="The path of a screenshot that goes with it.")
    budget: Budget = replies.DEFAULT_TOKENS
    images: Images = 2

    def run(self, memory: Memory, mode: Mode) -> list[ContentBlock]:
        evidence = memory.query(
            self.question, self.image, mode, self.budget, self.images, **self.limits()
        )
        # These can quote a model or its server, so they go inside the data.
        warnings = [Item(type="text", value=one_line(text, 200)) for text in evidence.warnings[:2]]
        if not evidence.items:
            return _nothing(memory, self, warnings)
        items, remarks = replies.fitted(evidence.items, self.budget)
        made = f"Made in {evidence.mode} mode" + f", as {mode} mode failed" * bool(
            evidence.fallback
        )
        more = "`show` gives a cited step whole; a larger `budget` gives more."
        return replies.framed(items + warnings, [*remarks, f"{made}. {more}"])


class Search(Filters, Tool):
    """Find the steps that hold certain words, such as an error message, an identifier, a file name
    or a button's label. Returns a short excerpt and a citation (ID:STEP) for each hit. For a
    question, use `query`."""

    words: Words = Field(description='Words to rank by. A "phrase in double quotes" must match.')
    url: str = Field("", description="Only web pages whose address holds this.")
    limit: int = Field(8, ge=1, le=50, description="The most hits.")
    budget: Budget = replies.DEFAULT_TOKENS
    offset: Offset = 0

    def run(self, memory: Memory, mode: Mode) -> list[ContentBlock]:
        found = memory.search(self.words, url=self.url, limit=self.limit, only=self.only())
        if found.remark:
            return replies.framed([], [found.remark])
        if not found.hits:
            return _nothing(memory, self)
        part, remarks = replies.page(hits_text(found), self.offset, self.budget)
        return replies.framed([part], remarks)


class Show(Tool):
    """Read what a citation from `query` or `search` points to. A run's id alone gives its goal,
    its outcome and a line for each step; with step numbers it gives those steps whole."""

    citation: str = Field(description="ID, ID:STEP or ID:FIRST-LAST. Steps count from 0.")
    raw: bool = Field(False, description="Pages as they were stored, not in compact form.")
    budget: Budget = replies.DEFAULT_TOKENS
    images: Images = 2
    offset: Offset = 0

    def run(self, memory: Memory, mode: Mode) -> list[ContentBlock]:
        if not memory.scope.has_been_used():
            raise RunbookError(EMPTY)
        shown = memory.show(self.citation, raw=self.raw)
        pictures = []
        for step in shown["steps"]:
            if "lines" in step and not self.offset:
                pictures += [(step["state_index"], path) for path in step["images"]]
            step["images"] = []
        part, remarks = replies.page(shown_text(shown), self.offset, self.budget)
        items = [part]
        for index, path in pictures[: self.images]:
            items += [
                Item(type="text", value=f"Screenshot of step {index}:"),
                Item(type="image", value=path),
            ]
        if left := pictures[self.images :]:
            remarks.append(
                f"Screenshots left out: {len(left)}, from step {left[0][0]} on; "
                "raise `images` or cite fewer steps."
            )
        return replies.framed(items, remarks)


class Remember(Tool):
    """Save a note for later sessions: a fix and its cause, a procedure that worked, a decision,
    or a trap to avoid. It can be found at once with `query` and `search`. Write it to stand
    alone, with the exact commands, errors and paths. Do not save what memory just gave you."""

    note: Words = Field(max_length=20_000, description="What to remember.")
    title: str = Field("", max_length=300, description="One line on what the note is about.")
    project: str | None = Field(
        None, max_length=300, description="Default: the project that the server was started in."
    )
    outcome: Literal["success", "failure"] | None = Field(
        None, description="Whether the approach in the note worked."
    )

    def run(self, memory: Memory, mode: Mode) -> list[ContentBlock]:
        # Masked here, so that the id gives no secret away and the title cuts none in two.
        hide = mask if memory.settings.mask_secrets else str
        text, title = hide(self.note), hide(self.title.strip())
        project = self.project or projects.of_run(str(Path.cwd()), "")
        digest = hashlib.sha256(repr([text, title, project, self.outcome]).encode())
        id, now = f"note-{digest.hexdigest()[:12]}", datetime.now(UTC)
        if memory.scope.find(id):
            return [TextContent(text=f"Already remembered as {id}.")]
        note = Trajectory(
            id=id,
            goal=title or one_line(text.partition("\n")[0], 200),
            source="note",
            project=project,
            started=now,
            ended=now,
            outcome=self.outcome,
            states=[State(kind="message", role="note", time=now, observation=text)],
        )
        memory.insert(note)
        masked = ", with its secrets masked" * ((text, title) != (self.note, self.title.strip()))
        return [TextContent(text=f"Remembered as {id}{masked}.")]


def _nothing(memory: Memory, filters: Filters, warnings: Sequence[Item] = ()) -> list[ContentBlock]:
    """Says why, since a model can only guess at the names of projects and sources."""
    if not memory.scope.has_been_used():
        return replies.framed([], [EMPTY])
    only = filters.only()
    complaints = memory.complaints(only)
    if warnings and not complaints:
        return replies.framed(list(warnings), ["There is no evidence, for the reason given."])
    if only == Filter() or not complaints:
        return replies.framed([], ["Nothing matches: try other words."])
    # They name what is stored, so they go inside the data.
    said = [Item(type="text", value=complaint) for complaint in complaints]
    return replies.framed(said, ["No run is within these filters: change them or leave them out."])
