"""Fast mode: the index's best evidence, with no model."""

from math import isnan

from runbook.evidence import assembly, needles, packing, runs
from runbook.evidence.assembly import Section
from runbook.evidence.excerpts import Excerpt
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.sequel import SEQUEL, sequel
from runbook.evidence.story import story
from runbook.evidence.timeline import timeline
from runbook.search.matching import best_first
from runbook.search.ranking import pick

# States beyond the limit, since some turn out to add nothing.
SPARE_STATES = 6
TIMELINE_SHARE = 0.07
LATEST = " · the latest here"
SEQUELS = 2
SEQUEL_WEIGHT = 0.8
STORIES = 2
STORY_SHARE = 0.5
PROCEDURES = 3
PROCEDURE_CHARACTERS = 900
# The part of the budget for runs' steps, where the question asks how or why, and where not.
PROCEDURE_SHARES = {True: 0.1, False: 0.025}


def sections(inquiry: Inquiry, characters: int, *, numbered: bool = False) -> list[Section]:
    best = excerpts(inquiry, inquiry.max_states + SPARE_STATES)
    if not best:
        return []
    overview = (
        _procedures(inquiry, characters)
        if best[0].is_page
        else _timeline(inquiry, characters, best[0])
    )
    offers = packing.offers(best, inquiry.relevance)
    room = characters - assembly.size(overview) - len(LATEST)
    found = assembly.fit(inquiry, best, offers, room, numbered=numbered)
    if missed := needles.missed(inquiry, best, found):
        added = dict.fromkeys(offer.excerpt for offer in missed if offer.excerpt not in best)
        best[1:1] = added
        found = assembly.fit(inquiry, best, missed + offers, room, numbered=numbered)
    if inquiry.question.is_about_now:
        found = _latest_first(inquiry, found)
    place = (6 if inquiry.question.is_procedural else len(found)) if best[0].is_page else 1
    return found[:place] + overview + found[place:]


def excerpts(inquiry: Inquiry, count: int) -> list[Excerpt]:
    haystack, scores = inquiry.haystack, inquiry.scores
    if not len(haystack):
        return []
    weights = dict(pick(haystack, scores, count))
    captions = dict.fromkeys(scores.lookalikes, "looks like the question's screenshot")
    if inquiry.question.asks_effect or inquiry.image:
        for state, weight in list(weights.items())[:SEQUELS]:
            if haystack.is_page[state] and (later := sequel(haystack, state)):
                weights[later] = max(weights.get(later, 0), weight * SEQUEL_WEIGHT)
                captions.setdefault(later, SEQUEL)
    best_of_run = {int(haystack.runs[state]): state for state in reversed(weights)}
    for state in sorted(best_of_run.values(), key=lambda state: -weights[state])[:STORIES]:
        if not haystack.is_page[state] and weights[state] > STORY_SHARE:
            weight = weights[state]
            told = story(haystack, state, scores.states)
            captions |= told
            weights |= {part: max(weights.get(part, 0), weight * 0.95) for part in told}
    best = sorted(weights, key=lambda state: -weights[state])[:count]
    found = [Excerpt.of(haystack, state, weights[state]) for state in best]
    for excerpt in found:
        excerpt.caption = captions.get(excerpt.state, "")
        is_plain_page = excerpt.is_page and excerpt.lines
        if not is_plain_page and inquiry.relevance.is_only_in_thought(excerpt.view):
            excerpt.show_thought()
    return found


def _latest_first(inquiry: Inquiry, found: list[Section]) -> list[Section]:
    """What is said in a chat may be overtaken, so those that have times go newest first."""
    haystack = inquiry.haystack
    runs = [haystack.run(section.excerpts[0].id) for section in found]
    times = haystack.run_times[runs].tolist()
    chats = [n for n, run in enumerate(runs) if haystack.is_chat[run] and not isnan(times[n])]
    moved = dict(zip(chats, sorted(chats, key=lambda n: -times[n]), strict=True))
    if len({times[n] for n in chats}) > 1:
        latest = found[moved[chats[0]]]
        latest.text = latest.text.replace("\n", f"{LATEST}\n", 1)
    return [found[moved.get(n, n)] for n in range(len(found))]


def _timeline(inquiry: Inquiry, characters: int, best: Excerpt) -> list[Section]:
    haystack = inquiry.haystack
    run = haystack.run(best.id)
    is_long = len(haystack.states(run)) > 3 and not haystack.is_chat[run]
    if not (is_long and inquiry.question.steps.wants_timeline):
        return []
    text = timeline(haystack, run, int(characters * TIMELINE_SHARE), best.index)
    return [Section(text)] if text else []


def _procedures(inquiry: Inquiry, characters: int) -> list[Section]:
    haystack = inquiry.haystack
    room = int(characters * PROCEDURE_SHARES[inquiry.question.is_procedural])
    if inquiry.question.is_procedural:
        room = max(room, min(characters // 3, PROCEDURE_CHARACTERS - 200))
    found: dict[str, Section] = {}
    for run in best_first(inquiry.scores.runs, 4 * PROCEDURES).tolist():
        states = haystack.states(run)
        kind = f"{haystack.head(run).goal} {haystack.head(run).outcome}"
        if room < 400 or len(found) == PROCEDURES:
            break
        if kind not in found and len(states) > 1 and haystack.is_page[states[0]]:
            text = runs.procedure(haystack, run, min(room, PROCEDURE_CHARACTERS))
            if len(text) + assembly.SEPARATOR <= room:
                found[kind] = Section(text)
                room -= len(text) + assembly.SEPARATOR
    return list(found.values())
