"""Our memory as benchmarks use it: nothing masked, nothing learned, and no fallback."""

import hashlib
import threading
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from runbook.agents.trace import Trace
from runbook.bench.models import Meter, settings_of
from runbook.bench.records import Item, Json
from runbook.evidence.model import Evidence
from runbook.llm import Usage
from runbook.memory import Memory
from runbook.settings import Mode
from runbook.store import Store

_FIXED = {"mask_secrets": False, "learn": False, "fallback": False}
_LIMITS = {"max_turns", "max_seconds", "max_tokens"}
_AGENT = {"agent", "command_seconds", "command_output"}

# A fast query is all CPU, so beside others its time would be mostly the wait for the GIL.
_one_at_a_time = threading.Lock()


class Recalled(Struct):
    """A query's outcome, as `Run.step` saves it."""

    items: list[Item] = []
    spans: list[Json] = []
    note: str = ""
    seconds: float = 0
    trace: Json | None = None

    @classmethod
    def of(cls, evidence: Evidence, trace: Trace) -> "Recalled":
        fields = evidence.model_dump(include={"items", "spans", "note", "seconds"})
        return msgspec.convert(fields | {"trace": msgspec.to_builtins(trace)}, cls)

    @property
    def text(self) -> str:
        return "\n\n".join(item.value for item in self.items if item.type == "text")

    def shown(self) -> Json:
        """The fields of a `Result` that come from the memory."""
        return {"evidence": self.items, "seconds": self.seconds, "trace": self.trace}


@cache
def _code_hash(mode: Mode) -> str:
    """So that evidence from before a change to the ranking is never taken for the new ranking's."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in ("search", "evidence", *(["agents"] if mode != "fast" else [])):
        for file in sorted((package / folder).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def count_turns(trace: Trace, meter: Meter) -> None:
    for turn in trace.turns:
        meter.add(Usage(turn.input_tokens, turn.output_tokens, turn.cached_tokens))


class BenchMemory(Memory):
    def __init__(self, store: Path | Store, scope: str, **settings: Any) -> None:
        super().__init__(store, scope, **settings | _FIXED | {"traces": False})
        self._query = threading.local()

    def measure(self, meter: Meter, text: str, mode: Mode, **options: Any) -> Recalled:
        """`query`, with its trace, and its tokens counted even if it fails."""
        self._query.meter = meter
        try:
            with _one_at_a_time if mode == "fast" else nullcontext():
                evidence = self.query(text, mode=mode, **options)
        finally:
            self._query.meter = None
        return Recalled.of(evidence, self._query.trace)

    def finish(self, evidence: Evidence, trace: Trace, seconds: float) -> None:
        super().finish(evidence, trace, seconds)
        self._query.trace = trace
        if meter := getattr(self._query, "meter", None):
            count_turns(trace, meter)

    def describe(self, mode: Mode) -> Json:
        """The settings that can change this mode's evidence."""
        described: Json = {"mode": mode, "code": _code_hash(mode), **_FIXED}
        if mode != "fast":
            names = _LIMITS | _AGENT if mode == "agent" else _LIMITS
            described |= self.settings.model_dump(include=names) | settings_of(self.crew.endpoint)
            described["kit_hash"] = self.crew.kit.hash
        return described
