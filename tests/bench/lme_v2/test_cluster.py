import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from runbook.bench.folder import RunFolder
from tests.support.namespaces import apart
from tests.support.sandboxes import require


def test_a_cluster_with_a_killed_worker_gives_the_results_of_one_process(
    data, tmp_path, monkeypatch
):
    if not find_spec("ray"):
        pytest.skip("Ray is not installed")
    monkeypatch.setenv("RUNBOOK_SANDBOX", require("bubblewrap", monkeypatch))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))  # Ray keeps its token there
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # so, on loopback
    # Ray's servers get a network of their own, and end with the test.
    wrapper = apart("--unshare-net", "--unshare-pid", "--die-with-parent")
    scenario = [sys.executable, "-m", "tests.bench.lme_v2.ray_scenario", data, tmp_path]
    with tempfile.TemporaryDirectory() as short:  # for the paths of Ray's sockets
        monkeypatch.setenv("RAY_TMPDIR", short)
        subprocess.run(
            [*wrapper, *scenario, "--method", "agent", "--tier", "medium"],
            cwd=Path(__file__).parents[3],
            check=True,
            timeout=300,
        )
    alone, cluster = (
        [(r.id, r.score, r.answer, r.evidence) for r in RunFolder(tmp_path / name).results()]
        for name in ("alone", "cluster")
    )
    assert cluster == alone
    assert [score for _, score, *_ in cluster] == [1] * 5
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen["killed"]
    assert len(seen["copies"]) == 2
    assert not any(Path(copy).exists() for copy in seen["copies"])
