"""A run with a model: each period's conversations, then its questions."""

from contextlib import nullcontext
from functools import partial

from runbook.bench.amemgym.assistant import Assistant
from runbook.bench.amemgym.data import Data, Message, User
from runbook.bench.amemgym.examination import Examination
from runbook.bench.amemgym.official import Files
from runbook.bench.amemgym.replay import Replay
from runbook.bench.amemgym.simulator import SIMULATOR, Simulator
from runbook.bench.models import address_of, settings_of
from runbook.bench.prompts import hash_of
from runbook.bench.records import Json, Plan
from runbook.bench.runner import Job, Run
from runbook.bench.scratch import Method
from runbook.kit import Kit
from runbook.llm import Endpoint

READER = "gpt-4.1-mini"
READER_SAMPLING: Json = {"temperature": 0, "max_output_tokens": 8192, "api": "chat"}
FULL_CONTEXT = "full-context"


class Experiment:
    def __init__(
        self,
        data: Data,
        method: Method | None,
        reader: Endpoint,
        partner: Simulator | Replay,
        prompts: Kit,
        diagnose: bool,
    ) -> None:
        """With no `method`, the model has all that was said in its context."""
        self.data, self.method, self.reader, self.partner = data, method, reader, partner
        self.prompts, self.diagnose = prompts, diagnose
        self.described: Json = {"mode": FULL_CONTEXT}
        self.kit: Kit | None = None
        if method:
            self.described, self.kit = method.describe()

    def plan(self) -> Plan:
        facts: Json = {"data": str(self.data.path), "reader_address": address_of(self.reader)}
        caveats = self.data.caveats
        if isinstance(self.partner, Simulator):
            told = {"simulator": self.partner.describe()}
            facts["simulator_address"] = address_of(self.partner.endpoint)
            if self.partner.endpoint.model.rpartition("/")[2].partition("-20")[0] != SIMULATOR:
                caveats.append(f"its simulated user is not {SIMULATOR}")
        else:
            told = {"replay": {"transcripts": self.partner.hash}}
            is_whole = self.partner.folder is not None
            caveats.append("it is off-policy" if is_whole else "it hears only the openings")
        hashes = {name: hash_of(self.prompts, name) for name in ("question", "assistant")}
        memory = self.described | {"prompts": hashes["assistant"]}
        return Plan(
            "amemgym",
            self.described["mode"],
            {
                # First, since it is the same for every method: --reuse then takes it.
                "upper-bound": {"data": self.data.hash, "prompts": hashes["question"]}
                | settings_of(self.reader),
                "conversation": told | memory,
                "memory": {},
                "reader": {},
                "diagnosis": {"prompts": self.diagnose and hash_of(self.prompts, "diagnosis")},
            },
            facts=facts,
            caveats=caveats,
        )

    def execute(self, run: Run) -> None:
        files = Files(run.folder)
        files.remove(conversations=run.controls.redo is not None)
        run.execute([Job(u.cases(), partial(self._live, run, files, u)) for u in self.data.users])
        run.publish(files.write(self.data.users, self.reader.model))

    def _live(self, run: Run, files: Files, user: User) -> None:
        with self.method.open() if self.method else nullcontext() as memory:
            assistant = Assistant(self.reader, self.prompts, memory)
            examination = Examination(run, user, assistant, self.diagnose)
            for period in range(len(user.periods)):
                if isinstance(self.partner, Replay):
                    chats = self.partner.transcripts[user.id][period]
                    assistant.hear(*(message for chat in chats for message in chat))
                else:
                    chats = _converse(run, user, period, assistant, self.partner)
                files.write_period(user, period, chats, assistant.messages)
                for number in range(len(user.qas)):
                    examination.ask(period, number)


def _converse(
    run: Run, user: User, period: int, assistant: Assistant, simulator: Simulator
) -> list[list[Message]]:
    chats = [[session.opening] for session in user.periods[period].sessions]
    for number, chat in enumerate(chats):
        follow_up = partial(simulator.follow_up, user, user.periods[period], chat)
        assistant.hear(chat[0])
        while len(chat) < 2 * simulator.rounds[period > 0]:
            is_ours = chat[-1].role == "user"
            key = f"{user.id}/{period}/{number}/{len(chat)}"
            text = run.step("conversation", key, str, assistant.reply if is_ours else follow_up)
            chat.append(Message("assistant" if is_ours else "user", text))
            assistant.hear(chat[-1])
    return chats
