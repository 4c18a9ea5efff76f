"""The turns, time and tokens that one run of any agent may use."""

import time
from collections.abc import Callable

from runbook.agents.submission import AgentError
from runbook.agents.trace import Trace
from runbook.llm import Reply
from runbook.settings import Settings

# Past this share of the time or the tokens, the model must submit while it still can.
WRAP_UP_SHARE = 0.7


class Allowance:
    """What is used is read from the trace. The time runs from now."""

    def __init__(
        self, settings: Settings, trace: Trace, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._trace = settings, trace
        self._clock, self._started = clock, clock()

    def seconds_left(self) -> float:
        return self._settings.max_seconds - self._elapsed()

    def seconds_for_commands(self) -> float:
        """A command must not use up the time that the model needs to submit."""
        return self._settings.max_seconds * WRAP_UP_SHARE - self._elapsed()

    def must_submit(self, max_turns: int) -> bool:
        """Whether the next call should be the one that submits."""
        return len(self._trace.turns) + 1 >= max_turns or self._spent() > WRAP_UP_SHARE

    def is_used_up(self, max_turns: int) -> bool:
        return len(self._trace.turns) >= max_turns or self._spent() >= 1

    def exhausted(self) -> AgentError:
        return AgentError(
            f"The model submitted no evidence within its limits ({len(self._trace.turns)} calls): "
            "check that it can call tools, or raise max_turns, max_seconds or max_tokens."
        )

    def _spent(self) -> float:
        """The share that is used of the time or of the tokens, whichever is larger."""
        tokens = sum(turn.input_tokens + turn.output_tokens for turn in self._trace.turns)
        return max(tokens / self._settings.max_tokens, self._elapsed() / self._settings.max_seconds)

    def _elapsed(self) -> float:
        return self._clock() - self._started


def explained(failure: AgentError, last: Reply | None) -> AgentError:
    """A larger allowance does not help a run whose last reply was cut off or empty."""
    if last and last.cut_off:
        return AgentError(
            "The model's reply was cut off before it submitted evidence: "
            "give its server a longer context or output limit, or lower the budget."
        )
    if last and not (last.text.strip() or last.calls):
        return AgentError(
            "The model's reply was empty, so it submitted no evidence: "
            "check that it can call tools, and see its server's log."
        )
    return failure
