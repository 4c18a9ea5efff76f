"""Ranked or cited states → items within a budget."""
