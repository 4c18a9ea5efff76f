"""The simulated user, who writes each message of a conversation after the first."""

import json
from dataclasses import dataclass

from runbook.bench.amemgym.data import Message, Period, User
from runbook.bench.models import Meter, settings_of
from runbook.bench.prompts import hash_of
from runbook.bench.records import Json
from runbook.bench.runner import TransientError
from runbook.kit import Kit
from runbook.llm import Endpoint

SIMULATOR = "gpt-4.1"
SIMULATOR_SAMPLING: Json = {"temperature": 0.2, "max_output_tokens": 8192, "api": "chat"}


def indented(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@dataclass
class Simulator:
    endpoint: Endpoint
    prompts: Kit
    rounds: tuple[int, int]

    def describe(self) -> Json:
        prompts = hash_of(self.prompts, "simulator")
        return settings_of(self.endpoint) | {"prompts": prompts, "rounds": self.rounds}

    def follow_up(self, user: User, period: Period, chat: list[Message], meter: Meter) -> str:
        """It sees which variables are tracked, and never their values."""
        prompt = self.prompts.render(
            "simulator.md",
            profile=user.user_profile.formatted_str,
            start=user.start_time,
            today=period.period_end,
            opening=chat[0].content,
            latest=chat[-2:],
            schema=indented(user.state_schema),
        )
        if not (text := meter.ask(self.endpoint, "", prompt).text.strip()):
            raise TransientError("The simulated user's message was empty.")
        return text
