"""`runbook` as a method of the official harness. In the checkout's root:

    python -m runbook.bench.ama.plugin --method runbook [the arguments of src/run.py]

`--method-config` may give `mode`, `budget` and `settings`, which are runbook's own.
"""

import sys
from importlib import import_module
from typing import Any

from runbook.bench.ama.data import trajectory, unflatten
from runbook.bench.models import Meter
from runbook.bench.records import Json
from runbook.bench.scratch import Method
from runbook.errors import UsageError


def _base() -> Any:
    """The module's name differs between the harness's commits."""
    for name in ("src.method.base_method", "src.method.base"):
        try:
            return import_module(name).BaseMethod
        except ModuleNotFoundError as error:
            if not name.startswith(error.name or ""):
                raise
    raise ImportError("Run this in the root of a checkout of AMA-Bench/AMA-Bench.")


class EpisodeMemory:
    def __init__(self, method: Method, text: str, task: str) -> None:
        self.scratch = method.open_for(self)
        self.scratch.insert(trajectory(task, unflatten(text)))
        self.scratch.settle()


class RunbookMethod(_base()):  # type: ignore[misc]
    def __init__(self, config_path: str | None = None) -> None:
        self.config: Json = self._load_config(config_path) if config_path else {}
        if config_path and not self.config:  # the harness reads any other file as empty
            raise UsageError(f"{config_path} gives no settings: name a .json or .yaml file.")
        self.method = self._parse_config()

    def _parse_config(self) -> Method:
        return Method.configured(self.config)

    def memory_construction(self, traj_text: str, task: str = "") -> EpisodeMemory:
        return EpisodeMemory(self.method, traj_text, task)

    def memory_retrieve(self, memory: EpisodeMemory, question: str) -> str:
        return memory.scratch.recall(Meter(), question).text


if __name__ == "__main__":
    import_module("src.method_register").register_method("runbook", RunbookMethod)
    sys.exit(import_module("src.run").main())
