"""The turns of a model with tools, within limits. Quick mode is this with `submit` alone."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass

import msgspec

from runbook.agents.allowance import Allowance, explained
from runbook.agents.briefing import Briefing
from runbook.agents.submission import AgentError, CitedSpan, Referee, Submission
from runbook.agents.trace import Call, Trace, Turn
from runbook.errors import RunbookError
from runbook.evidence.model import Evidence
from runbook.llm import Conversation, Endpoint, Part, Reply, Tool, ToolCall
from runbook.llm.messages import text_of

MAX_CALLS_PER_TURN = 8
NO_IMAGES = "The model takes no images, so it saw none."


def _submit_schema() -> dict[str, object]:
    """With no `$ref`, which some servers cannot follow."""
    schema = Submission.model_json_schema()
    del schema["$defs"]
    schema["properties"]["spans"]["items"] = CitedSpan.model_json_schema()
    return schema


SUBMIT = Tool("submit", "Hand in the note and the spans. This ends your work.", _submit_schema())


@dataclass(frozen=True)
class Action:
    """A tool that takes one string."""

    description: str
    argument: str
    run: Callable[[str], list[Part]]

    def tool(self, name: str) -> Tool:
        properties = {self.argument: {"type": "string"}}
        schema = {"type": "object", "properties": properties, "required": [self.argument]}
        return Tool(name, self.description, schema)


class Loop:
    def __init__(
        self, referee: Referee, trace: Trace, allowance: Allowance, actions: Mapping[str, Action]
    ) -> None:
        self._referee, self._trace = referee, trace
        self._allowance, self._actions = allowance, actions

    def run(self, endpoint: Endpoint, briefing: Briefing, max_turns: int) -> Evidence:
        tools = [action.tool(name) for name, action in self._actions.items()]
        conversation = Conversation(endpoint, briefing.instructions, [*tools, SUBMIT])
        conversation.add_user(briefing.parts)
        is_nudged, reply = False, None
        while not self._referee.is_done:
            required = SUBMIT.name if is_nudged or self.must_submit(max_turns) else None
            with self._trace.timing("model"):
                reply = conversation.reply(require=required, seconds=self._allowance.seconds_left())
            if reply.images_dropped and NO_IMAGES not in self._trace.warnings:
                self._trace.warnings.append(NO_IMAGES)
            for call, parts in self.take_turn(reply, max_turns):
                conversation.add_result(call, parts)
            if not reply.calls:
                conversation.add_user("Call the `submit` tool: a plain reply reaches nobody.")
                # What is left is a turn to submit, and one to repair.
                max_turns, is_nudged = min(max_turns, len(self._trace.turns) + 2), True
        if self._referee.failure:
            raise explained(self._referee.failure, reply)
        return self._referee.result()

    def must_submit(self, max_turns: int) -> bool:
        return not self._actions or self._allowance.must_submit(max_turns)

    def take_turn(self, reply: Reply, max_turns: int) -> list[tuple[ToolCall, list[Part]]]:
        """Record a reply and run its calls. Raises if it was the last and submitted nothing."""
        records = [Call(call.name, call.arguments) for call in reply.calls]
        self._trace.turns.append(
            Turn(reply.seconds, **asdict(reply.usage), text=reply.text, calls=records)
        )
        is_last = self._allowance.is_used_up(max_turns)
        if submit := next((record for record in records if record.tool == SUBMIT.name), None):
            submit.output = self._referee.submit(submit.arguments, last_chance=is_last)
        if self._referee.is_done:
            return []
        if is_last:
            raise explained(self._allowance.exhausted(), reply)
        for record in records[MAX_CALLS_PER_TURN:]:
            record.output = record.output or f"Not run: a turn has {MAX_CALLS_PER_TURN} calls."
        # Not a `with` block, which after Ctrl-C would wait for the commands to end.
        threads = ThreadPoolExecutor(MAX_CALLS_PER_TURN)
        try:
            with self._trace.timing("tools"):
                return list(zip(reply.calls, threads.map(self._call, records), strict=True))
        finally:
            threads.shutdown(wait=False)

    def _call(self, record: Call) -> list[Part]:
        if record.output:
            return [record.output]
        started = time.perf_counter()
        parts = self._try(record)
        record.output, record.seconds = text_of(parts), time.perf_counter() - started
        return parts

    def _try(self, record: Call) -> list[Part]:
        if not (action := self._actions.get(record.tool)):
            return [
                f"Not run. The tools are {', '.join([*self._actions, 'submit (once a turn)'])}."
            ]
        try:
            fields = msgspec.json.decode(record.arguments, type=dict[str, object])
            argument = msgspec.convert(fields.get(action.argument), str)
        except (msgspec.DecodeError, UnicodeError):
            return [f'The arguments must be JSON: {{"{action.argument}": "..."}}.']
        try:
            return action.run(argument)
        except AgentError:
            raise
        except RunbookError as error:
            return [str(error)]
