"""Tells a hit in a coding log as a colleague would: problem, failure, fix, check and result."""

from msgspec.structs import replace

from runbook.evidence import commands
from runbook.search.blocks import Part, unwrapped
from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.views import Step

REACH = 300
MAX_EDITS = 3
EDITS_READ = 12
ACTION_BLOCKS = 30

Steps = dict[int, Step]


def story(haystack: Haystack, state: int, scores: Floats) -> dict[int, str]:
    """The states that tell it, with their captions. Empty where nothing was edited or run."""
    steps = _episode(haystack, state)
    ran = {n: _whole(haystack, n, step) for n, step in steps.items() if step.operation == "run"}
    fixes = _fixes(haystack, steps, scores)
    if not ran and not fixes:
        return {}
    told = dict.fromkeys([n for n, step in steps.items() if _is_request(step)][:1], "the problem")
    is_failure = state in ran and ran[state].error and state < max(fixes, default=max(steps))
    failure = state if is_failure else _failure(ran, fixes, scores)
    if failure is not None:
        told[failure] = "what failed"
    told |= dict.fromkeys(fixes, "the edit")
    after = max(fixes, default=failure)
    if after is not None and (check := _check(ran, after, failure)) is not None:
        told[check] = "run afterwards"
    replies = [n for n, s in steps.items() if s.kind == "message" and s.title == "assistant"]
    return told | dict.fromkeys([r for r in replies[-1:] if r > max(told, default=0)], "the result")


def _is_request(step: Step) -> bool:
    return step.kind == "message" and step.title == "user"


def _episode(haystack: Haystack, state: int) -> Steps:
    """From the user's last message up to this state, to just before their next."""
    run = haystack.states(int(haystack.runs[state]))
    near = range(max(run.start, state - REACH), min(run.stop, state + REACH))
    steps = dict(zip(near, haystack.steps(near), strict=True))
    requests = [number for number, step in steps.items() if _is_request(step)]
    start = max((request for request in requests if request <= state), default=near.start)
    # Several messages in a row are one request.
    work = next((number for number in near if number > state and number not in requests), state)
    stop = min((request for request in requests if request > work), default=near.stop)
    return {number: steps[number] for number in range(start, stop)}


def _fixes(haystack: Haystack, steps: Steps, scores: Floats) -> list[int]:
    """The edits that match best. Those to tests and scratch scripts come last.

    A file that was never read or was written whole, such as a report, comes after one that was
    changed in place.
    """
    read = {path for step in steps.values() if step.operation == "read" for path in step.paths}

    def remoteness(edit: int) -> tuple[bool, bool]:
        names = [path.rpartition("/")[2].lower() for path in steps[edit].paths]
        is_aside = any(word in name for name in names for word in ("test", "repro", "debug"))
        return is_aside, read.isdisjoint(steps[edit].paths)

    edits = [n for n, step in steps.items() if step.operation == "edit" and not step.error]
    nearest = min(map(remoteness, edits), default=None)
    edits = sorted((n for n in edits if remoteness(n) == nearest), key=lambda n: -scores[n])
    in_place = [edit for edit in edits[:EDITS_READ] if _is_in_place(haystack, edit)]
    return sorted((in_place or edits)[:MAX_EDITS])


def _is_in_place(haystack: Haystack, edit: int) -> bool:
    """Whether it keeps or removes a line, and does not only add them."""
    action = _action(haystack, edit)
    return "\n-" in action or "\n " in action


def _action(haystack: Haystack, state: int) -> str:
    blocks = haystack.view(state).blocks[:ACTION_BLOCKS]
    return unwrapped(text for part, text in blocks if part == Part.ACTION)


def _whole(haystack: Haystack, state: int, step: Step) -> Step:
    """A step has its command on one short line, in which what follows a chore may be lost."""
    return step if commands.trial(step.action) else replace(step, action=_action(haystack, state))


def _failure(ran: Steps, fixes: list[int], scores: Floats) -> int | None:
    """A failure that led to an edit: no slip, and the last try at its subject before it."""

    def led_to_edit(failure: int) -> bool:
        edit = min((fix for fix in fixes if fix > failure), default=failure)
        subject = commands.subject(ran[failure].action)
        tries = (ran[n] for n in range(failure + 1, edit) if n in ran)
        is_last = not subject or all(commands.subject(s.action) != subject for s in tries)
        return edit > failure and is_last

    failures = [n for n, step in ran.items() if step.error and not commands.is_stumble(step.error)]
    if fixes:
        passed = {step.action for n, step in ran.items() if n > max(fixes) and not step.error}
        failures = [n for n in failures if ran[n].action in passed or commands.trial(ran[n].action)]
        failures = list(filter(led_to_edit, failures))
    return max(failures, key=lambda n: scores[n], default=None)


def _check(ran: Steps, after: int, failure: int | None) -> int | None:
    """What failed, run again with success; or else tests; or else anything that was tried."""
    passed = {n: step.action for n, step in ran.items() if n > after and step.worked}
    tried = [n for n in passed if commands.trial(passed[n])]
    failed = "" if failure is None else ran[failure].action
    again = [n for n in passed if passed[n] == failed]
    again += [n for n in tried if commands.subject(passed[n]) == commands.subject(failed)]
    tests = [n for n in tried if commands.runs_tests(passed[n])]
    return next(iter(again or tests or tried), None)
