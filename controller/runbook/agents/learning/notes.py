"""Keeps a scope's notes, and picks those that suit a question."""

import math
from collections import Counter

import msgspec
from msgspec import Struct

from runbook.evidence.inquiry import Inquiry
from runbook.search.terms import terms
from runbook.store import Scope

MAX_KEPT = 200
MAX_SHOWN = 5
# Notes that cite a state in common, and share this much of their terms, say the same.
SAME_SHARE = 0.7

_KIND = "note"


class Note(Struct):
    text: str
    citations: list[str]
    trajectories: list[str] = []
    """All that its writer was shown, so all that it can tell of."""
    time: str = ""


class Notes:
    """A scope's notes. The store drops one when any of its trajectories goes or is rewritten."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def all(self) -> list[Note]:
        """Oldest first."""
        return msgspec.convert(list(self._scope.marks(_KIND).values()), list[Note])

    def add(self, note: Note) -> None:
        """It replaces those that say the same and, in a full scope, the oldest."""
        with self._scope.transaction():
            known = self.all()
            staying = [old for old in known if not _says_the_same(old, note)][1 - MAX_KEPT :]
            for text in {old.text for old in known} - {old.text for old in staying}:
                self._scope.unmark(_KIND, text)
            self._scope.mark(_KIND, note.text, note, about=note.trajectories)

    def clear(self) -> int:
        with self._scope.store.database.write():
            texts = self._scope.marks(_KIND)
            for text in texts:
                self._scope.unmark(_KIND, text)
        self._scope.store.database.checkpoint()
        return len(texts)

    def relevant(self, inquiry: Inquiry) -> list[str]:
        """Of those inside the haystack, the few that share the rarest words with the question."""
        asked = terms(inquiry.text)
        shared = {
            f"{note.text} ({', '.join(note.citations)})": terms(note.text) & asked
            for note in self.all()
            if all(id in inquiry.haystack for id in note.trajectories)
        }
        counts = Counter(term for found in shared.values() for term in found)
        scores = {
            line: math.fsum(math.log1p(len(shared) / counts[term]) for term in found)
            for line, found in reversed(shared.items())
            if found and len(found) >= min(2, len(asked))
        }
        return sorted(scores, key=scores.__getitem__, reverse=True)[:MAX_SHOWN]


def _says_the_same(old: Note, new: Note) -> bool:
    ours, theirs = terms(old.text), terms(new.text)
    needed = SAME_SHARE if set(old.citations) & set(new.citations) else 1
    return len(ours & theirs) >= needed * len(ours | theirs)
