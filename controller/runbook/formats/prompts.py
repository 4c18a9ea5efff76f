"""Finds the task in a prompt that an agent's template has wrapped in instructions."""

import re

_TEMPLATES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"<(pr_description|issue_description|issue)>\s*(?:Consider the following PR description:)?"
        r"(?P<task>.*)</\1>",
        r"\nISSUE:\r?\n(?P<task>.*)\nINSTRUCTIONS:",
        r"\APlease solve this issue:(?P<task>.*)\nYou can execute bash commands",
        r"\nTask Description:\n(?P<task>.*)\nCurrent terminal state:",
        r"\*\*Original Task:\*\*(?P<task>.*?)\n\*\*Summary from Previous Agent",
    )
]


def task_in(prompt: str) -> str:
    for template in _TEMPLATES:
        if found := template.search(prompt):
            return found["task"].strip() or prompt
    return prompt
