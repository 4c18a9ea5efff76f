"""Failures that users can act on. The message is one sentence, shown with no traceback."""


class RunbookError(Exception):
    """The work failed. The command line exits with 1."""


class UsageError(RunbookError, ValueError):
    """The request itself is wrong. The command line exits with 2."""
