"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from runbook.errors import RunbookError


def optional(module: str, extra: str = "bench") -> Any:
    try:
        return import_module(module)
    except ImportError:
        # Not `runbook[extra]`: on PyPI that name is another project's.
        fix = f"run `pip install '.[{extra}]'` in runbook's checkout"
        raise RunbookError(f"This needs {module}: {fix}.") from None
