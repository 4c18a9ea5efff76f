"""A whole trajectory in a few lines: its goal, its outcome and its named steps."""

from collections.abc import Iterator, Sequence

from runbook.search.haystack import Haystack
from runbook.search.views import Step, one_line

GOAL_CHARACTERS = 240
MAX_STATES = 200

_OUTCOMES = {"success": "succeeded", "failure": "FAILED, so take its steps as a warning"}
_IDLE_ACTIONS = ("noop", "scroll", "hover", "focus")


def heading(haystack: Haystack, run: int, goal_characters: int = GOAL_CHARACTERS) -> str:
    head = haystack.head(run)
    facts = [
        f"## run {head.id}",
        _OUTCOMES.get(head.outcome or "", head.outcome),
        head.started and f"{head.started:%Y-%m-%d}",
        head.project,
    ]
    title = " · ".join(one_line(fact, 1100) for fact in facts if fact)
    return (
        f"{title}\ngoal: {one_line(head.goal, goal_characters)}"
        if head.goal and goal_characters
        else title
    )


def procedure(haystack: Haystack, run: int, characters: int) -> str:
    """The steps that did something. If they do not fit, the first ones and a count of the rest."""
    text = heading(haystack, run)
    states = haystack.states(run)
    lines = list(step_lines(haystack.steps(states[:MAX_STATES])))
    unread = f"\n… and {len(states) - MAX_STATES} later states" * (len(states) > MAX_STATES)
    for number, line in enumerate(lines):
        if len(text) + len(line) > characters - 30 - len(unread):
            rest = len(lines) - number
            return f"{text}\n… {rest} more step{'s' * (rest > 1)}{unread}"
        text += f"\n{line}"
    return text + unread


def step_lines(steps: Sequence[Step]) -> Iterator[str]:
    title = action = None
    for index, step in enumerate(steps):
        if step.kind != "page":
            told = one_line(step.action or step.summary, 120)
            yield f"{index}. {step.title}: {told}{' (failed)' if step.error else ''}"
            continue
        moved = step.title != title
        is_idle = not step.action or step.action.startswith(_IDLE_ACTIONS) or step.action == action
        if moved or not is_idle:
            # An action that timed out has often worked all the same.
            failure = (" (with an error)" if moved else " (failed)") if step.error else ""
            place = f" → {one_line(step.title, 60)}" if moved else ""
            yield f"{index}. {one_line(step.action, 90) or 'start'}{failure}{place}"
        title, action = step.title, step.action
