"""The fixed reader, which answers from the evidence alone, and the judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from runbook.bench.lme_v2.data import Question
from runbook.bench.lme_v2.prompting import slot
from runbook.bench.lme_v2.scoring import parse_answer
from runbook.bench.models import Meter, settings_of
from runbook.bench.prompts import hash_of
from runbook.bench.records import Item, Json
from runbook.bench.runner import TransientError
from runbook.bench.tokenizer import Tokenizer
from runbook.kit import Kit
from runbook.llm import Conversation, Endpoint, Image

READER = "Qwen/Qwen3.5-9B"
READER_SAMPLING: Json = {
    "temperature": 0.6,
    "top_p": 0.95,
    "max_output_tokens": 20_000,
    "extra_body": {"top_k": 20},
}
CONTEXT_TOKENS = 200_000
JUDGE = "gpt-5.2"
JUDGE_SAMPLING: Json = {"reasoning_effort": "medium", "extra_body": {"max_completion_tokens": 4096}}

_LABEL = re.compile(r"""(?i)\blabel["']?\s*[:=]\s*["']?([01]|true|false)\b""")


class Reading(Struct):
    reply: str
    items_kept: int
    context_tokens: int
    original_tokens: int
    input_tokens: int
    output_tokens: int
    images_dropped: bool
    time: str


class Verdict(Struct):
    is_right: bool
    reply: str


@dataclass
class Reader:
    endpoint: Endpoint
    tokenizer: Tokenizer
    context_tokens: int
    prompts: Kit

    def describe(self) -> Json:
        return settings_of(self.endpoint) | {
            "tokenizer": self.tokenizer.identity,
            "context_tokens": self.context_tokens,
            "prompts": hash_of(self.prompts, "reader"),
        }

    def messages(
        self, question: Question, image: Path | None, items: Sequence[Item]
    ) -> tuple[str, list[Item]]:
        """The system prompt, and the user's turn."""
        message = self.prompts.render(
            "reader-message.md",
            question=question.question,
            evidence=slot("evidence"),
            is_empty=not items,
        )
        before, _, after = message.partition(slot("evidence"))
        turn = [Item("text", before), *items, Item("text", after)]
        turn += [Item("image", str(image))] if image else []
        system = self.prompts.render(f"reader-{question.domain}.md")
        return system, [item for item in turn if item.value]

    def read(
        self, question: Question, image: Path | None, items: Sequence[Item], meter: Meter
    ) -> Reading:
        kept, tokens, original = self.tokenizer.fit(items, self.context_tokens)
        system, turn = self.messages(question, image, items[:kept])
        conversation = Conversation(self._sending_parts(system, turn), system)
        conversation.add_user([i.value if i.type == "text" else Image.open(i.value) for i in turn])
        reply = meter.reply(conversation)
        if not reply.text.strip():
            raise TransientError("The reader's reply was empty.")
        return Reading(
            *(reply.text.strip(), kept, tokens, original),
            *(reply.usage.input_tokens, reply.usage.output_tokens),
            images_dropped=reply.images_dropped,
            time=datetime.now(UTC).isoformat(),
        )

    def _sending_parts(self, system: str, turn: list[Item]) -> Endpoint:
        """The client would join a turn that is all text. The official harness keeps its parts."""
        if any(item.type == "image" for item in turn):
            return self.endpoint
        parts = [{"type": "text", "text": item.value} for item in turn]
        messages = [{"role": "system", "content": system}, {"role": "user", "content": parts}]
        body = self.endpoint.extra_body | {"messages": messages}
        return self.endpoint.model_copy(update={"extra_body": body})


@dataclass
class Judge:
    endpoint: Endpoint
    prompts: Kit

    def describe(self) -> Json:
        return settings_of(self.endpoint) | {"prompts": hash_of(self.prompts, "judge")}

    def judge(self, question: Question, reply: str, meter: Meter) -> Verdict:
        name = f"judge-{question.rule.judged_as}"
        message = self.prompts.render(
            f"{name}-message.md",
            question=question.question.strip(),
            gold=question.answer.strip(),
            reply=reply,
            answer=parse_answer(reply),
        )
        said = meter.ask(self.endpoint, self.prompts.render(f"{name}.md"), message)
        verdict = said.text.rpartition("</think>")[2].strip()
        # A reason may speak of labels too, so the JSON key comes first.
        key = max(verdict.find('"label"'), 0)
        if not (label := _LABEL.search(verdict, key)):
            raise TransientError("The judge's reply had no label of 0 or 1.")
        return Verdict(label[1].lower() in ("1", "true"), verdict)
