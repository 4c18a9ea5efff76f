"""The reader, with our evidence or with the whole run, and the judge."""

from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

from runbook.bench.ama.data import Episode, flatten
from runbook.bench.models import Meter, settings_of
from runbook.bench.prompts import hash_of
from runbook.bench.records import Case, Json
from runbook.bench.runner import TransientError
from runbook.bench.tokenizer import LONGEST_TOKEN, Tokenizer
from runbook.errors import RunbookError
from runbook.kit import Kit
from runbook.llm import Endpoint

PROMPTS = Path(__file__).with_name("prompts")
REFERENCE_MODEL = "Qwen/Qwen3-32B"
JUDGE_TOKENS = 2048

_SPARE_TOKENS = 300
_HEAD_SHARE = 0.7
_CUT = "\n\n[The middle of the run is left out.]\n\n"


@dataclass
class Window:
    """What the long-context baseline may fill."""

    tokens: int
    tokenizer: Tokenizer

    def describe(self) -> Json:
        return {"window": self.tokens, "tokenizer": self.tokenizer.identity}

    def fit(self, text: str, room: int) -> str:
        """Its start and its end, if it is too long."""
        if self.tokenizer.cut(text, room) == text:
            return text
        head = int(room * _HEAD_SHARE)
        tail, count = room - head, self.tokenizer.count
        sizes = range(1, min(len(text), tail * LONGEST_TOKEN))
        kept = bisect_right(sizes, tail, key=lambda size: count(text[-size:]))
        return self.tokenizer.cut(text, head) + _CUT + text[len(text) - kept :]


@dataclass
class Reader:
    endpoint: Endpoint
    prompts: Kit

    def describe(self) -> Json:
        return settings_of(self.endpoint) | {"prompts": hash_of(self.prompts, "reader")}

    def read(self, context: str, questions: list[str], meter: Meter, task: str = "") -> str:
        prompt = self.prompts.render("reader.md", task=task, context=context, questions=questions)
        return _ask(self.endpoint, prompt, meter, "reader")

    def read_whole(self, episode: Episode, window: Window, meter: Meter) -> str:
        """All the questions in one call."""
        questions = [pair.question for pair in episode.qa_pairs]
        rest = self.prompts.render("reader.md", task=episode.task, context="", questions=questions)
        reserved = (self.endpoint.max_output_tokens or 0) + _SPARE_TOKENS
        if (room := window.tokens - reserved - window.tokenizer.count(rest)) < 1:
            raise RunbookError("The questions and the reply fill the window: raise --window.")
        context = window.fit(flatten(episode.trajectory), room)
        return self.read(context, questions, meter, episode.task)


@dataclass
class Judge:
    endpoint: Endpoint
    prompts: Kit

    def describe(self) -> Json:
        return settings_of(self.endpoint) | {"prompts": hash_of(self.prompts, "judge")}

    def judge(self, episode: Episode, case: Case, answer: str, meter: Meter) -> str:
        about = {name: getattr(episode, name) for name in ("episode_id", "task_type", "task")}
        about |= {"question": case.question, "gold": case.gold, "answer": answer}
        return _ask(self.endpoint, self.prompts.render("judge.md", **about), meter, "judge")


def _ask(endpoint: Endpoint, prompt: str, meter: Meter, role: str) -> str:
    """A model that spent all its tokens on thoughts has replied, and would do the same again."""
    reply = meter.ask(endpoint, "", prompt)
    if not (reply.text.strip() or reply.cut_off):
        raise TransientError(f"The {role}'s reply was empty.")
    return reply.text
