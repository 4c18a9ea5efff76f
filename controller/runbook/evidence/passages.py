"""Ranked states one by one, for callers that fill a context themselves."""

from pydantic import BaseModel

from runbook.evidence import fast, packing
from runbook.evidence.excerpts import Excerpt
from runbook.evidence.inquiry import Inquiry

PASSAGE_CHARACTERS = 2000


class Passage(BaseModel):
    trajectory_id: str
    state_index: int
    score: float
    """Falls from 1."""
    title: str
    """A page's title, a message's role or a tool's name."""
    caption: str
    """What it is to its story, such as `the edit`, or nothing."""
    time: str
    text: str
    """Verbatim. Of a long state, the parts that match, with `…` lines for the rest."""
    images: list[str]


def passages(inquiry: Inquiry) -> list[Passage]:
    return [_passage(inquiry, excerpt) for excerpt in fast.excerpts(inquiry, inquiry.max_states)]


def _passage(inquiry: Inquiry, excerpt: Excerpt) -> Passage:
    step, blocks = excerpt.view.step, excerpt.view.blocks
    if sum(len(text) for _, text in blocks) <= PASSAGE_CHARACTERS:
        excerpt.chosen.update(range(len(excerpt.lines)))
    else:
        offers = packing.offers([excerpt], inquiry.relevance)
        for offer in packing.fill(offers, PASSAGE_CHARACTERS, 1):
            excerpt.chosen.update(offer.lines)
    return Passage(
        trajectory_id=excerpt.id,
        state_index=excerpt.index,
        score=excerpt.weight,
        title=step.title,
        caption=excerpt.caption,
        time=step.time,
        text="\n".join(excerpt.body({})),
        images=[str(inquiry.haystack.images.path(name)) for name in step.images],
    )
