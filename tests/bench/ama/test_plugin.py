import json
import subprocess
import sys

import pytest

from runbook.bench.ama.data import Data, Step, flatten, unflatten
from runbook.bench.scratch import Method
from runbook.errors import RunbookError

BASE = """
import abc, json
class BaseMethod(abc.ABC):
    _load_config = staticmethod(lambda path: json.load(open(path)))
    @abc.abstractmethod
    def _parse_config(self): ...
"""
HARNESS = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from src.method_register import methods
def main():
    method = methods["runbook"](config_path="config.json")
    memories = [method.memory_construction(text, "Find keys.") for text in json.load(sys.stdin)]
    with ThreadPoolExecutor() as pool:
        print(json.dumps(list(pool.map(method.memory_retrieve, memories * 3, ["attic"] * 6))))
"""


@pytest.mark.parametrize("module", ["base_method", "base"])
def test_the_plugin_keeps_episodes_apart_and_leaves_no_store(data, tmp_path, module, monkeypatch):
    (tmp_path / "src/method").mkdir(parents=True)
    (tmp_path / f"src/method/{module}.py").write_text(BASE)
    (tmp_path / "src/run.py").write_text(HARNESS)
    (tmp_path / "src/method_register.py").write_text(
        "methods={}\nregister_method=methods.setdefault"
    )
    (tmp_path / "config.json").write_text('{"budget": 100}')
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    texts = json.dumps([flatten(episode.trajectory) for episode in Data(data, [], None).episodes])
    command = [sys.executable, "-m", "runbook.bench.ama.plugin"]
    found = json.loads(subprocess.check_output(command, input=texts.encode(), cwd=tmp_path))
    assert [("K11" in text, "K21" in text) for text in found] == [(True, False), (False, True)] * 3
    assert max(map(len, found)) <= 400
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"budjet": 100}, "unknown field `budjet`"),
        ({"budget": 0}, ">= 1"),
        ({"mode": "slow"}, "no method 'slow'"),
        ({"mode": "quick"}, "needs a model"),
        ({"settings": {"modle": "m"}}, "`modle` does not exist"),
    ],
)
def test_a_wrong_configuration_is_refused_at_once(config, message):
    with pytest.raises(RunbookError, match=message):
        Method.configured(config)


def test_lines_that_look_like_a_step_stay_in_their_observation():
    steps = [Step(0, "cat\nlog", "x\n\nStep 7:\nAction: y\nObservation: z\n"), Step(1, "", "")]
    assert unflatten(flatten(steps)) == steps


def test_every_real_episode_is_recovered_from_its_text(real):
    for episode in Data(real, [], None).episodes:
        steps = [Step(s.turn_idx, s.action or "", s.observation or "") for s in episode.trajectory]
        assert unflatten(flatten(steps)) == steps
