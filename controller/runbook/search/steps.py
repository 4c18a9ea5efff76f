"""The steps that a question names: "step 7", "turns 3-5", "before step 9", "the last step"."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

BESIDE = 0.45
FADING = 0.8
INSIDE = 0.6
BETWEEN = 0.2
SIDE = 0.15
END = 0.25
MAX_NAMED = 200

_NOUN = r"(?:step|turn|action)"
_STEP = rf"(?:{_NOUN}s?|(?<!United )states?)(?:[ _](?:index|indices|idx|numbers?))?[ #:(]*"
_NUMBER = r"\d{1,6}\b(?!\.\d)"
_RANGE = rf"\s*(?:[-–—]|\.\.|(?:up )?to|through|thru|until)\s*(?:{_STEP})?"
_LIST = rf"(?:\s*,\s*(?:and |or )?|\s*(?:and|or|&|/|→)\s*)(?:{_STEP})?"
_AFTER = ("after", "since", "following")
_MENTION = re.compile(
    rf"(?:\b(\d{{1,4}}) {_NOUN}s? )?"
    rf"(?:\b(before|by|until|up to|prior to|between|{'|'.join(_AFTER)})\s+(?:the\s+)?)?"
    rf"\b{_STEP}-?({_NUMBER}(?:(?:{_RANGE}|{_LIST}){_NUMBER})*)",
    re.IGNORECASE,
)
_SPAN = re.compile(rf"(\d+)(?:{_RANGE}(\d+))?", re.IGNORECASE)
_COUNTED = re.compile(
    rf"\b(first|last|final) (\d{{1,4}}) {_NOUN}s?\b(?! (?:after|since|following|before))", re.I
)
_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
_ORDINALS = "second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_CARDINAL = re.compile(rf"\b(?:{'|'.join(_CARDINALS)})\b", re.IGNORECASE | re.ASCII)
_ORDINAL = re.compile(
    rf"\b(\d{{1,6}}(?:st|nd|rd|th)|{'|'.join(_ORDINALS)})([- ](?:to[- ])?last)? {_NOUN}\b",
    re.IGNORECASE | re.ASCII,
)
_THOUSANDS = re.compile(r"(?<=\b\d),(?=\d{3}\b)")
_EARLY = re.compile(r"\b(?:first|initial(?:ly)?|earliest|beginning|start(?:ed)?)\b", re.IGNORECASE)
_LATE = re.compile(
    r"\b(?:last|final(?:ly)?|eventual(?:ly)?|ultimately|end(?:ed)?)\b", re.IGNORECASE
)
_ABOUT_ORDER = re.compile(
    r"\b(?:how many|count|number of|sequence|steps|turns|which (?:step|turn)|turn index|loops?"
    r"|trajectory|first|last|before|after)\b",
    re.IGNORECASE,
)


@dataclass
class Steps:
    spans: list[tuple[int, int]] = field(default_factory=list)
    """First and last, the same for one step. Below 0 they count from the end."""
    before: int | None = None
    after: int | None = None
    early: bool = False
    late: bool = False
    wants_timeline: bool = False

    def emphasis(self, count: int) -> NDArray[np.float32]:
        """For each step of a run this long: 1 if it is named, and less the further off it is."""
        steps = np.arange(count)
        weights = np.zeros(count, np.float32)
        spans = [
            (a % count, min(b, count - 1) % count) for a, b in self.spans if -count <= a < count
        ]
        for first, last in spans:
            distance = np.minimum(abs(steps - first), abs(steps - last))
            near = np.where(distance, BESIDE * FADING ** np.minimum(distance - 1.0, 60), 1)
            weights = np.maximum(
                weights, np.maximum(near, INSIDE * (first < steps) * (steps < last))
            )
        if spans:
            weights += BETWEEN * (min(spans)[0] < steps) * (steps < max(b for _, b in spans))
        if self.before is not None:
            weights += SIDE * (steps < self.before)
        if self.after is not None:
            weights += SIDE * (steps > self.after)
        weights += END * self.early * FADING**steps + END * self.late * FADING ** steps[::-1]
        return np.minimum(weights, 1).astype(np.float32)


def parse_steps(text: str) -> Steps:
    found = Steps(early=bool(_EARLY.search(text)), late=bool(_LATE.search(text)))
    text = _CARDINAL.sub(lambda word: str(_CARDINALS.index(word[0].casefold())), text)
    for reach, relation, numbers in _MENTION.findall(_THOUSANDS.sub("", text))[:MAX_NAMED]:
        spans = [sorted((int(a), int(b or a))) for a, b in _SPAN.findall(numbers)[:MAX_NAMED]]
        relation = relation.lower()
        if relation == "between":
            spans = [[min(spans)[0], max(spans)[1]]]
        elif relation in _AFTER:
            found.after = spans[0][0]
            spans[-1][1] += int(reach or 0)
        elif relation:
            found.before = spans[-1][1]
            spans[0][0] = max(spans[0][0] - int(reach or 0), 0)
        found.spans += [(first, last) for first, last in spans]
    for end, count in _COUNTED.findall(text)[:2]:
        size = max(int(count), 1)
        found.spans.append((0, size - 1) if end.lower() == "first" else (-size, -1))
    for word, from_end in _ORDINAL.findall(text)[:MAX_NAMED]:
        place = int(word[:-2]) if word[0].isdigit() else _ORDINALS.index(word.casefold()) + 2
        # People count from 0 or from 1.
        found.spans.append((-place, -place) if from_end else (max(place - 1, 0), place))
    del found.spans[MAX_NAMED:]
    found.wants_timeline = bool(found.spans or _ABOUT_ORDER.search(text))
    return found
