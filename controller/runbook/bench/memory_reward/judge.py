"""A model that says which of two records is the better."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from runbook.bench.models import Meter, role_endpoint, settings_of
from runbook.bench.prompts import load_prompts
from runbook.bench.records import Json
from runbook.kit import Kit
from runbook.llm import Endpoint

PROMPTS = Path(__file__).with_name("prompts")
_SAMPLING: Json = {"temperature": 0.7, "top_p": 0.95, "api": "chat"}

Kind = Literal["memory", "generation", "evidence"]
Side = Literal["A", "B"]


def verdict(reply: str) -> Side | None:
    """The official rule, under which a reply that has both marks is for A."""
    return "A" if "[[A]]" in reply else "B" if "[[B]]" in reply else None


def is_ambiguous(reply: str) -> bool:
    return "[[A]]" in reply and "[[B]]" in reply


@dataclass
class PairJudge:
    endpoint: Endpoint
    prompts: Kit

    @classmethod
    def named(
        cls,
        model: str | None,
        base_url: str | None = None,
        prompts: Path | None = None,
        max_tokens: int = 16_384,
    ) -> "PairJudge":
        """With the benchmark's sampling. RUNBOOK_JUDGE_* variables give what is not named."""
        sampling: Json = _SAMPLING | {"max_output_tokens": max_tokens}
        endpoint = role_endpoint("judge", model, base_url, **sampling)
        return cls(endpoint, load_prompts(PROMPTS, prompts))

    def describe(self) -> Json:
        return settings_of(self.endpoint) | {"prompts": self.prompts.hash}

    def judge(self, question: str, a: str, b: str, kind: Kind = "memory") -> Side | None:
        return verdict(self.reply(question, a, b, kind, Meter()))

    def reply(self, question: str, a: str, b: str, kind: Kind, meter: Meter) -> str:
        message = self.prompts.render("pair.md", question=question, a=a, b=b)
        return meter.ask(self.endpoint, self.prompts.render("judge.md", kind=kind), message).text
