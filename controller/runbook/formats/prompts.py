"""Finds the task in a prompt that an agent's template has wrapped in instructions."""

import re

# Each tries only the first opening: if nothing closes that one, nothing closes a later one.
_TEMPLATES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        *(
            rf"(?>.*?<{tag}>\s*)(?:Consider the following PR description:)?(?P<task>.*)</{tag}>"
            for tag in ("pr_description", "issue_description", "issue")
        ),
        r"(?>.*?\nISSUE:\r?\n)(?P<task>.*)\nINSTRUCTIONS:",
        r"Please solve this issue:(?P<task>.*)\nYou can execute bash commands",
        r"(?>.*?\nTask Description:\n)(?P<task>.*)\nCurrent terminal state:",
        r"(?>.*?\*\*Original Task:\*\*)(?P<task>.*?)\n\*\*Summary from Previous Agent",
    )
]


def task_in(prompt: str) -> str:
    for template in _TEMPLATES:
        if found := template.match(prompt):
            return found["task"].strip() or prompt
    return prompt
