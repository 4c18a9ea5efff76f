"""Finds and replaces the secrets in a text.

One RE2 pass tells which rules' leads occur, which for most text is none. A rule then reads what
follows each of its leads, and gives the span of the secret there, if it is one.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from runbook.masking import keys, places
from runbook.masking.patterns import MASK, Span

_RULES = (*keys.RULES, *places.RULES)


@cache
def _compiled() -> tuple[Any, list[Any]]:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    gate = re2.Set.SearchSet(options)
    for lead, _ in _RULES:
        gate.Add(lead.encode())
    gate.Compile()
    return gate, [re2.compile(lead.encode(), options) for lead, _ in _RULES]


def _secrets(text: str) -> Iterator[Span]:
    gate, leads = _compiled()
    data = text.encode("latin-1", "replace")  # a byte for each character, so offsets carry over
    for rule in gate.Match(data) or ():
        covered = 0
        for lead in leads[rule].finditer(data):
            start, end = lead.span()
            span = _RULES[rule][1](text, start, end) if end > covered else None
            if span and span[0] < span[1]:
                covered = span[1]
                yield span


def find_secrets(text: str) -> list[Span]:
    """Where the secrets are: (start, end) offsets, in order and apart."""
    spans: list[Span] = []
    for start, end in sorted(_secrets(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def mask(text: str) -> str:
    """The text with each secret replaced; the very same object if it holds none."""
    # A replacement changes its neighbours' surroundings, so look again until nothing is left.
    while spans := find_secrets(text):
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        masked = MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        if masked == text:
            break
        text = masked
    return text
