"""Counting and cutting in a model's own tokens."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from runbook.bench.download import sha256
from runbook.bench.records import Item
from runbook.errors import UsageError
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook.extras import optional

ESTIMATE = "estimate"

# Qwen's processor: a token for each square of 32 pixels, in an image scaled into these areas.
_SQUARE = 32
_LEAST_PIXELS, _MOST_PIXELS = 65_536, 16_777_216
_AROUND_AN_IMAGE = 2
_AROUND_A_TURN = 5
LONGEST_TOKEN = 32  # characters; so that cutting a huge page does not encode all of it


def image_tokens(width: int, height: int) -> int:
    sides = [round(side / _SQUARE) for side in (width, height)]
    if (area := math.prod(sides) * _SQUARE**2) > _MOST_PIXELS:
        scale = math.sqrt(_MOST_PIXELS / (width * height))
        sides = [max(math.floor(side * scale / _SQUARE), 1) for side in (width, height)]
    elif area < _LEAST_PIXELS:
        scale = math.sqrt(_LEAST_PIXELS / (width * height))
        sides = [math.ceil(side * scale / _SQUARE) for side in (width, height)]
    return math.prod(sides) + _AROUND_AN_IMAGE


class Tokenizer:
    def __init__(self, name: str, role: str) -> None:
        """`name` is a model on the hub, a tokenizer.json or its folder, or `estimate`."""
        self.name = self.identity = name
        self._tokenizer: Any = None
        if name == ESTIMATE:
            return
        tokenizers, hub = optional("tokenizers"), optional("huggingface_hub")
        try:
            file = Path(name).expanduser()
            if not file.exists():
                file = Path(hub.hf_hub_download(name, "tokenizer.json"))
            file = file / "tokenizer.json" if file.is_dir() else file
            self._tokenizer = _uncapped(tokenizers.Tokenizer.from_file(str(file)))
        except Exception as error:  # both libraries raise plain exceptions
            raise UsageError(
                f"Cannot load the tokenizer {name} ({type(error).__name__}): give "
                f"--{role}-tokenizer a model on the hub, a tokenizer.json, or `{ESTIMATE}`."
            ) from error
        self.identity = sha256(file)[:16]

    @classmethod
    def of(cls, model: str, named: str | None, role: str, paper: str) -> "Tokenizer":
        """By default the model's own, where its name says which that is."""
        if not named and is_model(model, paper):
            named = paper
        return cls(named or (model if model.count("/") == 1 else ESTIMATE), role)

    def count(self, text: str) -> int:
        if not self._tokenizer:
            return math.ceil(len(text) / CHARACTERS_PER_TOKEN)
        return len(self._encode(text))

    def cut(self, text: str, tokens: int) -> str:
        if not self._tokenizer:
            return text[: tokens * CHARACTERS_PER_TOKEN]
        text = text[: tokens * LONGEST_TOKEN]
        ids = self._encode(text).ids
        return str(self._tokenizer.decode(ids[:tokens])) if len(ids) > tokens else text

    def count_items(self, items: Sequence[Item]) -> int:
        """As one user turn, in which neighbouring texts run together."""
        from PIL import Image

        total = _AROUND_A_TURN if items else 0
        for kind, run in groupby(items, lambda item: item.type):
            if kind == "text":
                total += self.count("".join(item.value for item in run))
                continue
            for item in run:
                with Image.open(item.value) as image:
                    total += image_tokens(*image.size)
        return total

    def fit(self, items: Sequence[Item], limit: int) -> tuple[int, int, int]:
        """How many whole items fit, their tokens, and the tokens of all the items."""
        if (whole := self.count_items(items)) <= limit:
            return len(items), whole, whole
        kept = bisect_right(range(1, len(items)), limit, key=lambda n: self.count_items(items[:n]))
        return kept, self.count_items(items[:kept]), whole

    def _encode(self, text: str) -> Any:
        return self._tokenizer.encode(text, add_special_tokens=False)


def _uncapped(tokenizer: Any) -> Any:
    """In both of the library's interfaces: the official harness's `transformers` needs 0.x."""
    if hasattr(tokenizer, "compile"):
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def is_model(name: str, paper: str) -> bool:
    """As the leaderboard's scripts decide it."""
    return paper.rpartition("/")[2].lower() in name.lower()
