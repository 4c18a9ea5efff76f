"""The Agent Memory Leaderboard's Add and Search, over HTTP."""
