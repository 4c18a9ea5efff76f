"""The coding agent: a model with a shell in the checkout and, given a history, a search tool."""

import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from runbook.agents.loop import Action
from runbook.agents.trace import Call, Trace, Turn
from runbook.bench.cambench.testbed import Shell, Testbed
from runbook.bench.models import Meter
from runbook.kit import Kit
from runbook.llm import Conversation, Endpoint, ModelError, Part, Tool
from runbook.llm.messages import text_of

PROMPTS = Path(__file__).with_name("prompts")
SUBMIT = Tool("submit", "Hand in the checkout as it is.", {"type": "object", "properties": {}})
_LONGEST_OUTPUT = 16_000
_CONTEXT_IS_FULL = (
    r"(?i)context.{0,12}(length|window|size)|too many tokens|(prompt|input) is too long"
)
_NUDGE = "Go on with a tool, or call `submit` if the work is done."


class Attempt(Struct):
    patch: bytes
    ending: str
    trace: Trace


@dataclass(frozen=True)
class Solver:
    endpoint: Endpoint
    prompts: Kit
    max_turns: int
    command_seconds: float

    def solve(self, meter: Meter, testbed: Testbed, search: Callable[[str], str] | None) -> Attempt:
        """Whatever limit ends the work, the checkout's changes are the patch."""
        task, started = testbed.task, time.perf_counter()
        # Only these of the task's fields reach a prompt: not its patches, hints, tests or id.
        context = {"repo": task.repo, "issue": task.problem_statement, "workdir": task.workdir}
        limits = {"has_memory": search is not None, "turns": self.max_turns}
        trace = Trace(task.problem_statement, "solver", setup={"model": self.endpoint.model})
        trace.instructions = self.prompts.render("solver.md", **context, **limits)
        trace.first_message = self.prompts.render("task.md", **context, **limits)
        with testbed.open() as shell:
            about = "Run a bash command in the checkout. Each starts a new shell."
            actions = {"shell": Action(about, "command", lambda text: self._run(shell, text))}
            if search:
                about = "Search the memory of earlier coding sessions."
                actions["search"] = Action(about, "query", lambda text: [search(text)])
            ending = self._converse(meter, actions, trace)
            patch = shell.patch()
        trace.seconds = time.perf_counter() - started
        return Attempt(
            patch or b"",
            "its changes were too large or unreadable" if patch is None else ending,
            trace,
        )

    def _converse(self, meter: Meter, actions: dict[str, Action], trace: Trace) -> str:
        tools = [action.tool(name) for name, action in actions.items()]
        conversation = Conversation(self.endpoint, trace.instructions, [*tools, SUBMIT])
        conversation.add_user(trace.first_message)
        while len(trace.turns) < self.max_turns:
            try:
                reply = meter.reply(conversation)
            except ModelError as error:
                # As an error it would leave the score, and so reward a memory that floods.
                if trace.turns and re.search(_CONTEXT_IS_FULL, error.detail):
                    return "the model's context was full"
                raise
            turn = Turn(reply.seconds, **asdict(reply.usage), text=reply.text)
            trace.turns.append(turn)
            for call in reply.calls:  # in order, since a command may need the one before it
                turn.calls.append(record := Call(call.name, call.arguments))
                if call.name == SUBMIT.name:
                    return "submitted"
                started = time.perf_counter()
                record.output = _answer(actions, record)
                record.seconds = time.perf_counter() - started
                conversation.add_result(call, record.output)
            if not reply.calls:
                if len(trace.turns) > 1 and not trace.turns[-2].calls:
                    return "it stopped calling tools"
                conversation.add_user(_NUDGE)
        return "it ran out of turns"

    def _run(self, shell: Shell, command: str) -> list[Part]:
        result = shell.run(command, self.command_seconds)
        output, half = result.output, _LONGEST_OUTPUT // 2
        if (excess := len(output) - _LONGEST_OUTPUT) > 0:
            output = f"{output[:half]}\n[{excess} characters are left out]\n{output[-half:]}"
        ending = f"past the {result.stopped} limit" if result.stopped else result.exit_code
        return [f"{output.rstrip()}\n[exit: {ending}]".lstrip("\n")]


def _answer(actions: dict[str, Action], call: Call) -> str:
    if not (action := actions.get(call.tool)):
        return f"There is no such tool. Use {', '.join(actions)} or {SUBMIT.name}."
    try:
        argument = msgspec.json.decode(call.arguments)[action.argument]
    except (msgspec.DecodeError, UnicodeError, LookupError, TypeError):
        argument = None
    if not isinstance(argument, str) or not argument.strip() or len(argument) > 100_000:
        return f'Give JSON with up to 100,000 characters of text: {{"{action.argument}": "..."}}.'
    return text_of(action.run(argument))
