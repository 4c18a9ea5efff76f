"""A question's terms, weighed by the sentences that they stand in."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from runbook.search.steps import Steps, parse_steps
from runbook.search.terms import pair_terms, terms, terms_by_word, terms_in_order

SETTING_WEIGHT = 0.1
OPTION_WEIGHT = 0.65
QUOTED_WEIGHT = 1.4
ROLE_WEIGHT = 0.65
ASKING_WEIGHT = 0.3
FULL_WEIGHT_TERMS = 14
LENGTH_POWER = 0.7
PART_WEIGHT = 0.4
PAIR_WEIGHT = 0.5
LONG_TEXT = 600
REPEAT_POWER = 0.5
TITLE_CHARACTERS = 200
TITLE_WEIGHT = 4

_SENTENCE_END = re.compile(r"\n+|(?<=[a-z\d)\]\"'`][.?!])\s+(?=[A-Z])|(?= and I\b)")
_SETTING = re.compile(r"(?:I|We)(?: am|'m| are|'re)? (?:using|use|work(?:ing)? (?:with|in|on))\b")
_LONG_WORD = re.compile(r"\b[a-z]{7,14}\b")
_OPTION = re.compile(r"\(?(?:[A-Z]|\d{1,2})[.):] ")
_ANSWER_FORMAT = re.compile(
    r"\\boxed|\b(?:your|final|the) answer\b|^(?:please )?(?:answer|reply|respond|express)\b"
    r"|\bseparate.{0,40}\b(?:comma|semicolon)",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(?:did|was|were|had|ago|earlier|previous(?:ly)?|used to|\d{4}"
    r"|when (?:is|are|do|does|will|has|have))\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|[Tt]he user|now|still)\b")
_LATEST = re.compile(
    r"\b(?:nowadays|these days|current(?:ly)?|latest|most recent(?:ly)?|at present|last$)\b", re.I
)
_QUOTED = re.compile(
    r"\"([^\"\n]{1,80})\"|`([^`\n]{1,80})`|“([^”\n]{1,80})”|(?<!\w)'([^'\n]{1,80})'"
)
_PROCEDURAL = re.compile(
    r"\bhow (?:do|did|can|should|to|many (?:clicks|steps|actions))\b|\b(?:steps?|workflow|procedure"
    r"|process|sequence|normally|usual(?:ly)?|typical(?:ly)?|in order|why|stuck|fail\w*)\b",
    re.IGNORECASE,
)
_EFFECT = re.compile(r"\b(?:after|once|happens?|why|fails?|errors?|message|banner)\b", re.I)

# Words for asking, which a page seldom means in the same sense.
_ASKING = terms(
    """name named label labeled labelled exact exactly appear appears shown show shows displayed
    many true false statement correct me my you your like want wish need tell please about there
    page pages click clicking use using after before between immediately directly say says see get
    one two three first second third last other any some also only just not no from same
    top bottom left right above below beside next upper lower middle corner toolbar area section
    block panel bar text word words called happens once still already always again probably given
    following without both each every very much now here environment website site kind type"""
)
# People's words for the accessibility tree's roles.
_ROLES = {
    term: terms(roles)
    for words, roles in {
        "dropdown drop select selector picker chooser": "combobox option",
        "choice choose choices": "option radio",
        "field input box": "textbox",
        "tick toggle": "checkbox",
        "banner notification notice warning toast": "alert",
        "popup pop modal": "dialog",
        "header grid": "columns",
        "sidebar side": "complementary",
        "footer": "contentinfo",
        "mandatory asterisk": "required",
        "default preselected": "selected checked",
        "greyed grayed": "disabled",
    }.items()
    for term in terms(words)
}


@dataclass
class Question:
    weights: dict[str, float] = field(default_factory=dict)
    setting: set[str] = field(default_factory=set)
    """The terms of an opening such as "I am using our shop": they tell sites apart, not pages."""
    pairs: set[tuple[str, str]] = field(default_factory=set)
    """Neighbouring terms."""
    joined: dict[str, float] = field(default_factory=dict)
    """The terms that the index holds for neighbouring words, with their weights."""
    is_procedural: bool = False
    asks_effect: bool = False
    is_about_now: bool = False
    steps: Steps = field(default_factory=Steps)

    def weigh(self, term: str, weight: float) -> None:
        self.weights[term] = max(self.weights.get(term, 0), weight)


def parse(text: str) -> Question:
    asks = text.partition("?")[0]
    is_about_now = bool(_LATEST.search(asks) or (_PERSONAL.search(asks) and not _PAST.search(asks)))
    question = Question(is_about_now=is_about_now, steps=parse_steps(text))
    sentences = [found for sentence in _SENTENCE_END.split(text) if (found := sentence.strip())]
    asked = [s for s in sentences if s.endswith("?") or not _ANSWER_FORMAT.search(s)]
    if len(asked) > 1 and _SETTING.match(asked[0]) and "?" not in asked[0]:
        question.setting = terms(asked.pop(0)) - _ASKING
    for sentence in asked or sentences:
        question.is_procedural |= bool(_PROCEDURAL.search(sentence))
        question.asks_effect |= bool(_EFFECT.search(sentence))
        for term, weight in _weighed(sentence):
            question.weigh(term, weight)
        question.joined |= dict.fromkeys(
            pair_terms(sentence), PAIR_WEIGHT * _sentence_weight(sentence)
        )
        # A word may be a pair on the page: `homepage`, `Home page`.
        question.joined |= dict.fromkeys(_LONG_WORD.findall(sentence.lower()), PAIR_WEIGHT)
        question.pairs.update(pairwise(terms_in_order(sentence)))
    _weigh_report(question, text)
    for term in sorted(question.setting):
        question.weigh(term, SETTING_WEIGHT)
    return question


def _weigh_report(question: Question, text: str) -> None:
    """In a long text, such as a bug report, the title and what is said again matter more."""
    for term, count in Counter(terms_in_order(text)).items() if len(text) > LONG_TEXT else ():
        if term in question.weights:
            question.weights[term] *= count**REPEAT_POWER
    title, _, body = map(str.strip, text.strip().partition("\n"))
    is_short = len(title) < min(TITLE_CHARACTERS, len(body))
    if is_short and "?" not in title and not question.setting:
        for term in question.weights.keys() & terms(title):
            question.weights[term] *= TITLE_WEIGHT


def _weighed(sentence: str) -> Iterator[tuple[str, float]]:
    words = [found for found in terms_by_word(sentence) if found]
    weight = _sentence_weight(sentence)
    for term, *parts in words:
        yield term, weight * (ASKING_WEIGHT if term in _ASKING else 1)
        yield from ((part, weight * PART_WEIGHT) for part in parts)
        yield from ((role, weight * ROLE_WEIGHT) for role in sorted(_ROLES.get(term, ())))
    for quoted in _QUOTED.findall(sentence):
        for term, *_ in filter(None, terms_by_word("".join(quoted))):
            yield term, weight * QUOTED_WEIGHT


def _sentence_weight(sentence: str) -> float:
    """A long sentence says less with each word, and one choice among several may be false."""
    weight: float = min(1.0, FULL_WEIGHT_TERMS / max(len(terms(sentence)), 1)) ** LENGTH_POWER
    return weight * (OPTION_WEIGHT if _OPTION.match(sentence) else 1)
