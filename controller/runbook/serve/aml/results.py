"""Search: stored states, word for word, as the contract's results."""

import json
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path

from runbook.evidence.passages import PASSAGE_CHARACTERS, Passage
from runbook.memory import Memory
from runbook.serve.aml import media, names
from runbook.serve.aml.contract import Content, Found, Part, Result, Search, TextPart
from runbook.settings import Mode

MOST_RESULTS = 1000
# What a result takes in a reply besides its text and its session's id.
_FRAME_BYTES = 1000


def search(memory: Memory, request: Search, mode: Mode) -> Found:
    session_id = cache(partial(names.session_id_of, memory.scope))
    passages, room = [], media.REPLY_BYTES
    for passage in _ranked(memory, request, mode):
        size = len(json.dumps([passage.text, session_id(passage.trajectory_id)])) + _FRAME_BYTES
        if size > room:
            break
        if passage.text.strip() or passage.images:
            passages.append(passage)
            room -= size
    attachments = media.Attachments(room)
    # No field names the track, and only the multimodal one takes parts.
    as_parts = isinstance(request.query, list) or any(passage.images for passage in passages)
    results = [
        Result(
            id=f"{passage.trajectory_id}:{passage.state_index}",
            content=_parts(passage, attachments) if as_parts else _text(passage),
            score=round(passage.score, 4),
            session_id=session_id(passage.trajectory_id),
            created_at=passage.time or None,
        )
        for passage in passages
    ]
    return Found(data=results)


def _ranked(memory: Memory, request: Search, mode: Mode) -> list[Passage]:
    text = "\n".join([media.text_of(request.query), *(request.options or [])])
    limit = min(request.top_k, MOST_RESULTS)
    images = list(media.decoded(media.images_of(request.query)))
    if not limit or not (text.strip() or images) or not memory.scope.has_been_used():
        return []

    def rank(image: Path | None) -> list[Passage]:
        if mode == "fast" or not text.strip():
            return memory.recall(text, image, limit)[:limit]
        return list(islice(_cited(memory, text, image, mode), limit))

    if not images:
        return rank(None)
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "question")
        image.write_bytes(images[0])
        return rank(image)


def _cited(memory: Memory, text: str, image: Path | None, mode: Mode) -> Iterator[Passage]:
    """The states that a model picked. Its note is generated, so that stays behind."""
    evidence = memory.query(text, image, mode)
    quoted = {line.strip() for line in evidence.text.split("\n")}
    steps = (step for span in evidence.spans for step in memory.show(str(span))["steps"])
    for rank, step in enumerate(steps, 1):
        yield Passage(
            **{
                key: step[key]
                for key in ("trajectory_id", "state_index", "title", "time", "images")
            },
            score=1 / rank,
            caption="",
            text="\n".join(_narrowed(step["lines"], quoted)),
        )


def _narrowed(lines: list[str], quoted: set[str]) -> Iterator[str]:
    """Of a long state, its first line and those that the evidence shows."""
    is_short = sum(map(len, lines)) <= PASSAGE_CHARACTERS
    yield from lines[:1]
    for is_kept, run in groupby(
        lines[1:], lambda line: is_short or (line.strip() or None) in quoted
    ):
        yield from run if is_kept else ["…"]


def _text(passage: Passage) -> str:
    """Readers are given the content alone, so it starts with the date and the speaker."""
    caption = f"({passage.caption})" if passage.caption else ""
    lead = " ".join(filter(None, [passage.time[:10], passage.title, caption]))
    return f"{lead}: {passage.text}" if lead else passage.text


def _parts(passage: Passage, attachments: media.Attachments) -> Content:
    text, images = _text(passage), passage.images
    attached: list[Part] = [part for path in images if (part := attachments.take(Path(path)))]
    if len(attached) < len(images):
        text += "\n[image left out]"
    return [TextPart(type="text", text=text or "[image]"), *attached]
