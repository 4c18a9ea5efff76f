"""Renders the states that an agent cited. Every one is shown, within the budget."""

from collections.abc import Sequence

from runbook.evidence import assembly, packing, runs
from runbook.evidence.assembly import Section
from runbook.evidence.excerpts import Excerpt
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.packing import Offer

# How much is quoted of a state that is not narrowed to lines: cited alone, or as a step of a span.
STATE_CHARACTERS = 4000
STEP_CHARACTERS = 700


def sections(
    inquiry: Inquiry, spans: Sequence[Sequence[Excerpt]], characters: int
) -> list[Section]:
    excerpts = [excerpt for span in spans for excerpt in span]
    haystack = inquiry.haystack
    allowances: dict[Excerpt, int] = {}
    for span in spans:
        allowances |= dict.fromkeys(span, STATE_CHARACTERS if len(span) == 1 else STEP_CHARACTERS)
        if len(span) > 1 and span[0].is_page:
            span[0].lead = runs.heading(haystack, haystack.run(span[0].id))
    offers = [offer for excerpt in excerpts for offer in _asked_for(excerpt)]
    whole = [excerpt for excerpt in excerpts if excerpt.asked is None]
    for offer in packing.offers(whole, inquiry.relevance):
        if len(offer.text) <= allowances[offer.excerpt]:
            allowances[offer.excerpt] -= len(offer.text)
            offers.append(offer)
    offers = [offer for excerpt in whole for offer in _quoted(excerpt)] + offers
    return assembly.fit(inquiry, excerpts, offers, characters, keep_all=True)


def _asked_for(excerpt: Excerpt) -> list[Offer]:
    return _offers(excerpt, excerpt.asked | excerpt.quoted) if excerpt.asked is not None else []


def _quoted(excerpt: Excerpt) -> list[Offer]:
    return _offers(excerpt, excerpt.quoted)


def _offers(excerpt: Excerpt, lines: set[int]) -> list[Offer]:
    by_block = ([line for line in block if line in lines] for block in excerpt.ranges)
    return [
        Offer(excerpt, found, "\n".join(excerpt.lines[line] for line in found), 1)
        for found in by_block
        if found
    ]
