"""The pools of the paper's retrieval baselines: made at insert time, and kept in the store."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runbook.bench.folder import file_name, read_json, write_json
from runbook.bench.lme_v2.methods import raw
from runbook.bench.models import Meter, settings_of
from runbook.bench.prompts import hash_of
from runbook.bench.recall import BenchMemory
from runbook.bench.records import Json
from runbook.bench.runner import Run
from runbook.bench.tokenizer import Tokenizer
from runbook.files import write_whole
from runbook.kit import Kit
from runbook.llm import Endpoint, Usage
from runbook.llm.transport import request
from runbook.trajectory import Trajectory

EMBEDDER = "Qwen/Qwen3-Embedding-8B"
SLICE_RADIUS = 1
_BATCH = 16
_TOKENS_AROUND_A_TEXT = 4

Vectors = NDArray[np.float32]


@dataclass
class Embedder:
    endpoint: Endpoint
    tokenizer: Tokenizer
    max_tokens: int

    def describe(self) -> Json:
        facts = {"tokenizer": self.tokenizer.identity, "max_tokens": self.max_tokens}
        return {"model": self.endpoint.model} | facts

    def embed(self, texts: Sequence[str], meter: Meter) -> Vectors:
        """Rows of length 1."""
        room = max(self.max_tokens - _TOKENS_AROUND_A_TEXT, 1)
        inputs = [self.tokenizer.cut(text, room).strip() or "(empty)" for text in texts]
        body = {"model": self.endpoint.model, "input": inputs, "encoding_format": "float"}
        reply = request(self.endpoint, "/embeddings", body, None)
        meter.add(Usage(int((reply.get("usage") or {}).get("prompt_tokens") or 0)))
        try:
            rows = {row["index"]: row["embedding"] for row in reply["data"]}
            vectors = np.array([rows[index] for index in range(len(texts))], np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except (LookupError, TypeError, ValueError):
            raise self.endpoint.error("sent no embeddings; check that it serves them") from None
        # NumPy reads `null` as NaN, which the pools would keep, and which ranks at random.
        if vectors.ndim != 2 or not (np.isfinite(lengths).all() and lengths.all()):
            raise self.endpoint.error("sent embeddings that are empty or not numbers; see its log")
        return np.asarray(vectors / lengths, np.float32)


class Hit(NamedTuple):
    trajectory_id: str
    entry: int


def slice_around(trajectory: Trajectory, centre: int) -> range:
    return range(len(trajectory.states))[max(centre - SLICE_RADIUS, 0) : centre + SLICE_RADIUS + 1]


class Pools:
    """`states` has a slice around each state, `events` a text for each action, the others one."""

    def __init__(
        self, memory: BenchMemory, names: list[str], embedder: Embedder, prompts: Kit
    ) -> None:
        self.memory, self.names, self.embedder, self.prompts = memory, names, embedder, prompts
        self._vectors: dict[tuple[str, str], Vectors] = {}

    @cached_property
    def writer(self) -> Endpoint:
        return self.memory.settings.endpoint()

    def describe(self, pool: str) -> Json:
        described: Json = {"embedding": self.embedder.describe()}
        if pool != "states":
            described |= settings_of(self.writer) | {
                "prompt": hash_of(self.prompts, f"pool-{pool}")
            }
        return described

    def fill(self, run: Run, id: str) -> None:
        missing = [pool for pool in self.names if not self._file(pool, id, ".npy").exists()]
        if not missing:
            return
        trajectory = self.memory.get(id)
        for pool in missing:
            texts = self._texts(run, pool, trajectory)
            batches = [
                run.attempt("embedding", partial(self.embedder.embed, texts[at : at + _BATCH]))
                for at in range(0, len(texts), _BATCH)
            ]
            np.save(
                saved := io.BytesIO(), np.concatenate(batches or [np.zeros((0, 0), np.float32)])
            )
            write_whole(self._file(pool, id, ".npy"), saved.getvalue())

    def load(self, ids: Sequence[str]) -> None:
        for key in [(pool, id) for pool in self.names for id in ids]:
            if key not in self._vectors:
                self._vectors[key] = np.load(self._file(*key, ".npy"))

    def search(self, pool: str, query: Vectors, ids: Sequence[str], count: int) -> list[Hit]:
        scored = [
            (-score, id, entry)
            for id in ids
            if len(vectors := self._vectors[pool, id])
            for entry, score in enumerate((vectors @ query).tolist())
        ]
        return [Hit(id, entry) for _, id, entry in sorted(scored)[:count]]

    def written(self, pool: str, hit: Hit) -> str:
        return read_json(self._file(pool, hit.trajectory_id, ".json"), list[str])[hit.entry]

    def _texts(self, run: Run, pool: str, trajectory: Trajectory) -> list[str]:
        states = trajectory.states
        if pool == "states":
            slices = (slice_around(trajectory, centre) for centre in range(len(states)))
            return ["\n\n".join(states[index].observation for index in each) for each in slices]
        file = self._file(pool, trajectory.id, ".json")
        texts = read_json(file, list[str]) if file.exists() else []
        for entry in range(len(texts), len(states) - 1 if pool == "events" else 1):
            prompt = self.prompts.render(f"pool-{pool}.md", trajectory=trajectory, index=entry + 1)
            texts.append(run.attempt("pools", partial(self._write, prompt)))
            write_json(file, texts)
        return texts

    def _write(self, prompt: str, meter: Meter) -> str:
        return meter.ask(self.writer, "", prompt).text.rpartition("</think>")[2].strip()

    def _file(self, pool: str, id: str, suffix: str) -> Path:
        return (self._folders[pool] / file_name(id)).with_suffix(suffix)

    @cached_property
    def _folders(self) -> dict[str, Path]:
        def folder(pool: str) -> Path:
            digest = hashlib.sha256(json.dumps(self.describe(pool)).encode()).hexdigest()
            return raw.cache_of(self.memory.scope, f"{pool}-{digest[:16]}")

        return {pool: folder(pool) for pool in self.names}
