import json
import subprocess
import sys

from tests.support.scripted_model import Say, ScriptedModel

HARNESS = r"""
import json, sys
from amemgym.assistants import create_agent
from amemgym.assistants.base import BaseAgent
model = {"llm_model": "m", "base_url": sys.argv[1], "temperature": 0, "max_tokens": 9}
model["extra_params"] = {"seed": 7, "extra_body": {"top_k": 3}}
agent = create_agent({"type": "runbook", "llm_config": model}, output_dir=".")
assert isinstance(agent, BaseAgent) and create_agent({"type": "other"}) == "theirs"
agent.act("[Current Time: 2020-01-01 10:00:00]\nMy home is a flat.")
agent.save_state("states/0")
agent.add_msgs([{"role": "user", "content": "[Current Time: 2021-01-01 10:00:00]\nHome: a farm."}])
replies = [agent.answer_question("Which home?")]
agent.load_state("states/0")
replies += [agent.answer_question("Which home?")]
agent.reset()
print(json.dumps([*replies, agent.answer_question("Which home?")]))
"""


def test_the_agent_remembers_saves_loads_and_resets(tmp_path):
    files = {
        "assistants/__init__.py": "create_agent = lambda config: 'theirs'",
        "assistants/base.py": "class BaseAgent: pass",
        "eval/overall.py": HARNESS,
    }
    for name, text in files.items():
        (file := tmp_path / "amemgym" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    with ScriptedModel(
        lambda request: Say(request.system if "?" in request.user_text else "Ok")
    ) as m:
        command = [sys.executable, "-m", "runbook.bench.amemgym.plugin", "overall", m.base_url]
        replies = json.loads(subprocess.check_output(command, cwd=tmp_path))
    known = [[word for word in ("flat", "farm", "Which") if word in text] for text, _ in replies]
    assert known == [["flat", "farm"], ["flat"], []]
    assert {(request.body["seed"], request.body["top_k"]) for request in m.requests} == {(7, 3)}
    assert replies[0][1].keys() == {"input_tokens", "output_tokens", "time_elapsed"}
