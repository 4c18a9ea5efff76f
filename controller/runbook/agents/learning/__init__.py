"""Opt-in notes on where things are, written after a query and shown in later first messages."""

from runbook.agents.learning.learner import Learner
from runbook.agents.learning.notes import Note, Notes

__all__ = ["Learner", "Note", "Notes"]
