"""Reads a log in which one run is spread over the records, and which may still be growing."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from runbook.formats.log import Checkpoint, Log, Run
from runbook.formats.transcript import Transcript
from runbook.trajectory import State

Feed = Callable[[Any, Transcript], None]


def each_event(source: str, feed: Feed) -> Callable[[Log], Iterator[Run]]:
    """The reader of a format in which `feed` adds one record to the transcript."""

    def read(log: Log) -> Iterator[Run]:
        transcript, start = Transcript(source, log, log.head), 0
        if log.checkpoint:
            transcript.notes, start = dict(log.checkpoint.notes or {}), log.checkpoint.states
            transcript.met = dict.fromkeys(log.checkpoint.met.split())
        states = _states(transcript, feed, start)
        # The id is known by the first state, if the log has one at all.
        first = next(states, None)
        if first and not transcript.named:
            whole = [first, *states]
            log.checkpoint = None
            yield Run(transcript.head, whole, "label")
        elif first or start:
            yield Run(transcript.head, chain([first] if first else [], states), start=start)
        for other in transcript.others.values():
            other.finish()
            if theirs := list(other.take()):
                yield Run(other.head, theirs)

    return read


def _states(transcript: Transcript, feed: Feed, count: int) -> Iterator[State]:
    log = transcript.log
    log.live, checkpoint, met = True, None, 0
    for record in log:
        with log.at(record):
            feed(record.value, transcript)
        for state in transcript.take():
            count += 1
            yield state
        # The project may depend on the goal, and a reading that goes on keeps the project.
        if record.end and count and transcript.settled and transcript.head.goal:
            checkpoint = Checkpoint(record.end, transcript.head.id, count, dict(transcript.notes))
            met = len(transcript.met)
    if checkpoint:
        log.checkpoint = checkpoint._replace(met=" ".join(islice(transcript.met, met)))
    transcript.finish()
    yield from transcript.take()
