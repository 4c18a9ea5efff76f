"""Pages, the index and ranking."""

from runbook.search.background import indexing

__all__ = ["indexing"]
