"""The trajectories' screenshots, from the published bundles into one folder."""

import fcntl
import os
import shutil
from pathlib import Path

from runbook.bench.download import unpack

# In this order: a trajectory's folder replaces an earlier one. Each is a folder or a .tar.gz.
_BUNDLES = ("web_screenshots", "enterprise_screenshots_base", "enterprise_screenshots_patch")


def lay_out(root: Path) -> None:
    """`screenshots/` appears once it is whole. Runs that start together wait for the first."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not (root / "screenshots").exists() and (bundles := _bundles(root)):
            _merge(bundles, root / "screenshots")
    finally:
        os.close(descriptor)


def _bundles(root: Path) -> list[Path]:
    folder = root / "trajectory_screenshots"
    forms = ((folder / f"{name}.tar.gz", folder / name) for name in _BUNDLES)
    return [path for each in forms if (path := next(filter(Path.exists, each), None))]


def _merge(bundles: list[Path], target: Path) -> None:
    staging = target.with_suffix(".partial")
    shutil.rmtree(staging, ignore_errors=True)
    (merged := staging / "all").mkdir(parents=True)
    for bundle in bundles:
        if bundle.is_dir():
            shutil.copytree(bundle, staging / bundle.name)
        else:
            unpack(bundle, staging / bundle.name)
        for folder in (staging / bundle.name).iterdir():
            shutil.rmtree(merged / folder.name, ignore_errors=True)
            folder.replace(merged / folder.name)
    merged.rename(target)
    shutil.rmtree(staging)
