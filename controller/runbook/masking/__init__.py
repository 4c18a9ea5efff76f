"""Replaces secrets with `[masked]`."""

from runbook.masking.patterns import MASK
from runbook.masking.structures import mask_json
from runbook.masking.text import find_secrets, mask

__all__ = ["MASK", "find_secrets", "mask", "mask_json"]
