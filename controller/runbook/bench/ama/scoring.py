"""The official rules: what counts as the answer, the judge's verdict, and token F1."""

import re
from collections import Counter

_THINKING = re.compile(r"<think>.*?</think>", re.DOTALL)


def parse_answers(reply: str, count: int, *, first_line: bool = False) -> list[str]:
    """An answer for each slot. Thoughts go first, since they may hold a draft of the slot."""
    reply = _THINKING.sub("", reply)
    answers = []
    for number in range(1, count + 1):
        _, marker, answer = reply.partition(f"Answer[{number}]:")
        if marker and number < count:
            answer = answer.partition(f"Answer[{number + 1}]:")[0]
        elif not marker:
            _, marker, answer = reply.partition("##Answer:")
        answer = (answer if marker else reply).strip()
        answers.append(answer.partition("\n")[0].strip() if first_line and marker else answer)
    return answers


def verdict(reply: str) -> bool | None:
    words = re.findall(r"\b(?:yes|no)\b", _THINKING.sub("", reply.lower()))
    return words[-1] == "yes" if words else None


def token_f1(answer: str, gold: str) -> float:
    ours, theirs = _tokens(answer), _tokens(gold)
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def _tokens(text: str) -> Counter[str]:
    return Counter(w for w in re.findall(r"\w+", text.lower()) if w not in ("a", "an", "the"))
