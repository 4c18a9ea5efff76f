"""Chooses the blocks of ranked states that tell the most for their length, within a budget."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

from runbook.evidence.excerpts import Excerpt
from runbook.evidence.relevance import Relevance
from runbook.evidence.sequel import SEQUEL
from runbook.search.blocks import CONTINUED, Part

# What a block is worth when no word of the question is in it, and how much such words add.
PRIORS = {
    Part.CONTENT: 1.0,
    Part.CHROME: 0.3,
    Part.NOTICE: 2.0,
    Part.SAMPLE: 0.6,
    Part.RECORD: 0.08,
    Part.ACTION: 1.5,
    Part.OUTPUT: 0.3,
}
RELEVANCE = dict.fromkeys(Part, 8.0) | {Part.RECORD: 3.2, Part.CHROME: 5.6}
APPEARED = 1.5
# A page says at its top how an action turned out.
OUTCOME = 8.0
OUTCOME_DEPTH = 400
# Each further piece of one long line, such as a list of countries, keeps this share of its prior.
RUNNING_ON = 0.5
FURNITURE_PAGES = 3
FURNITURE_SHARE = 0.6
FURNITURE_NOVELTY = 0.6
# A prior halves this many characters into a page, and into a log's state.
PAGE_DEPTH = 2500
LOG_DEPTH = 1000
# A log's state is quoted from its start, for about this long, or not at all.
OPENING_WORDS = 80
OPENING_CHARACTERS = 2200
OPENING = 24.0
EDIT_CONTEXT_LINES = 5
# A command's verdict is at the end of its output.
ENDING = 4.0
WEIGHT_POWER = 2.0
LOG_WEIGHT_POWER = 1.0
# In a log, lines that stand elsewhere too still show what this step held.
LOG_REPEATS = 0.2
LENGTH_POWER = 0.4
MARKER_CHARACTERS = 12
# The last of the budget is not worth a new state's header and a scrap of it.
SCRAP = 0.2

_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class Offer:
    excerpt: Excerpt
    lines: Sequence[int]
    text: str
    worth: float
    """For each character."""


def offers(excerpts: Sequence[Excerpt], relevance: Relevance) -> list[Offer]:
    """Every block that does not repeat one of a better state, best first."""
    found: list[Offer] = []
    seen: set[str] = set()
    furniture = _furniture(excerpts)
    for excerpt in excerpts:
        make = partial(_page_offers, furniture) if excerpt.is_page else _log_offers
        own = [o for o in make(excerpt, relevance.with_neighbours(excerpt.view), seen) if o.worth]
        own += _without_text(excerpt)
        for offer in own:
            offer.worth /= (len(offer.text) + 60) ** LENGTH_POWER
            seen |= _lines(offer.text)
        found += _after_header(own, len(excerpt.header))
    return sorted(found, key=lambda offer: -offer.worth)


def fill(
    ranked: list[Offer],
    characters: int,
    max_states: int,
    heading: Callable[[Offer], int] | None = None,
) -> list[Offer]:
    """`heading` gives the length of what comes before a log whose first offer this is."""
    taken: list[Offer] = []
    opened: set[Excerpt] = set()
    headed: set[str] = set()
    missed = 0.0
    for offer in ranked:
        excerpt = offer.excerpt
        is_first = excerpt not in opened
        if is_first and (len(opened) == max_states or (opened and offer.worth < SCRAP * missed)):
            continue
        cost = _cost(offer, is_first)
        if heading and is_first and not excerpt.is_page and cost <= characters:
            cost += excerpt.id not in headed and heading(offer)
            cost += 0 not in offer.lines and len(excerpt.command)
        if cost <= characters:
            characters -= cost
            taken.append(offer)
            opened.add(excerpt)
            headed.update(() if excerpt.is_page else [excerpt.id])
        else:
            missed = max(missed, offer.worth)
    return taken


def _cost(offer: Offer, is_first: bool) -> int:
    """With the markers of the gaps around it and, for a state's first, the header."""
    excerpt = offer.excerpt
    is_whole = not excerpt.is_page and len(offer.lines) == len(excerpt.lines)
    marker = 1 if is_whole else MARKER_CHARACTERS
    return len(offer.text) + marker + (len(excerpt.header) + 2 * marker if is_first else 0)


def _without_text(excerpt: Excerpt) -> list[Offer]:
    """A state with no lines may still have a screenshot, an action or a thought to show."""
    step = excerpt.view.step
    if excerpt.lines or not (step.images or step.action or excerpt.thoughts):
        return []
    prior = PRIORS[Part.CONTENT] if excerpt.is_page else OPENING
    return [Offer(excerpt, (), excerpt.header, excerpt.weight**WEIGHT_POWER * prior)]


def _furniture(excerpts: Sequence[Excerpt]) -> set[str]:
    """Lines of several different pages: a site's header and menus, where no role says so."""
    by_page: defaultdict[str, set[str]] = defaultdict(set)
    for excerpt in excerpts:
        if excerpt.is_page:
            by_page[excerpt.view.step.page].update(*(_lines(t) for _, t in excerpt.view.blocks))
    counts = Counter(chain.from_iterable(by_page.values()))
    least = max(FURNITURE_PAGES, FURNITURE_SHARE * len(by_page))
    return {line for line, count in counts.items() if count >= least}


def _page_offers(
    furniture: set[str], excerpt: Excerpt, relevance: list[float], seen: set[str]
) -> Iterator[Offer]:
    appeared, depth, weight = set(excerpt.view.appeared), 0, excerpt.weight**WEIGHT_POWER
    is_outcome, share = excerpt.caption == SEQUEL and not appeared, 1.0
    for (part, text), lines, match in zip(
        excerpt.view.blocks, excerpt.ranges, relevance, strict=True
    ):
        if part == Part.CONTENT and _novelty(text, furniture) < FURNITURE_NOVELTY:
            part = Part.CHROME
        share = share * RUNNING_ON if text.lstrip().startswith(CONTINUED) else 1
        worth = share * PRIORS[part] / (1 + depth / PAGE_DEPTH) + RELEVANCE[part] * match
        if appeared and part != Part.RECORD and not appeared.isdisjoint(lines):
            worth += share * APPEARED
        elif is_outcome and part in (Part.CONTENT, Part.NOTICE):
            worth += OUTCOME / (1 + depth / OUTCOME_DEPTH) ** 2
        depth += len(text) if part == Part.CONTENT else 0
        yield Offer(excerpt, lines, text, weight * worth * _novelty(text, seen))


def _log_offers(excerpt: Excerpt, relevance: list[float], seen: set[str]) -> Iterator[Offer]:
    blocks, ranges, weight = excerpt.view.blocks, excerpt.ranges, excerpt.weight**LOG_WEIGHT_POWER
    opening = _opening(excerpt)
    text = "\n".join(excerpt.lines[line] for line in opening)
    depth = len(text) + 1
    if opening:
        # That a step happened is news even if its words are not.
        worth = OPENING + RELEVANCE[blocks[0][0]] * max(relevance[:2])
        yield Offer(excerpt, opening, text, weight * worth)
    for number, (part, text) in enumerate(blocks):
        lines: Sequence[int] = ranges[number]
        if lines[0] <= opening[-1]:
            lines = [line for line in lines if line not in opening]
            text = "\n".join(excerpt.lines[line] for line in lines)
        if lines:
            worth = PRIORS[part] / (1 + depth / LOG_DEPTH) + RELEVANCE[part] * relevance[number]
            if excerpt.caption and (part == Part.ACTION or number == len(blocks) - 1):
                worth += ENDING / (1 + depth / LOG_DEPTH) if part == Part.ACTION else ENDING
            depth += len(text)
            yield Offer(
                excerpt, lines, text, weight * worth * max(_novelty(text, seen), LOG_REPEATS)
            )


def _opening(excerpt: Excerpt) -> list[int]:
    """Its first lines. After an edit's path come those that it changed, not their long context."""
    lines, start = excerpt.lines, 1
    if excerpt.view.step.operation == "edit":
        blocks = zip(excerpt.view.blocks, excerpt.ranges, strict=True)
        action = (line for (part, _), block in blocks if part == Part.ACTION for line in block)
        changed = next((line for line in action if lines[line].startswith(("+", "-"))), 0)
        start = changed - 2 if changed > EDIT_CONTEXT_LINES else 1
    opening: list[int] = []
    size = words = 0
    for number in chain([0] if lines else [], range(start, len(lines))):
        if words >= OPENING_WORDS or (opening and size + len(lines[number]) > OPENING_CHARACTERS):
            break
        size, words = size + len(lines[number]) + 1, words + len(_WORD.findall(lines[number]))
        opening.append(number)
    return opening


def _novelty(text: str, seen: set[str]) -> float:
    lines = _lines(text)
    new = lines - seen
    if len(new) in (0, len(lines)):
        return bool(new)
    novelty: float = (sum(map(len, new)) / sum(map(len, lines))) ** 0.5
    return novelty


def _after_header(own: list[Offer], header: int) -> list[Offer]:
    """A state's first blocks must also pay for its header."""
    own.sort(key=lambda offer: -offer.worth)
    value, size, entry = 0.0, header, 0.0
    for offer in own:
        value, size = value + offer.worth * len(offer.text), size + len(offer.text)
        entry = max(entry, value / size)
    for offer in own:
        offer.worth = min(offer.worth, entry)
    return own


@lru_cache(maxsize=8192)
def _lines(text: str) -> frozenset[str]:
    return frozenset(map(str.lstrip, text.split("\n")))
