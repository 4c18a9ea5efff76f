"""The facade that every interface calls."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from runbook.agents import erasing
from runbook.agents.trace import Trace, Traces, keep
from runbook.errors import RunbookError, UsageError
from runbook.evidence import assembly, browsing, fast, hits
from runbook.evidence.inquiry import (
    DEFAULT_BUDGET,
    DEFAULT_IMAGES,
    DEFAULT_STATES,
    Inquiry,
    checked_look,
)
from runbook.evidence.model import Evidence
from runbook.evidence.passages import Passage, passages
from runbook.search import filtering
from runbook.search.haystack import Filter, Haystack
from runbook.search.index import Index
from runbook.settings import Mode, Settings
from runbook.store import Scope, Store, Written
from runbook.trajectory import State, Trajectory, well_formed

if TYPE_CHECKING:
    from runbook.agents.crew import Crew

FilePath = str | os.PathLike[str]
MAX_QUESTION_LENGTH = 1_000_000


class Memory:
    """One scope of a store. Threads may share it. Keywords are `Settings`, such as `model`."""

    def __init__(
        self, store_dir: FilePath | Store | None = None, scope: str | None = None, **settings: Any
    ) -> None:
        folder = store_dir.folder if isinstance(store_dir, Store) else store_dir
        self.settings = Settings.load(store=folder, scope=scope, **settings)
        self.store = store_dir if isinstance(store_dir, Store) else Store(self.settings.store)
        self.scope = Scope(self.store, self.settings.scope, mask_secrets=self.settings.mask_secrets)
        self.index = Index(self.scope)

    @classmethod
    def existing(
        cls, store_dir: FilePath | None = None, scope: str | None = None, **settings: Any
    ) -> Self:
        """Refuses a missing store or an unknown scope, which are most often typing mistakes."""
        store = Store(Settings.load(store=store_dir).store, create=False)
        memory = cls(store, scope, **settings)
        if not memory.scope.has_been_used():
            names = store.scope_names()
            known = ", ".join(names[:8]) + ", …" * (len(names) > 8)
            fix = f"choose one of {known} with --scope" if names else "run `runbook ingest` first"
            raise RunbookError(f"The store has nothing in scope {memory.scope.name!r}: {fix}.")
        return memory

    def insert(
        self, trajectory: Trajectory | Mapping[str, Any], root: FilePath | None = None
    ) -> Written:
        """Store and index a trajectory. An LME-V2 dict's screenshot paths start at `root`."""
        if not isinstance(trajectory, Trajectory):
            from runbook.formats.lme_v2 import convert

            trajectory = convert(dict(trajectory), Path(root) if root else None)
        written = self.scope.put(trajectory)
        self.index.catch_up()
        return written

    def append(self, trajectory_id: str, states: Iterable[State]) -> Written:
        """Add states to a stored trajectory. Its citations stay valid."""
        written = self.scope.append(trajectory_id, states)
        self.index.catch_up()
        return written

    def query(
        self,
        text: str,
        image: FilePath | None = None,
        mode: Mode | None = None,
        budget: int = DEFAULT_BUDGET,
        images: int = DEFAULT_IMAGES,
        trajectory_ids: Iterable[str] | None = None,
        *,
        max_states: int = DEFAULT_STATES,
        project: str | None = None,
        source: str | None = None,
        outcome: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Evidence:
        started = time.perf_counter()
        mode = mode or self.settings.default_mode
        _check(text, mode, budget, images, max_states)
        _check_size(text)
        if isinstance(trajectory_ids, str):
            raise UsageError("`trajectory_ids` takes a list of ids, not one string.")
        ids = None if trajectory_ids is None else frozenset(map(well_formed, trajectory_ids))
        trace = Trace(well_formed(text), mode, image=str(image) if image else None)
        if mode != "fast":
            self.crew.prepare(mode)
        evidence, only = Evidence(mode=mode), Filter(ids, project, source, outcome, since, until)
        try:
            with self.index.reading(only) as haystack:
                trace.warnings += filtering.complaints(haystack, only)
                inquiry, picture = None, Path(image) if image else None
                if haystack is not None and len(haystack):
                    inquiry = Inquiry(haystack, trace.question, picture, budget, images, max_states)
                    trace.reads(haystack)
                    evidence = _fast(inquiry) if mode == "fast" else evidence
                elif picture:
                    checked_look(picture)
            if inquiry and mode != "fast":
                evidence = self._with_model(inquiry, mode, trace)
            if inquiry and evidence.mode == "fast" and not evidence.items:
                trace.warnings += _why_empty(inquiry)
        except RunbookError as error:
            trace.error = str(error)
            raise
        finally:
            self.finish(evidence, trace, time.perf_counter() - started)
        if self.settings.learn and inquiry and evidence.mode != "fast":
            self.crew.learn(inquiry, evidence, trace)
        return evidence

    def recall(
        self, text: str, image: FilePath | None = None, limit: int = DEFAULT_STATES
    ) -> list[Passage]:
        """Fast mode's best states one by one, with no budget over them all and no trace."""
        _check_size(text)
        with self.index.reading(Filter()) as haystack:
            if haystack is None or not len(haystack) or limit < 1:
                return []
            picture = Path(image) if image else None
            return passages(Inquiry(haystack, well_formed(text), picture, max_states=limit))

    def finish(self, evidence: Evidence, trace: Trace, seconds: float) -> None:
        """Complete the evidence and its trace from each other, and keep the trace."""
        evidence.seconds = trace.seconds = seconds
        evidence.warnings, evidence.usage = trace.warnings, trace.usage()
        trace.note, trace.spans = evidence.note, [span.model_dump() for span in evidence.spans]
        if self.settings.traces:
            try:
                path = keep(trace, self.scope)
                evidence.trace = str(path) if path else None
            except OSError as error:
                evidence.warnings.append(f"The trace was not kept: {error.strerror}.")

    @contextmanager
    def haystack(self, only: Filter | None = None) -> Iterator[Haystack]:
        with self.index.reading(only or Filter()) as haystack:
            if haystack is None:
                raise RunbookError(f"The store has nothing in scope {self.scope.name!r}.")
            yield haystack

    def complaints(self, only: Filter) -> list[str]:
        """A sentence for each thing amiss with a filter, such as a mistyped project."""
        with self.index.reading(only) as haystack:
            return filtering.complaints(haystack, only)

    def search(
        self, words: str, *, url: str = "", limit: int = 10, only: Filter | None = None
    ) -> hits.Hits:
        """A hit for each page. A phrase in double quotes must match as it stands."""
        if not words.strip():
            raise UsageError("The search is empty.")
        _check_size(words)
        with self.index.reading(only or Filter()) as haystack:
            if haystack is None:
                return hits.Hits()
            return hits.search(haystack, well_formed(words), url=url, limit=limit)

    def show(self, citation: str, *, raw: bool = False) -> dict[str, Any]:
        """`ID` gives the trajectory's steps; `ID:3` and `ID:3-5` give those states whole."""
        with self.haystack() as haystack:
            run, states = browsing.locate(haystack, well_formed(citation))
            shown = browsing.timeline(haystack, run, states)
            if states or raw:
                states = states or haystack.states(run)
                shown["steps"] = browsing.states(haystack, states, self.scope if raw else None)
        for step in shown["steps"]:
            step["images"] = [str(self.store.images.path(name)) for name in step["images"]]
        return shown

    def get(self, trajectory_id: str) -> Trajectory:
        """The trajectory as it was stored, with whole observations."""
        return self.scope.get(trajectory_id)

    def trajectories(self) -> list[dict[str, Any]]:
        """Each one's fields, with the count of its states, oldest first."""
        return [
            entry.trajectory.model_dump(mode="json") | {"states": entry.states}
            for entry in self.scope.entries()
        ]

    def forget(self, *trajectory_ids: str) -> None:
        """Leave nothing of these in any file of the store."""
        erasing.forget(self.index, set(map(well_formed, trajectory_ids)))

    def forget_scope(self) -> None:
        erasing.forget_scope(self.index)

    @property
    def traces(self) -> Traces | None:
        status = self.scope.status()
        return Traces(status.folder) if status else None

    @cached_property
    def crew(self) -> "Crew":
        from runbook.agents.crew import Crew

        return Crew(self.scope, self.settings)

    def close(self) -> None:
        if "crew" in vars(self):
            vars(self).pop("crew").close()
        self.index.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with_model(self, inquiry: Inquiry, mode: Mode, trace: Trace) -> Evidence:
        try:
            return self.crew.answer(inquiry, mode, trace)
        except RunbookError as error:
            if not self.settings.fallback:
                raise
            trace.error = str(error)
            return _fast(inquiry).model_copy(update={"fallback": str(error)})


def _check(text: str, mode: str, budget: int, images: int, max_states: int) -> None:
    if not text.strip():
        raise UsageError("The question is empty.")
    if mode not in get_args(Mode):
        raise UsageError(f"There is no mode {mode!r}: choose fast, quick or agent.")
    if budget < 1 or max_states < 1 or images < 0:
        raise UsageError(
            "The budget and the number of states must be positive, and images 0 or more."
        )


def _check_size(text: str) -> None:
    if len(text) > MAX_QUESTION_LENGTH:
        raise UsageError(f"The question has over {MAX_QUESTION_LENGTH:,} characters: shorten it.")


def _fast(inquiry: Inquiry) -> Evidence:
    sections = fast.sections(inquiry, inquiry.characters)
    items, spans = assembly.items(inquiry, sections), assembly.spans(sections)
    return Evidence(mode="fast", items=items, spans=spans)


def _why_empty(inquiry: Inquiry) -> Iterator[str]:
    """Where no evidence does not mean that the haystack lacks the answer."""
    if any(excerpt.lines for excerpt in fast.excerpts(inquiry, 1)):
        yield "States match, but none fits the budget: raise it."
    elif not inquiry.question.weights:
        yield "The question has only signs and common words, which are not indexed."
