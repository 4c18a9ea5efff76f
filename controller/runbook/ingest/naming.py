"""Ids for runs whose logs give none that is surely theirs alone."""

import hashlib
from collections.abc import Container, Iterable, Iterator
from itertools import count

from runbook.formats.log import Run
from runbook.store import Scope
from runbook.trajectory import State

FINGERPRINT = "fingerprint"


def settle_id(run: Run, scope: Scope, from_this_file: Container[str]) -> None:
    """Take the first candidate that is free, or that holds this run or its earlier version.

    Later candidates depend on more of the run, so runs of one task soon part ways, and a run
    that grows meets the same candidates again.
    """
    head = run.head
    beginnings = list(_beginnings(run.states))
    head.metadata[FINGERPRINT] = beginnings[-1]
    for id in _candidates(run, beginnings):
        if not (entry := scope.find(id)):
            break
        stored = entry.trajectory
        fingerprint = stored.metadata.get(FINGERPRINT)
        if (fingerprint, stored.outcome) == (beginnings[-1], head.outcome):
            break
        if id in from_this_file and (run.identity == "given" or fingerprint in beginnings):
            break
    head.id = id


def _candidates(run: Run, beginnings: list[str]) -> Iterator[str]:
    label = run.head.id
    if label != run.head.source:
        yield label
    for beginning in beginnings[1:]:
        yield f"{label}-{beginning[:8]}"
    for number in count(2):
        yield f"{label}-{beginnings[-1][:8]}-{number}"


def _beginnings(states: Iterable[State]) -> Iterator[str]:
    """A digest of each beginning of the run. A call comes before its result."""
    digest = hashlib.sha256()
    yield digest.hexdigest()[:20]
    for state in states:
        # Paths of images change when a folder moves, and inline ones do not.
        inline = [image for image in state.images if image.startswith("data:")]
        for text in (state.thought, state.action, state.observation, *inline):
            if text:
                digest.update(f"{state.role} {len(text)} {text}".encode("utf-8", "replace"))
                yield digest.hexdigest()[:20]
