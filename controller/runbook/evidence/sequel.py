"""How a step turned out: the answer to "why does this fail?" is seldom on the page that fails."""

import re

from runbook.search.haystack import Haystack

REACH = 5
SEQUEL = "what came next"

_PREPARING = re.compile(
    r"(?:fill|clear|select_option|focus|hover|scroll|noop)\b"
    r"|click (?:checkbox|radio|textbox|searchbox|combobox|option|spinbutton)\b"
)


def sequel(haystack: Haystack, state: int) -> int | None:
    """The state after the next action that does more than fill in the page."""
    run = haystack.states(int(haystack.runs[state]))
    following = range(state + 1, min(state + 1 + REACH, run.stop))
    for later, step in zip(following, haystack.steps(following), strict=True):
        if step.kind == "page" and step.action and not _PREPARING.match(step.action):
            return later
    return None
