"""What the rules share."""

import re
from collections.abc import Callable
from functools import cache

MASK = "[masked]"
Span = tuple[int, int]
Rule = tuple[str, Callable[[str, int, int], Span | None]]
"""A lead in RE2's syntax, and what gives the secret's span from the text and the lead's."""


@cache
def regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
