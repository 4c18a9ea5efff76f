"""The memories that can be measured: our three modes, and the paper's baselines."""

from runbook.bench.lme_v2.methods.method import Ask, Method
from runbook.bench.lme_v2.methods.recipe import Recipe

__all__ = ["Ask", "Method", "Recipe"]
