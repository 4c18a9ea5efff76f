"""The trajectories that one query may see. Every statistic that ranking uses is theirs alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from runbook.errors import RunbookError, UsageError
from runbook.search.analysis import Field
from runbook.search.catalog import Catalog, Floats, Ints
from runbook.search.looks import resemblance
from runbook.search.views import Step, View
from runbook.store.images import Images
from runbook.trajectory import Trajectory, in_utc, well_formed

_FIELDS = [field.value for field in Field]


@dataclass(frozen=True)
class Filter:
    """Narrows a scope. A trajectory with no time matches no time limit."""

    ids: frozenset[str] | None = None
    project: str | None = None
    """The whole name, or its last parts."""
    source: str | None = None
    outcome: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and in_utc(self.since) > in_utc(self.until):
            raise UsageError("`since` is later than `until`: swap them.")


class Haystack:
    """Runs and states are counted from 0, and each run's states are together and in order."""

    def __init__(self, catalog: Catalog, images: Images, only: Filter) -> None:
        self.catalog = catalog
        self.images = images
        self._chosen = _chosen_runs(catalog, only)
        self._run_places = np.flatnonzero(self._chosen)
        self.run_numbers = catalog.run_numbers[self._run_places]
        self.ids = [catalog.run_ids[place] for place in self._run_places.tolist()]
        self._run_lookup = _Lookup(self.run_numbers)
        runs = self._run_lookup.all(catalog.runs)
        rows = np.flatnonzero(runs >= 0)
        self._rows = rows = rows[np.argsort(runs[rows], kind="stable")]
        self.runs: Ints = runs[rows]
        self.positions: Ints = catalog.positions[rows]
        self.starts: Ints = np.searchsorted(self.runs, np.arange(len(self.ids) + 1))
        self.numbers: Ints = catalog.numbers[rows]
        self._state_lookup = _Lookup(self.numbers)
        self.pages: Ints = catalog.pages[rows]
        self.is_page = catalog.facts["is_page"][rows]
        self.has_image = catalog.facts["has_image"][rows]
        self.reveals = catalog.facts["reveals"][rows]

    def __contains__(self, id: str) -> bool:
        place = self.catalog.run_places.get(well_formed(id))
        return place is not None and bool(self._chosen[place])

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def shares(self) -> Floats:
        """Each state's share of its page, so that a page visited often still counts once."""
        return (1 / np.bincount(self.pages)[self.pages]).astype(np.float32)

    @cached_property
    def sites(self) -> Ints:
        return np.unique(self.catalog.facts["site"][self._rows], return_inverse=True)[1]

    @cached_property
    def lengths(self) -> Floats:
        """A row for each field."""
        return np.ascontiguousarray(self.catalog.facts["lengths"][self._rows].T, np.float32)

    @property
    def goal_lengths(self) -> Floats:
        return self.catalog.goal_lengths[self._run_places]

    @property
    def run_times(self) -> NDArray[np.float64]:
        """When each run ended, in seconds, or NaN."""
        return self.catalog.run_times[self._run_places]

    @cached_property
    def is_chat(self) -> NDArray[np.bool_]:
        """For each run, whether it has only messages."""
        others = ~self.catalog.facts["is_message"][self._rows]
        chats: NDArray[np.bool_] = np.bincount(self.runs, others, len(self.ids)) == 0
        return chats

    def signatures(self, states: Ints) -> np.ndarray:
        return np.ascontiguousarray(self.catalog.facts["signature"][self._rows[states]])

    def states_with(self, terms: Iterable[str]) -> dict[str, list[Ints]]:
        """For each term that the haystack holds, and each field, the states that hold it there."""
        terms = list(terms)
        keys = [field + term for term in terms for field in _FIELDS]
        postings = iter(self.catalog.postings("state_terms", keys))
        known = self._state_lookup.known
        found = {term: [known(next(postings)) for _ in _FIELDS] for term in terms}
        return {term: by_field for term, by_field in found.items() if any(map(len, by_field))}

    def goals_with(self, terms: Sequence[str]) -> list[Ints]:
        return list(map(self._run_lookup.known, self.catalog.postings("goal_terms", terms)))

    def resemblance(self, look: bytes) -> Floats:
        """How much each state's screenshot is like this one; 0 for a state with none."""
        numbers, looks = self.catalog.looks
        states = self._state_lookup.all(numbers)
        scores = np.zeros(len(self), np.float32)
        if (inside := states >= 0).any():
            np.maximum.at(scores, states[inside], resemblance(look, looks[inside]))
        return scores

    def run(self, id: str) -> int:
        if id not in self:
            raise RunbookError(f"There is no trajectory {id!r}.")
        return int(np.searchsorted(self._run_places, self.catalog.run_places[well_formed(id)]))

    def states(self, run: int) -> range:
        return range(self.starts[run], self.starts[run + 1])

    def place(self, state: int) -> tuple[str, int]:
        """The trajectory's id, and the state's index in it."""
        return self.ids[self.runs[state]], int(self.positions[state])

    def generation(self, run: int) -> int:
        return self.catalog.run_generations[int(self._run_places[run])]

    def head(self, run: int) -> Trajectory:
        return self.catalog.head(int(self.run_numbers[run]))

    def view(self, state: int) -> View:
        return self.catalog.view(int(self.numbers[state]))

    def steps(self, states: Sequence[int]) -> list[Step]:
        return self.catalog.steps(self.numbers[np.asarray(states, np.int64)].tolist())


class _Lookup:
    """From numbers to their places in a list of them, by table."""

    def __init__(self, numbers: Ints) -> None:
        self._before = int(numbers.min()) - 1 if len(numbers) else 0
        self._table = np.full(int(numbers.max(initial=0)) - self._before + 2, -1, np.int64)
        self._table[numbers - self._before] = np.arange(len(numbers))

    def all(self, numbers: Ints) -> Ints:
        """With -1 for a number that is not in the list."""
        return self._table.take(numbers - self._before, mode="clip")

    def known(self, numbers: Ints) -> Ints:
        if not len(numbers):
            return numbers
        places = self.all(numbers)
        return places[places >= 0]


def _chosen_runs(catalog: Catalog, only: Filter) -> NDArray[np.bool_]:
    chosen = np.ones(len(catalog.run_ids), bool)
    if only.ids is not None:
        places = [catalog.run_places.get(well_formed(id)) for id in only.ids]
        chosen[:] = False
        chosen[[place for place in places if place is not None]] = True
    conditions = {
        "(project = ?{0} OR substr(project, -length(?{0}) - 1) = '/' || ?{0})": only.project,
        "source = ?{0}": only.source,
        "coalesce(outcome, 'unknown') = ?{0}": only.outcome,
        "ended >= ?{0}": only.since and in_utc(only.since).timestamp(),
        "started <= ?{0}": only.until and in_utc(only.until).timestamp(),
    }
    if given := {sql: value for sql, value in conditions.items() if value is not None}:
        where = " AND ".join(sql.format(number) for number, sql in enumerate(given, 1))
        rows = catalog.rows(
            f"SELECT number FROM runs WHERE {where}", *well_formed([*given.values()])
        )
        chosen &= np.isin(catalog.run_numbers, [number for (number,) in rows])
    return chosen
