"""What a filter can be given, and what is amiss with one that was given something else."""

from runbook.search.catalog import Catalog
from runbook.search.haystack import Filter, Haystack
from runbook.search.views import one_line

_COLUMNS = {"project": "project", "source": "source", "outcome": "coalesce(outcome, 'unknown')"}
_MOST_NAMES = 8


def names(catalog: Catalog, field: str, most: int) -> list[str]:
    """A scope's projects, sources or outcomes, most common first."""
    counted = "GROUP BY name ORDER BY count(*) DESC, min(number) LIMIT ?"
    query = f"SELECT {_COLUMNS[field]} AS name FROM runs WHERE name != '' {counted}"
    return [name for (name,) in catalog.rows(query, most)]


def complaints(haystack: Haystack | None, only: Filter) -> list[str]:
    """The names that the scope lacks or, failing those, that the filter leaves no state."""
    found = _unknown_names(haystack, only) if haystack is not None else []
    if haystack is None or not haystack.ids:
        return found or ["No trajectory is in this scope and within these filters."]
    if not len(haystack):
        found.append("The trajectories in this scope and within these filters have no states.")
    return found


def _unknown_names(haystack: Haystack, only: Filter) -> list[str]:
    catalog, found = haystack.catalog, []
    if only.ids and (ids := sorted(only.ids - catalog.run_places.keys())):
        found.append(f"The scope lacks {len(ids)} of the trajectories named, such as {ids[0]!r}.")
    for field in () if haystack.ids else _COLUMNS:
        name = getattr(only, field)
        if name and not Haystack(catalog, haystack.images, Filter(**{field: name})).ids:
            known = [one_line(each, 80) for each in names(catalog, field, _MOST_NAMES + 1)]
            known[_MOST_NAMES:] = ["…"] * (len(known) > _MOST_NAMES)
            fix = f"choose one of {', '.join(known)}" if known else "leave it out, as none has one"
            found.append(f"No trajectory has the {field} {name!r}: {fix}.")
    return found
