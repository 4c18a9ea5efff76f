"""A trajectory's states are stored in runs, so that appending rewrites nothing."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from runbook.errors import DamageError
from runbook.store.packing import DAMAGED, unpack
from runbook.trajectory import State, Trajectory

# Large enough for pages to compress against each other, small enough to unpack for one state.
CHUNK_CHARACTERS = 2_000_000
CHUNK_STATES = 512

Fields = dict[str, Any]
"""A state as stored: its fields that are set, as JSON values, with images by name."""


class Chunk(NamedTuple):
    number: int
    first: int
    length: int
    generation: int
    size: int
    digest: bytes


COLUMNS = "number, first, count, generation, size, digest"


def encode(states: list[Fields]) -> bytes:
    return msgspec.json.encode(states)


def decode(body: bytes) -> list[Fields]:
    states: list[Fields] = msgspec.json.decode(unpack(body))
    return states


def head_of(encoded: bytes) -> Trajectory:
    """A trajectory's other fields, which are stored apart from its states."""
    try:
        return Trajectory.model_validate_json(encoded)
    except ValueError as error:
        raise DamageError(DAMAGED) from error


def digest(encoded: bytes) -> bytes:
    return hashlib.sha256(encoded).digest()


def batches(states: Iterable[State]) -> Iterator[list[State]]:
    batch: list[State] = []
    size = 0
    for state in states:
        batch.append(state)
        size += len(state.observation) + len(state.action or "") + len(state.thought or "")
        size += sum(map(len, state.images))
        if size >= CHUNK_CHARACTERS or len(batch) >= CHUNK_STATES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
