"""Runs a method alone, then on a local Ray cluster whose busy workers are killed midway.

python -m tests.bench.lme_v2.ray_scenario DATA FOLDER OPTION...
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from ray._private.node import Node
from ray.cluster_utils import Cluster

from tests.bench.lme_v2.conftest import Bench
from tests.support.lme_data import oracle
from tests.support.scripted_model import ScriptedModel


def main(data, folder, *options):
    answer, killed, copies = oracle(data), [], set()

    def script(request):
        copies.update(str(path) for path in folder.glob("cache/runbook/bench/nodes/*/store"))
        if request.tool_names and len(bench.requests("reader")) >= 2 and not killed:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if process.name() == "ray::_recall":
                        process.kill()
                        killed.append(process.pid)
        return answer(request)

    with ScriptedModel(answer) as model:
        bench = Bench(data, model, folder / "alone")
        bench(*options)
        # Ray's API server, which tasks do not need, would ask which cloud it is in.
        Node.start_api_server = lambda *_, **__: None
        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, object_store_memory=200 << 20, include_dashboard=False)
            model.script, bench.out = script, folder / "cluster"
            bench(*options, "--ray", cluster.address, "--workers", "2")
        finally:
            cluster.shutdown()
    (folder / "seen.json").write_text(json.dumps({"killed": killed, "copies": sorted(copies)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
