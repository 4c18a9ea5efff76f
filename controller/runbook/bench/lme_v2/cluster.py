"""Queries on a Ray cluster. The reader, the judge and the run folder stay with the command."""

import fcntl
import secrets
import shutil
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from runbook.bench.download import cache_folder, unpack
from runbook.bench.lme_v2.methods import Ask, Method, Recipe
from runbook.bench.models import Meter
from runbook.bench.recall import Recalled
from runbook.bench.records import Tokens
from runbook.bench.runner import TransientError
from runbook.errors import RunbookError, UsageError
from runbook.extras import optional
from runbook.store import Store

_PART_BYTES = 64 << 20
_CLEANING_SECONDS = 30

# In a worker process: its method, on its node's copy of the store.
_opened: dict[str, Method] = {}


class Cluster:
    def __init__(self, address: str, recipe: Recipe) -> None:
        self._ray = ray = optional("ray", "ray")
        self._store, self._name = Store(recipe.store), secrets.token_hex(8)
        if self._store.scope_names() != [recipe.scope]:
            raise UsageError(
                f"--ray sends the whole store to the cluster, and {recipe.store} holds other "
                "scopes: name another --store."
            )
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise RunbookError(f"Cannot join the Ray cluster at {address} ({cause}).") from error
        # Copies, since a kit that has rendered holds compiled templates, which cannot be sent.
        self._recipe = replace(recipe, kit=replace(recipe.kit), prompts=replace(recipe.prompts))
        self._parts = self._send_store()
        self._task = ray.remote(_recall).options(scheduling_strategy="SPREAD")

    def recall(self, ask: Ask, meter: Meter) -> Recalled:
        """Ray runs a query again if its worker or its node dies."""
        try:
            task = self._task.remote(self._name, self._parts, self._recipe, ask)
            outcome, tokens = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            last_line = str(error).strip().rpartition("\n")[2].rstrip(".")
            raise TransientError(f"The Ray cluster failed a query ({last_line}).") from error
        meter.tokens.add(tokens)
        if isinstance(outcome, RunbookError):
            raise outcome
        found: Recalled = outcome
        for item in found.items:
            if item.type == "image":  # named by content, so it has the same name here
                item.value = str(self._store.images.path(Path(item.value).name))
        return found

    def close(self) -> None:
        ray = self._ray
        on_node = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
        with suppress(ray.exceptions.RayError):
            cleaning = [
                ray.remote(_remove_copy)
                .options(num_cpus=0, scheduling_strategy=on_node(node["NodeID"], soft=False))
                .remote(self._name)
                for node in ray.nodes()
                if node["Alive"]
            ]
            ray.wait(cleaning, num_returns=len(cleaning), timeout=_CLEANING_SECONDS)
        ray.shutdown()
        self._store.close()

    def _send_store(self) -> list[Any]:
        def lasting(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            path = self._store.folder / member.name
            return None if path == self._store.sandboxes or path.name.endswith("-shm") else member

        with tempfile.TemporaryFile(dir=self._store.folder) as file:
            with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
                archive.add(self._store.folder, ".", filter=lasting)
            file.seek(0)
            return [self._ray.put(part) for part in iter(partial(file.read, _PART_BYTES), b"")]


def _node_folder(name: str) -> Path:
    node = optional("ray", "ray").get_runtime_context().get_node_id()
    return cache_folder() / "nodes" / f"{name}-{node[:12]}"


def _copy_of_store(name: str, parts: list[Any]) -> Path:
    """The node's first worker fetches it, and the others wait."""
    folder = _node_folder(name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    store, archive = folder / "store", folder / "store.tar"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not store.exists():
            with archive.open("wb") as file:
                file.writelines(map(optional("ray", "ray").get, parts))
            unpack(archive, store)
            archive.unlink()
    return store


def _recall(
    name: str, parts: list[Any], recipe: Recipe, ask: Ask
) -> tuple[Recalled | RunbookError, Tokens]:
    meter = Meter()
    try:
        if name not in _opened:
            method = replace(recipe, store=_copy_of_store(name, parts)).open()
            method.warm()
            _opened[name] = method
        return _opened[name].recall(ask, meter), meter.tokens
    except RunbookError as error:
        return error, meter.tokens


def _remove_copy(name: str) -> None:
    shutil.rmtree(_node_folder(name), ignore_errors=True)
