"""Excerpts and their offered blocks → items and spans that fit a budget."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from runbook.evidence import runs
from runbook.evidence.excerpts import Excerpt
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.model import Item, Span
from runbook.evidence.packing import Offer, fill

SEPARATOR = 2


@dataclass
class Section:
    """One text item: a page's state, a log's states, or a run's steps."""

    text: str
    excerpts: list[Excerpt] = field(default_factory=list)


def size(sections: Sequence[Section]) -> int:
    return sum(len(section.text) + SEPARATOR for section in sections)


def fit(
    inquiry: Inquiry,
    excerpts: Sequence[Excerpt],
    offers: list[Offer],
    characters: int,
    *,
    numbered: bool = False,
    keep_all: bool = False,
) -> list[Section]:
    """With `keep_all`, every excerpt has its header, for as long as the headers alone fit."""
    room = characters = max(characters, 0)

    def heading(offer: Offer) -> int:
        return len(_heading(inquiry, offer.excerpt, offer.lines))

    while True:
        taken = fill(offers, room, inquiry.max_states, None if keep_all else heading)
        sections = _sections(inquiry, excerpts, taken, numbered, keep_all)
        excess = size(sections) - characters
        if excess <= 0:
            return sections
        if taken:
            room -= excess + characters // 200
        elif thinkers := [excerpt for excerpt in excerpts if excerpt.thoughts]:
            thinkers[-1].thoughts.pop()
            room = characters
        else:
            excerpts = excerpts[:-1]


def items(inquiry: Inquiry, sections: Sequence[Section]) -> list[Item]:
    """Each section's text, then its screenshots while they last."""
    found, shown = [], set[str]()
    for section in sections:
        found.append(Item(type="text", value=section.text))
        for name in (name for excerpt in section.excerpts for name in excerpt.view.step.images):
            path = inquiry.haystack.images.path(name)
            if len(shown) < inquiry.images and name not in shown and path.exists():
                shown.add(name)
                found.append(Item(type="image", value=str(path)))
    return found


def spans(sections: Sequence[Section]) -> list[Span]:
    found: list[Span] = []
    for excerpt in (excerpt for section in sections for excerpt in section.excerpts):
        id, index = excerpt.id, excerpt.index
        if found and (found[-1].trajectory_id, found[-1].end_state_index + 1) == (id, index):
            found[-1].end_state_index = index
        else:
            found.append(Span(trajectory_id=id, start_state_index=index, end_state_index=index))
    return found


def _sections(
    inquiry: Inquiry,
    excerpts: Sequence[Excerpt],
    taken: list[Offer],
    numbered: bool,
    keep_all: bool,
) -> list[Section]:
    for excerpt in excerpts:
        excerpt.chosen = set()
    elsewhere = {}
    for offer in taken:
        offer.excerpt.chosen.update(offer.lines)
        elsewhere[offer.text] = offer.excerpt.citation
    # A log's states read best together and in order.
    groups: dict[Excerpt | str, list[Excerpt]] = {}
    opened = {offer.excerpt for offer in taken}
    for excerpt in excerpts:
        if excerpt in opened or keep_all:
            groups.setdefault(excerpt if excerpt.is_page else excerpt.id, []).append(excerpt)
    sections = []
    for group in groups.values():
        group.sort(key=lambda excerpt: excerpt.index)
        texts = [excerpt.write(elsewhere, numbered=numbered) for excerpt in group]
        if not group[0].is_page:
            texts.insert(0, _heading(inquiry, group[0], group[0].chosen))
        sections.append(Section("\n".join(texts), group))
    return sections


def _heading(inquiry: Inquiry, first: Excerpt, lines: Container[int]) -> str:
    """A log's goal is its first message, so it is left out where that is quoted."""
    opens = first.index == 0 and first.view.step.kind == "message" and 0 in lines
    run = inquiry.haystack.run(first.id)
    return runs.heading(inquiry.haystack, run, 0 if opens else runs.GOAL_CHARACTERS)
