"""RAG over state slices, with or without notes, and AgentRunbook-R."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import msgspec
from msgspec import Struct

from runbook.agents.trace import Trace, Turn
from runbook.bench.lme_v2.methods import raw
from runbook.bench.lme_v2.methods.method import Ask, Method
from runbook.bench.lme_v2.methods.pools import Hit, Pools, slice_around
from runbook.bench.models import Meter
from runbook.bench.prompts import hash_of
from runbook.bench.recall import Recalled
from runbook.bench.records import Json
from runbook.bench.runner import Run
from runbook.evidence.model import Evidence, Item
from runbook.llm import Image, Part

# The paper's settings.
HITS = {"procedures": 3, "hints": 3, "events": 6, "states": 6}
MOST_STATE_QUERIES = 5
LEAST_HITS_FOR_A_QUERY = 2


class Queries(Struct):
    states: list[str]
    event: str = ""
    note: str = ""


class Retrieval(Method):
    def __init__(self, pools: Pools) -> None:
        super().__init__(pools.memory)
        self._pools = pools

    def describe(self) -> Json:
        pools = {pool: self._pools.describe(pool) for pool in self._pools.names}
        return pools | {"prompts": hash_of(self._pools.prompts, "query"), "mask_secrets": False}

    def prepare(self, run: Run, ids: Sequence[str]) -> None:
        run.each("filling the pools", ids, partial(self._pools.fill, run))

    def recall(self, ask: Ask, meter: Meter) -> Recalled:
        pools = self._pools
        pools.load(ask.haystack)  # a long-running memory has them loaded, so this is not timed
        started, trace = time.perf_counter(), Trace(ask.text, "retrieval")
        queries = self._queries(ask, meter, trace)
        texts = list(dict.fromkeys(query for pool in pools.names for query in queries[pool]))
        asked = [pools.prompts.render("query-embedding.md", query=text) for text in texts]
        vectors = dict(zip(texts, pools.embedder.embed(asked, meter), strict=True))
        evidence = Evidence(mode="fast")
        for pool in pools.names:
            hits: list[Hit] = []
            for query in queries[pool]:
                best = pools.search(pool, vectors[query], ask.haystack, HITS[pool])
                share = max(HITS[pool] // len(queries[pool]), LEAST_HITS_FOR_A_QUERY)
                hits += [hit for hit in best if hit not in hits][:share]
            for hit in hits:
                self._show(pool, hit, evidence)
        evidence.seconds = time.perf_counter() - started
        return Recalled.of(evidence, trace)

    def _queries(self, ask: Ask, meter: Meter, trace: Trace) -> dict[str, list[str]]:
        """The question itself, unless AgentRunbook-R's model writes better ones."""
        pools, written = self._pools, Queries([ask.text], ask.text, ask.text)
        if "events" in pools.names:
            trace.first_message = pools.prompts.render("query-writing.md", question=ask.text)
            parts: list[Part] = [trace.first_message, *([Image(ask.image)] if ask.image else [])]
            reply = meter.ask(pools.writer, "", parts)
            trace.turns.append(Turn(reply.seconds, **asdict(reply.usage), text=reply.text))
            text = reply.text.rpartition("</think>")[2]
            try:
                braced = text[text.find("{") : text.rfind("}") + 1]
                written = msgspec.json.decode(braced, type=Queries)
            except (msgspec.DecodeError, UnicodeError):
                trace.warnings.append("The model wrote no queries, so the question was used.")
        notes = [written.note] if written.note else []
        return {
            "procedures": notes,
            "hints": notes,
            "events": [written.event] if written.event else [],
            "states": list(filter(None, written.states))[:MOST_STATE_QUERIES] or [ask.text],
        }

    def _show(self, pool: str, hit: Hit, evidence: Evidence) -> None:
        trajectory = self.memory.get(hit.trajectory_id)
        if pool == "states":
            states = slice_around(trajectory, hit.entry)
            evidence.items += raw.whole_states(trajectory, states, pictured=[hit.entry])
            evidence.spans.append(raw.span_of(trajectory.id, states))
            return
        heading = f"## From the {pool} of trajectory {trajectory.id}\nGoal: {trajectory.goal}"
        text = f"{heading}\n{self._pools.written(pool, hit)}\n"
        evidence.items.append(Item(type="text", value=text))
        if pool == "events":
            evidence.items += raw.screenshots(trajectory, [hit.entry, hit.entry + 1])
