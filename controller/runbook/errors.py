"""Failures that users can act on. The message is one sentence, shown with no traceback."""


class RunbookError(Exception):
    """The work failed. The command line exits with 1."""


class DamageError(RunbookError):
    """A file of the store no longer holds what was written to it."""


class UsageError(RunbookError, ValueError):
    """The request itself is wrong. The command line exits with 2."""
