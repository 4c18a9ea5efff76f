"""All that is needed to open a method, here or on another machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, cast

from runbook.bench.lme_v2 import prompting
from runbook.bench.lme_v2.methods.blind import PAPER_LIMITS, BlindAgent, paper_kit
from runbook.bench.lme_v2.methods.method import Method, Queried
from runbook.bench.lme_v2.methods.pools import Embedder, Pools
from runbook.bench.lme_v2.methods.retrieval import Retrieval
from runbook.bench.recall import BenchMemory
from runbook.errors import UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET, DEFAULT_IMAGES
from runbook.kit import Kit
from runbook.settings import Mode, Settings

_OURS = ("fast", "quick", "agent")
_BLIND = ("plain-agent", "agentrunbook-c")
POOLS = {
    "rag": ["states"],
    "rag-notes": ["procedures", "hints", "states"],
    "agentrunbook-r": ["procedures", "hints", "events", "states"],
}
_FOLDERS = {"workflow": "workflows", "manifests": "manifests", "helpers": "helpers"}
_CAN_DROP = {"quick": ["workflow"], "agent": list(_FOLDERS), "agentrunbook-c": list(_FOLDERS)}
# With these Codex hands in its work, so they are no part of the ablation.
_SUBMIT = ("helpers/submit", "helpers/_host.py")


@dataclass
class Recipe:
    name: str
    label: str
    store: Path
    scope: str
    settings: dict[str, Any]
    kit: Kit
    budget: int = DEFAULT_BUDGET
    images: int = DEFAULT_IMAGES
    prompts: Kit = field(default_factory=lambda: prompting.load(None, None))
    embedder: Embedder | None = None

    @classmethod
    def make(
        cls,
        name: str,
        store: Path,
        scope: str,
        flags: dict[str, Any],
        without: Sequence[str] = (),
        **more: Any,
    ) -> "Recipe":
        """Settings and the kit are read here, once, so that every machine has the same."""
        if name not in (*_OURS, *_BLIND, *POOLS, "none"):
            raise UsageError(f"There is no method {name!r}.")
        parts = sorted(set(without))
        if wrong := [part for part in parts if part not in _CAN_DROP.get(name, [])]:
            raise UsageError(f"The method {name} has no {wrong[0]} to go without.")
        loaded = Settings.load(**flags)
        settings = loaded.model_dump(exclude={"store", "scope", "kit", "reader_api_key"})
        dropped = [_FOLDERS[part] for part in parts]
        kit = Kit.load(loaded.kit)
        if name in _BLIND:
            settings |= {k: v for k, v in PAPER_LIMITS.items() if k not in loaded.model_fields_set}
            default = Kit.load().files
            kit = Kit(paper_kit() | {path: default[path] for path in _SUBMIT}, name)
            dropped += _FOLDERS.values() if name == "plain-agent" else []
        files = {
            path: content
            for path, content in kit.files.items()
            if path in _SUBMIT or str(PurePosixPath(path).parent) not in dropped
        }
        is_codex = loaded.agent == "codex" and name in ("agent", *_BLIND)
        label = "-".join([name, *["codex"] * is_codex, *(f"no-{part}" for part in parts)])
        kit = Kit(files, kit.origin, kit.commit)
        return cls(name, label, store.absolute(), scope, settings, kit, **more)

    def open(self) -> Method:
        memory = BenchMemory(self.store, self.scope, **self.settings)
        if self.name in _BLIND:
            return BlindAgent(memory, self.kit)
        if self.name in POOLS:
            assert self.embedder
            return Retrieval(Pools(memory, POOLS[self.name], self.embedder, self.prompts))
        if self.name in _OURS:
            memory.crew.kit = self.kit
            return Queried(memory, cast(Mode, self.name), budget=self.budget, images=self.images)
        return Method(memory)
