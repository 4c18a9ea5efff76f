"""Pages, the index and ranking."""
