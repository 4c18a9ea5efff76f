"""Masks JSON values, in which a key or an option may name a secret."""

from functools import lru_cache
from typing import Any

from runbook.masking.patterns import MASK, regex
from runbook.masking.text import mask
from runbook.masking.values import NAME, is_secret_literal


@lru_cache(maxsize=1024)
def _names_secret(key: str) -> bool:
    return bool(regex(f"{NAME}$").search(f'"{key}'))


def _mask_named(name: str, value: str) -> str:
    if name.lower().endswith("authorization"):
        return mask(f"Authorization: {value}").removeprefix("Authorization: ")
    name = name[-80:]
    return MASK if _names_secret(name) and is_secret_literal(name, value) else mask(value)


def mask_json(value: Any) -> Any:
    """A copy of a JSON value with its strings masked, and the values of keys that name secrets."""
    root = [value]
    pending: list[tuple[Any, Any, str]] = [(root, 0, "")]  # a stack, since depth has no limit
    while pending:
        parent, place, name = pending.pop()
        item = parent[place]
        if isinstance(item, str):
            parent[place] = _mask_named(name, item) if name else mask(item)
        elif isinstance(item, dict):
            copy: dict[Any, Any] = {}
            parent[place] = copy
            for key, child in item.items():
                safe_key = mask(key) if isinstance(key, str) else key
                while safe_key is not key and (safe_key in copy or safe_key in item):
                    safe_key += f" {len(copy) + 1}"
                copy[safe_key] = child
                label = item.get("name") if key == "value" else key
                pending.append((copy, safe_key, label if isinstance(label, str) else ""))
        elif isinstance(item, list | tuple):
            children = parent[place] = list(item)
            for index, previous in enumerate(["", *item][:-1]):
                is_flag = isinstance(previous, str) and regex(r"--[\w-]+").fullmatch(previous)
                is_value = is_flag and not str(item[index]).startswith("-")
                pending.append((children, index, previous if is_value else name))
    return root[0]
