"""A log's actions in order and by kind, for questions that count or that ask what came when."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from runbook.search.haystack import Haystack
from runbook.search.views import Step, one_line

MAX_STEPS = 5000
WIDTHS = (70, 44, 28, 16)
KINDS = 12


def timeline(haystack: Haystack, run: int, characters: int, around: int = 0) -> str:
    """Actions are shortened until all fit. Failing that, it keeps those nearest to `around`."""
    states = haystack.states(run)
    offset = max(0, min(around - MAX_STEPS // 2, len(states) - MAX_STEPS))
    steps = haystack.steps(states[offset : offset + MAX_STEPS])
    head = f"## run {haystack.ids[run]} · timeline of its {len(states)} steps, from 0"
    if len(steps) == len(states):
        head += f"\ncounts: {_counts(steps)}"
    runs = _runs(steps, offset)
    for width in WIDTHS:
        entries = [f"{span} {one_line(action, width)}" for _, span, action in runs]
        if len(text := f"{head}\n{'; '.join(entries)}") <= characters:
            return text
    room, kept = characters - len(head) - 40, []
    for place in sorted(range(len(runs)), key=lambda place: abs(runs[place][0] - around)):
        if (room := room - len(entries[place]) - 2) < 0:
            break
        kept.append(place)
    shown = "; ".join(entries[place] for place in sorted(kept))
    return f"{head}\n{shown}\n… the other steps are left out" if kept else ""


def _runs(steps: Sequence[Step], first: int) -> list[tuple[int, str, str]]:
    """Repeats of one action are one entry, such as `4-7 left`."""
    found = []
    for action, repeats in groupby(map(_action, steps)):
        count = len(list(repeats))
        found.append((first, f"{first}-{first + count - 1}" if count > 1 else str(first), action))
        first += count
    return found


def _action(step: Step) -> str:
    return "FAILED " * bool(step.error) + (step.action or f"{step.title}: {step.summary}")


def _counts(steps: Sequence[Step]) -> str:
    kinds = Counter(map(_kind, steps))
    counts = [f"{kind} {count}" for kind, count in kinds.most_common(KINDS)]
    return ", ".join(counts + [f"{len(kinds) - KINDS} more kinds"] * (len(kinds) > KINDS))


def _kind(step: Step) -> str:
    """The tool's name or, where the log names none, the action's first word."""
    if step.title != "tool" or not step.action:
        return step.title
    return step.action.replace("(", " ").partition(" ")[0].strip(":")[:30] or step.title
