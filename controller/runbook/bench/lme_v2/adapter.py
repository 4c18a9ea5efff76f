"""`runbook` as a memory of the official harness. Import it with the checkout on the path.

`memory_params`: `store`, `scope`, `data_root`, and perhaps `mode`, `budget`, `images` and
`settings`, which are runbook's own, such as `model`. Keys come from the environment.
"""

import atexit
import json
import threading
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from memory_modules.memory import Memory, register_memory  # type: ignore[import-not-found]

from runbook.bench.lme_v2.methods import Ask, Method, Recipe
from runbook.bench.models import Meter

_lock = threading.Lock()


@cache
def _shared(parameters: str) -> tuple[Method, set[str]]:
    """The method, and the ids that it holds. On the medium tier each question has a new memory."""
    given = json.loads(parameters)
    method = Recipe.make(
        given.get("mode", "fast"),
        Path(given["store"]),
        given["scope"],
        given.get("settings", {}),
        **{name: given[name] for name in ("budget", "images") if name in given},
    ).open()
    atexit.register(method.close)
    method.warm()
    return method, set()


@register_memory
class RunbookMemory(Memory):  # type: ignore[misc]
    """Its haystack is a list of ids, so a trajectory is stored once however many insert it."""

    memory_type = "runbook"

    def __init__(self, memory_params: dict[str, Any]) -> None:
        super().__init__(memory_params)
        with _lock:
            self._method, self._stored = _shared(json.dumps(memory_params, sort_keys=True))
        self._ids: list[str] = []

    def insert(self, trajectory: dict[str, Any]) -> None:
        with _lock:
            if trajectory["id"] not in self._stored:
                self._method.memory.insert(trajectory, self.memory_params["data_root"])
                self._stored.add(trajectory["id"])
        self._ids.append(trajectory["id"])

    def query(self, query: str, query_image: str | None = None) -> Any:
        ask = Ask(query, Path(query_image).read_bytes() if query_image else None, self._ids)
        return msgspec.to_builtins(self._method.recall(ask, Meter()).items)

    def _save_backend(self, output_dir: Path) -> None:
        (output_dir / "haystack.json").write_text(json.dumps(self._ids))

    def _load_backend(self, input_dir: Path) -> None:
        self._ids = json.loads((input_dir / "haystack.json").read_text())
