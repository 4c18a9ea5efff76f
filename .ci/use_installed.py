"""An agent query in Docker and a benchmark run, by the `runbook` on the PATH."""

import json
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.lme_data import demo_data, oracle
from tests.support.scripted_agent import searcher
from tests.support.scripted_model import ScriptedModel


def runbook(arguments, *more):
    return subprocess.check_output(["runbook", *arguments.split(), *more], text=True)


with ScriptedModel(searcher) as model:
    query = f"query --store store --scope demo --json --model m --base-url {model.base_url}"
    evidence = json.loads(runbook(query, "--sandbox=docker", "Which priorities has a new ticket?"))
assert evidence["mode"] == "agent" and "blocker" in str(evidence["items"]), evidence

with ScriptedModel(oracle(demo_data(Path("data")))) as model:
    roles = [f"--{r}-model {r} --{r}-base-url {model.base_url}" for r in ("reader", "judge")]
    print(runbook(f"bench lme-v2 --data data --method fast --out run {' '.join(roles)}"))
