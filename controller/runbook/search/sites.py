"""Tells which site a question's setting, such as "I am using our shop", speaks of."""

from collections import Counter

import numpy as np

from runbook.search.analysis import Field
from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.terms import terms

SITE_EFFECT = 0.7
HOLDING_WEIGHT = 0.3
SITES_NAMED = 8
TITLES_READ = 24
MAX_TERMS = 24


def site_factor(haystack: Haystack, setting: set[str]) -> Floats:
    """1 for the states of the site that fits best, and less for the others."""
    if not setting or not haystack.sites.any():
        return np.ones(len(haystack), np.float32)
    sites, shares = haystack.sites, haystack.shares
    pages = np.bincount(sites, shares)
    fit = np.zeros(len(pages))
    for by_field in haystack.states_with(sorted(setting)[:MAX_TERMS]).values():
        for field, states in zip(Field, by_field, strict=True):
            if field in (Field.TITLE, Field.FORM):
                share = np.bincount(sites[states], shares[states], len(pages)) / (pages + 1)
                fit += HOLDING_WEIGHT * share / (share.sum() + 0.2)
    # A site's own name counts for it where the setting uses it, and against it where not.
    for site in np.argsort(-fit)[:SITES_NAMED] if fit.any() else ():
        name = _name(haystack, int(site))
        fit[site] += len(name & setting) - len(name - setting)
    factor: Floats = (1 - SITE_EFFECT * np.tanh(fit.max() - fit)).astype(np.float32)
    return factor[sites]


def _name(haystack: Haystack, site: int) -> set[str]:
    """The first part of its host, and the terms that most of its titles share."""
    states = np.flatnonzero(haystack.sites == site)
    steps = haystack.steps(states[:: len(states) // TITLES_READ + 1].tolist())
    titles = {step.title for step in steps}
    counts = Counter(term for title in titles for term in terms(title))
    shared = {term for term, count in counts.items() if count > max(0.7 * len(titles), 2)}
    host = steps[0].page.partition("/")[0].partition(":")[0].removeprefix("www.")
    return shared | terms(host.partition(".")[0])
