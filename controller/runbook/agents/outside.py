"""A person or an outside agent in the model's place: the same turns, limits and trace."""

import json
import math
import time
from collections.abc import Sequence

from runbook.agents import builtin
from runbook.agents.allowance import Allowance
from runbook.agents.briefing import Briefing
from runbook.agents.loop import SUBMIT, Loop
from runbook.agents.submission import Referee
from runbook.agents.trace import Trace
from runbook.agents.workspace import Workspace
from runbook.errors import UsageError
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook.llm import Part, Reply, ToolCall, Usage
from runbook.llm.messages import text_of
from runbook.settings import Settings


class Outside:
    """With no workspace, it is quick mode."""

    def __init__(
        self,
        settings: Settings,
        briefing: Briefing,
        referee: Referee,
        trace: Trace,
        workspace: Workspace | None = None,
    ) -> None:
        self.briefing, self.referee = briefing, referee
        # A person's reading is not timed.
        allowance = Allowance(settings.model_copy(update={"max_seconds": math.inf}), trace)
        self._actions = builtin.actions(workspace, settings, allowance) if workspace else {}
        self._loop = Loop(referee, trace, allowance, self._actions)
        self._max_turns = settings.max_turns
        self._characters = len(briefing.instructions) + len(briefing.message)
        self._last_answer = time.monotonic()
        trace.setup |= {
            "agent": "outside",
            "tokens": f"estimated, at {CHARACTERS_PER_TOKEN} characters each",
        }

    def turn(self, tool: str, arguments: Sequence[str]) -> list[list[Part]]:
        """One model call, which calls the tool once for each argument."""
        if tool != SUBMIT.name:
            if not self._actions:
                raise UsageError("Quick mode has no sandbox: it takes only `submit`.")
            if self._loop.must_submit(self._max_turns):
                raise UsageError("The turns or the tokens are nearly used up: submit now.")
            arguments = [json.dumps({self._actions[tool].argument: each}) for each in arguments]
        calls = [ToolCall(str(number), tool, each) for number, each in enumerate(arguments)]
        written = sum(map(len, arguments))
        usage = Usage(self._characters // CHARACTERS_PER_TOKEN, written // CHARACTERS_PER_TOKEN)
        reply = Reply("", calls, usage, time.monotonic() - self._last_answer)
        results = [parts for _, parts in self._loop.take_turn(reply, self._max_turns)]
        self._characters += written + sum(len(text_of(parts)) for parts in results)
        self._last_answer = time.monotonic()
        return results
