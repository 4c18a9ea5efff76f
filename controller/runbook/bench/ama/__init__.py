"""AMA-Bench: questions about one long run of an agent."""
