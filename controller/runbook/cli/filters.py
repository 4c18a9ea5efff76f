"""Help with a filter that was given a name which the scope does not have."""

from collections import Counter

from runbook.cli.terminal import warn
from runbook.memory import Memory
from runbook.search.haystack import Filter
from runbook.search.views import one_line

_MOST_NAMES = 8


def warn_of_unknown_names(memory: Memory, only: Filter) -> None:
    """For an empty result, since a mistyped name gives one too."""
    for field in ("project", "source", "outcome"):
        if not (name := getattr(only, field)):
            continue
        with memory.haystack(Filter(**{field: name})) as haystack:
            if haystack.ids:
                continue
        unset = "unknown" if field == "outcome" else None
        counts = Counter(filter(None, (run[field] or unset for run in memory.trajectories())))
        known = ", ".join(one_line(value, 80) for value, _ in counts.most_common(_MOST_NAMES))
        known += ", …" * (len(counts) > _MOST_NAMES)
        fix = f"choose one of {known}" if known else f"leave out --{field}, as none has one"
        warn(f"runbook: No trajectory has the {field} {name!r}: {fix}.")
