"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from runbook.errors import RunbookError


def optional(module: str, extra: str = "bench") -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise RunbookError(f"This needs {module}: run `pip install 'runbook[{extra}]'`.") from None
