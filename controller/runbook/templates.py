"""The Jinja environment in which a kit's templates run on the host."""

from typing import Any

from jinja2.sandbox import ImmutableSandboxedEnvironment

_verdicts: dict[tuple[type, str], bool] = {}


class KitEnvironment(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja goes by the type and the name alone, and a manifest asks thousands of times."""
        key = type(obj), attr
        if key not in _verdicts:
            _verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return _verdicts[key]
