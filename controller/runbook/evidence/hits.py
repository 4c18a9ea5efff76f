"""Search results: a hit for each page, with the regions that match."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from runbook.evidence.excerpts import Excerpt, fold
from runbook.evidence.relevance import Relevance
from runbook.search.blocks import CONTINUED, unwrapped
from runbook.search.catalog import Floats
from runbook.search.haystack import Haystack
from runbook.search.matching import best_first
from runbook.search.question import parse
from runbook.search.scoring import score
from runbook.search.terms import own_terms

HIT_CHARACTERS = 700

_QUOTED = re.compile(r'"([^"]*\S[^"]*)"')


class Hit(BaseModel):
    citation: str
    trajectory_id: str
    state_index: int
    title: str
    url: str
    visits: int
    """How many states of this page matched."""
    text: str


class Hits(BaseModel):
    hits: list[Hit] = []
    more: bool = False
    """Whether other pages may match too."""
    visits_are_exact: bool = True
    """For a phrase, `visits` counts the states that have its words in any order."""
    remark: str = ""


def search(
    haystack: Haystack,
    words: str,
    *,
    phrase: str = "",
    url: str = "",
    trajectory: str = "",
    limit: int = 8,
) -> Hits:
    """Words are ranked. `phrase`, and any words in double quotes, must stand in the state."""
    if not len(haystack):
        return Hits()
    copied = [*_QUOTED.findall(words), phrase]
    phrases = list(filter(None, (fold(each.replace(CONTINUED, "")) for each in copied)))
    question = parse('{} "{}"'.format(words, phrase.replace('"', " ")) if phrase else words)
    if not (question.weights or phrases or url):
        return Hits(remark="Signs and common words are found only as a phrase.")
    scored = score(haystack, question)
    relevance = Relevance(question, scored.matches)
    scores = scored.states if question.weights else np.ones(len(haystack), np.float32)
    wanted = np.full(len(haystack), not question.weights)
    for match in scored.matches:
        wanted[match.states] = True
    wanted &= _may_hold(haystack, phrases)
    if trajectory:
        wanted &= haystack.runs == haystack.run(trajectory)
    visits = np.bincount(haystack.pages, wanted)
    found, pages = Hits(visits_are_exact=not phrases), set[int]()
    for state in _in_order(haystack, scores * wanted, url):
        if (page := int(haystack.pages[state])) in pages:
            continue
        if len(pages) == limit:
            found.more = True
            break
        excerpt = Excerpt.of(haystack, state)
        if not phrases or _holds(excerpt, phrases):
            lines = [n for each in phrases for place in excerpt.lines_with(each) for n in place]
            thought = fold(excerpt.view.thought)
            for each in () if lines else filter(thought.__contains__, phrases):
                excerpt.show_thought(each)
            blocks = _blocks_of(excerpt, lines) or relevance.best_blocks(excerpt.view)
            found.hits.append(_hit(excerpt, blocks, int(visits[page])))
            pages.add(page)
    return found


def _holds(excerpt: Excerpt, phrases: list[str]) -> bool:
    about = [excerpt.header, *excerpt.beyond_header(), excerpt.view.thought]
    text = fold(unwrapped(about + excerpt.lines))
    return all(phrase in text for phrase in phrases)


def _may_hold(haystack: Haystack, phrases: list[str]) -> NDArray[np.bool_]:
    """The states that have all their words. An outline's own `value=` is not indexed."""
    needed = own_terms(" ".join(phrases).replace("value=", " "))
    held = haystack.states_with(needed)
    states = np.full(len(haystack), len(held) == len(needed))
    for by_field in held.values():
        states &= np.bincount(np.concatenate(by_field), minlength=len(haystack)) > 0
    return states


def around(
    haystack: Haystack, lines: Mapping[int, list[int]], *, url: str = "", limit: int = 8
) -> Hits:
    """Hits for lines that were found some other way, given by state."""
    scores = np.zeros(len(haystack), np.float32)
    scores[list(lines)] = 1
    visits = np.bincount(haystack.pages, scores)
    found: dict[int, Hit] = {}
    for state in _in_order(haystack, scores, url):
        if (page := int(haystack.pages[state])) not in found:
            if len(found) == limit:
                return Hits(hits=list(found.values()), more=True)
            excerpt = Excerpt.of(haystack, state)
            blocks = _blocks_of(excerpt, lines[state])
            found[page] = _hit(excerpt, blocks, int(visits[page]))
    return Hits(hits=list(found.values()))


def _in_order(haystack: Haystack, scores: Floats, url: str) -> Iterator[int]:
    """Sorts only as far as the caller reads."""
    done, count = 0, 500
    while states := best_first(scores, count)[done:].tolist():
        done, count = count, count * 8
        if url:
            steps = zip(states, haystack.steps(states), strict=True)
            part = unquote(url).casefold()
            states = [state for state, step in steps if part in unquote(step.url).casefold()]
        yield from states


def _blocks_of(excerpt: Excerpt, lines: Iterable[int]) -> list[int]:
    wanted = set(lines)
    return [number for number, block in enumerate(excerpt.ranges) if not wanted.isdisjoint(block)]


def _hit(excerpt: Excerpt, blocks: list[int], visits: int) -> Hit:
    room = HIT_CHARACTERS
    if not blocks:
        excerpt.show_thought()
    for block in blocks:
        size = len(excerpt.view.blocks[block][1])
        if size <= room or not excerpt.chosen:
            excerpt.chosen.update(excerpt.ranges[block])
            room -= size
    return Hit(
        citation=excerpt.citation,
        trajectory_id=excerpt.id,
        state_index=excerpt.index,
        title=excerpt.view.step.title,
        url=excerpt.view.step.url,
        visits=visits,
        text=excerpt.write({}, numbered=True),
    )
