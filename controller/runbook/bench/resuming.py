"""Which saved work a run may build on: only what was made under the same settings."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from runbook.bench.folder import RunFolder
from runbook.bench.records import Plan
from runbook.errors import UsageError


def differences(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{name}.{key}" if name else key)
    elif old != new:
        yield name, old, new


def prepare(folder: RunFolder, plan: Plan, redo: str | None, reuse: Path | None) -> None:
    """Leaves in the folder only work that holds under `plan`, or refuses and changes nothing."""
    stages = list(plan.settings)
    if redo is not None and redo not in stages:
        raise UsageError(f"There is no stage {redo!r} to redo: choose one of {', '.join(stages)}.")
    kept = stages[: stages.index(redo)] if redo else stages
    if folder.plan_file.exists():
        old = _plan_of(folder, plan)
        # A wider selection may add a stage, such as a judge, and still measure the same thing.
        earlier = old.settings if old.metric == plan.metric else old.settings | plan.settings
        checked = kept if redo else list(earlier)
        if changed := [stage for stage in checked if not _is_same(old, plan, stage)]:
            fix = f"add --redo {changed[0]}, " if changed[0] in stages else ""
            raise UsageError(
                f"The run in {folder.path} has other settings ({_change(old, plan, changed[0])}): "
                f"restore them, {fix}or name another --out."
            )
        if redo:
            folder.drop([stage for stage in old.settings | plan.settings if stage not in kept])
    elif reuse:
        source = RunFolder.existing(reuse)
        old = _plan_of(source, plan)
        same = list(takewhile(lambda stage: _is_same(old, plan, stage), kept))
        needed = next((stage for stage in stages if source.stage_folder(stage).exists()), None)
        if needed not in same:
            unlike = next((stage for stage in stages if not _is_same(old, plan, stage)), None)
            why = f" ({_change(old, plan, unlike)})" if unlike else ""
            raise UsageError(f"The run in {reuse} has no work that these settings can reuse{why}.")
        folder.take(source, same)


def _plan_of(folder: RunFolder, plan: Plan) -> Plan:
    old = folder.plan()
    if old.benchmark != plan.benchmark:
        raise UsageError(f"{folder.path} holds a run of {old.benchmark}, not of {plan.benchmark}.")
    return old


def _is_same(old: Plan, new: Plan, stage: str) -> bool:
    return not any(differences(old.settings.get(stage), new.settings.get(stage)))


def _change(old: Plan, new: Plan, stage: str) -> str:
    if stage not in old.settings or stage not in new.settings:
        return f"it has {'a' if stage in old.settings else 'no'} {stage} stage"
    name, was, now = next(differences(old.settings[stage], new.settings[stage], stage))
    return f"{name} was {was!r} and is now {now!r}"
