"""`runbook` as an agent of the official harness. With the `amemgym` package installed:

    python -m runbook.bench.amemgym.plugin overall|diagnosis [that module's arguments]

The agent's configuration has the type `runbook`, and may give `mode`, `budget` and `settings`.
"""

import os
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from runbook.bench.amemgym.assistant import PROMPTS, STATE_FILE, Assistant
from runbook.bench.amemgym.data import Message
from runbook.bench.amemgym.examination import usage_of
from runbook.bench.folder import read_json, write_json
from runbook.bench.models import Meter
from runbook.bench.prompts import load_prompts
from runbook.bench.records import Json
from runbook.bench.scratch import Method
from runbook.llm import Endpoint
from runbook.trajectory import well_formed

_HARNESS_KEYS = ("type", "name", "llm_config")


class RunbookAgent(import_module("amemgym.assistants.base").BaseAgent):  # type: ignore[misc]
    def __init__(self, config: Json) -> None:
        """`config` is left as it is: the harness saves it, so no key may be filled in."""
        model = config["llm_config"]
        ours = {key: value for key, value in config.items() if key not in _HARNESS_KEYS}
        self._method, self._prompts = Method.configured(ours), load_prompts(PROMPTS)
        extra = dict(model.get("extra_params", {}))  # the harness gives these to OpenAI's client
        extra |= extra.pop("extra_body", {})
        self._endpoint = Endpoint(
            model=model["llm_model"],
            base_url=model.get("base_url"),
            api_key=model.get("api_key") or os.environ.get("RUNBOOK_READER_API_KEY"),
            api="chat",
            temperature=model.get("temperature"),
            max_output_tokens=model.get("max_tokens"),
            extra_body=extra,
        )
        self.reset()

    def reset(self) -> None:
        self._assistant = Assistant(self._endpoint, self._prompts, None)
        self._assistant.memory = self._method.open_for(self._assistant)

    def act(self, obs: str) -> str:
        self.add_msgs([{"role": "user", "content": obs}])
        reply = self._assistant.reply(Meter())
        self.add_msgs([{"role": "assistant", "content": reply}])
        return reply

    def add_msgs(self, msgs: list[Json]) -> None:
        self._assistant.hear(*msgspec.convert(well_formed(msgs), list[Message]))

    def save_state(self, local_dir: str) -> None:
        write_json(Path(local_dir) / STATE_FILE, self._assistant.messages)

    def load_state(self, local_dir: str) -> None:
        messages = read_json(Path(local_dir) / STATE_FILE, list[Message])
        self.reset()
        self._assistant.hear(*messages)

    def answer_question(self, question: str) -> tuple[str, Json]:
        meter = Meter()
        reply = self._assistant.answer(meter, question, self._assistant.recall(meter, question))
        return reply.text, usage_of(reply)


def main() -> None:
    """The harness has no registry, so its factory is wrapped before its command imports it."""
    if sys.argv[1:2] not in (["overall"], ["diagnosis"]):
        sys.exit(__doc__)
    assistants: Any = import_module("amemgym.assistants")
    theirs = assistants.create_agent

    def create_agent(config: Json, *others: Any, **named: Any) -> Any:
        is_ours = config["type"] == "runbook"
        return RunbookAgent(config) if is_ours else theirs(config, *others, **named)

    assistants.create_agent = create_agent
    runpy.run_module(f"amemgym.eval.{sys.argv.pop(1)}", run_name="__main__")


if __name__ == "__main__":
    main()
