"""The official scoring rules, quirks included, so that scores can be compared."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError

_BOX = "\\boxed{"
_FILLER = re.compile(r"AND|FINAL|(?:ANSWER|CHOICE|LETTER|OPTION)S?")
JUDGED = {"llm_abstention_checker": "abstention", "llm_gotchas_checker": "gotchas"}


def parse_answer(reply: str) -> str:
    """What stands in the last box, which need not be closed, or else the whole reply."""
    _, box, rest = reply.rpartition(_BOX)
    depth = 1
    for brace in re.finditer("[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            rest = rest[: brace.start()]
            break
    return (rest.strip() if box else "") or reply.strip()


def is_unknown(answer: str) -> bool:
    return answer.lower() == "unknown"


def _separators(text: str) -> Any:
    is_list = text.startswith("[") and text.endswith("]")
    return json.loads(text) if is_list else list("".join(text.split()))


class Rule(BaseModel):
    """A question's `eval_function`."""

    name: str
    lower: bool = True
    normalize_hyphen: bool = True
    strip_punct: bool = True
    separators: Annotated[list[str], BeforeValidator(_separators)] = [",", ";"]
    strip_chars: str = "."
    require_non_empty: bool = True

    @classmethod
    def parse(cls, text: str) -> "Rule":
        name, *options = (part.strip() for part in text.split("|"))
        if name not in _MATCHERS and name not in JUDGED:
            raise ValueError(f"there is no scoring function {name!r}")
        pairs = (option.partition("=") for option in options if option)
        try:
            return cls.model_validate({k.strip(): v.strip() for k, _, v in pairs} | {"name": name})
        except ValidationError as error:
            raise ValueError(f"the option {error.errors()[0]['loc'][0]} is wrong") from None

    @property
    def judged_as(self) -> str | None:
        return JUDGED.get(self.name)

    def matches(self, answer: str, gold: str) -> bool:
        return not is_unknown(answer) and _MATCHERS[self.name](self, answer, gold)

    def normalise(self, text: str) -> str:
        text = text.lower() if self.lower else text
        text = re.sub("[-_,;]" if self.normalize_hyphen else "[,;]", " ", text)
        return " ".join((re.sub(r"[^\w\s]", "", text) if self.strip_punct else text).split())

    def accepts(self, *sides: object) -> bool:
        return all(sides) or not self.require_non_empty


def _phrases(rule: Rule, answer: str, gold: str) -> bool:
    parts = re.split("|".join(map(re.escape, rule.separators)), gold) if rule.separators else [gold]
    phrases, rest = list(filter(None, map(rule.normalise, parts))), rule.normalise(answer)
    if not rule.accepts(rest, phrases):
        return False
    for phrase in phrases:
        if not (found := re.search(rf"\b{re.escape(phrase)}\b", rest)):
            return False
        if rule.name.endswith("_ordered"):
            rest = rest[found.end() :]
    return True


def _choice(rule: Rule, answer: str, gold: str) -> bool:
    if boxed := re.search(r"(?i)\\boxed\{([^}]*)\}", answer):
        answer = boxed[1]
    answer = re.sub(r"(?i)\b(choice|option)\b", "", answer)
    answer = answer.translate(dict.fromkeys(map(ord, rule.strip_chars))).strip().upper()
    return rule.accepts(answer) and answer == gold.strip().upper()


def _choices(rule: Rule, answer: str, gold: str) -> bool:
    def letters(text: str) -> set[str]:
        return set(
            "".join(w for w in re.findall("[A-Z]+", text.upper()) if not _FILLER.fullmatch(w))
        )

    return rule.accepts(letters(answer)) and letters(answer) == letters(gold)


_MATCHERS: dict[str, Callable[[Rule, str, str], bool]] = {
    "norm_phrase_set_match": _phrases,
    "norm_phrase_set_match_ordered": _phrases,
    "mc_choice_match": _choice,
    "mc_choice_set_match": _choices,
}
