from runbook.cli import options as shared
from runbook.cli.terminal import print_json, print_table, warn
from runbook.memory import Memory
from runbook.search.haystack import Filter
from runbook.search.views import one_line


def command(
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    as_json: shared.JsonOption = False,
    project: shared.ProjectOption = None,
    source: shared.SourceOption = None,
    outcome: shared.OutcomeOption = None,
    since: shared.SinceOption = None,
    until: shared.UntilOption = None,
) -> None:
    """List a scope's trajectories."""
    with Memory.existing(store, scope) as memory:
        found = memory.trajectories()
        if (only := Filter(None, project, source, outcome, since, until)) != Filter():
            with memory.haystack(only) as haystack:
                found = [trajectory for trajectory in found if trajectory["id"] in haystack]
            for complaint in () if found else memory.complaints(only):
                warn(f"runbook: {complaint}")
    if as_json:
        print_json(found)
        return
    columns = {
        "id": [t["id"] for t in found],
        "states": [str(t["states"]) for t in found],
        "outcome": [t["outcome"] or "" for t in found],
        "date": [(t["started"] or "")[:10] for t in found],
        "project": [t["project"] or "" for t in found],
        "goal": [one_line(t["goal"], 100) for t in found],
    }
    used = {name: cells for name, cells in columns.items() if any(cells) or name == "id"}
    print_table(list(used), list(map(list, zip(*used.values(), strict=True))))
