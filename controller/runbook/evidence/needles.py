"""A rare word in a log is shown even where its state ranks low, as a very long output does."""

import re
from collections.abc import Iterator, Sequence

from runbook.evidence.assembly import Section
from runbook.evidence.excerpts import Excerpt
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.packing import Offer
from runbook.search.matching import Match
from runbook.search.question import LONG_TEXT
from runbook.search.terms import terms, terms_by_word

MAX_NEEDLES = 2
RARE_TEXTS = 3
LONG_STATE_TERMS = 1000

_IDENTIFIER = re.compile(r"\w_\w|[a-z][A-Z]|[A-Za-z]\d|\d{5}")


def missed(inquiry: Inquiry, known: Sequence[Excerpt], found: Sequence[Section]) -> list[Offer]:
    """A line for each of the question's rarest words that `found` does not show."""
    # A long text, such as a bug report, is full of rare words that it does not ask about.
    rare = list(_rare(inquiry)) if len(inquiry.text) <= LONG_TEXT else []
    shown = terms("\n".join(section.text for section in found)) if rare else set()
    excerpts = {excerpt.state: excerpt for excerpt in known}
    offers = []
    for match in [match for match in rare if match.term not in shown][:MAX_NEEDLES]:
        state = int(match.states[inquiry.scores.states[match.states].argmax()])
        excerpt = excerpts.get(state) or Excerpt.of(inquiry.haystack, state)
        if (line := _line_with(excerpt, match.term)) is not None:
            excerpts[state] = excerpt
            offers.append(Offer(excerpt, [line], excerpt.lines[line], 0))
    return offers


def _rare(inquiry: Inquiry) -> Iterator[Match]:
    """Identifiers that few states hold, and other words that only long states hold."""
    haystack = inquiry.haystack
    own_terms = {
        word: found[0]
        for word in re.findall(r"\w+", inquiry.text)
        for found in terms_by_word(word)
        if found
    }
    identifiers = {term for word, term in own_terms.items() if _IDENTIFIER.search(word)}
    for match in inquiry.scores.matches:
        states = match.states
        if match.term not in own_terms.values() or haystack.is_page[states].any():
            continue
        if haystack.shares[states].sum() < RARE_TEXTS + 0.5 and (
            match.term in identifiers
            or haystack.lengths[:, states].sum(axis=0).min() > LONG_STATE_TERMS
        ):
            yield match


def _line_with(excerpt: Excerpt, term: str) -> int | None:
    for (_, text), lines in zip(excerpt.view.blocks, excerpt.ranges, strict=True):
        if term in terms(text):
            return next(line for line in lines if term in terms(excerpt.lines[line]))
    return None
