"""One question, put to one haystack."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runbook.errors import UsageError
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook.evidence.relevance import Relevance
from runbook.search import question, scoring
from runbook.search.haystack import Haystack
from runbook.search.looks import look
from runbook.store.images import MAX_BYTES, MAX_PIXELS, is_usable

DEFAULT_BUDGET = 8000
DEFAULT_IMAGES = 4
DEFAULT_STATES = 20


def checked_look(image: Path) -> bytes:
    if is_usable(image) and (found := look(image)):
        return found
    raise UsageError(
        f"{image} is missing or is not an image of at most "
        f"{MAX_BYTES // 10**6} MB and {MAX_PIXELS // 10**6} megapixels."
    )


@dataclass
class Inquiry:
    haystack: Haystack
    text: str
    image: Path | None = None
    budget: int = DEFAULT_BUDGET
    images: int = DEFAULT_IMAGES
    max_states: int = DEFAULT_STATES

    def __post_init__(self) -> None:
        self._look = checked_look(self.image) if self.image else b""

    @property
    def characters(self) -> int:
        return self.budget * CHARACTERS_PER_TOKEN

    @cached_property
    def question(self) -> question.Question:
        return question.parse(self.text)

    @cached_property
    def scores(self) -> scoring.Scores:
        return scoring.score(self.haystack, self.question, self._look)

    @cached_property
    def relevance(self) -> Relevance:
        return Relevance(self.question, self.scores.matches)
