"""Stored states → what the index keeps of each. Pure, so that worker processes can run it."""

import hashlib
import re
import struct
import zlib
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np

from runbook.search.blocks import Part
from runbook.search.looks import look
from runbook.search.terms import terms
from runbook.search.views import View, views
from runbook.store import chunks
from runbook.store.images import Images
from runbook.store.packing import pack


class Field(StrEnum):
    """Where in a state a term stands. In the index, the letter prefixes the term."""

    TITLE = "t"
    """A page's title and address; a log's tool, role and paths."""
    HEADING = "h"
    """A page's headings; a log's error."""
    FORM = "f"
    """What a page shows whatever its records; a message; a command."""
    DATA = "d"
    """Records and tool output."""
    CHANGE = "c"
    """The element acted on, and the lines that then appeared."""
    THOUGHT = "r"


SIGNATURE_WORDS = 16
FACTS = np.dtype(
    [
        ("page", "<u8"),
        ("site", "<u4"),
        ("is_page", "?"),
        ("failed", "?"),
        ("has_image", "?"),
        ("lengths", "<u4", len(Field)),
        ("signature", "<u8", SIGNATURE_WORDS),
    ]
)
_FACTS_HEAD = struct.Struct(f"<8sI???{len(Field)}I")
_HEADINGS = re.compile(r"(?:heading|region|dialog|group|tabpanel) ('.*?)(?:: | · |$)", re.M)
_NO_DIGITS = b"0123456789"


class Job(NamedTuple):
    body: bytes
    body_before: bytes | None
    images: Images


class Document(NamedTuple):
    facts: bytes
    step: bytes
    view: bytes
    terms: str
    packed_terms: bytes
    looks: list[bytes]


def analyse(job: Job) -> list[Document]:
    context = chunks.decode(job.body_before)[-1:] if job.body_before else []
    found = list(views(context + chunks.decode(job.body)))[len(context) :]
    return [_document(view, job.images) for view in found]


def _document(view: View, images: Images) -> Document:
    step = view.step
    is_page = step.kind == "page"
    fields = _page_fields(view) if is_page else _text_fields(view)
    fields[Field.THOUGHT] = terms(view.thought)
    text = "".join(f" {f}" + f" {f}".join(found) for f, found in fields.items() if found)
    # Repeats of one output or message are visits to one page.
    page = step.page or "\n".join([step.title, *(text for _, text in view.blocks)])
    head = _FACTS_HEAD.pack(
        hashlib.sha256(page.encode()).digest()[:8],
        zlib.crc32(step.page.partition("/")[0].encode()),
        is_page,
        bool(step.error),
        bool(step.images),
        *(len(fields.get(field, ())) for field in Field),
    )
    shape = (_signature(text) for part, text in view.blocks if is_page and part < Part.SAMPLE)
    return Document(
        facts=head + reduce(or_, shape, 0).to_bytes(8 * SIGNATURE_WORDS, "little"),
        step=msgspec.msgpack.encode(step),
        view=pack(msgspec.msgpack.encode(view)),
        terms=text,
        packed_terms=pack(text.encode()),
        looks=[found for name in step.images if (found := _look(images.path(name)))],
    )


def _page_fields(view: View) -> dict[Field, set[str]]:
    step = view.step
    form = [text for part, text in view.blocks if part < Part.SAMPLE]
    records = [text for part, text in view.blocks if part >= Part.SAMPLE]
    in_form = _union(form)
    if len(records) > 2:
        in_form |= block_terms(records[0]) & block_terms(records[1]) & block_terms(records[2])
    lines = view.lines() if view.appeared else []
    changed = [lines[number] for number in view.appeared[:12]]
    notices = [text for part, text in view.blocks if part == Part.NOTICE]
    address = unquote(step.url).partition("://")[2].partition("?")[0]
    return {
        Field.TITLE: terms(f"{step.title} {address}"),
        Field.HEADING: terms(" ".join(_HEADINGS.findall("\n".join(form)))),
        Field.FORM: in_form,
        Field.DATA: _union(records) - in_form,
        Field.CHANGE: terms(" ".join([step.action, step.error, *changed, *notices])),
    }


def _text_fields(view: View) -> dict[Field, set[str]]:
    step = view.step
    return {
        Field.TITLE: terms(" ".join([step.title, *step.paths])),
        Field.HEADING: terms(step.error),
        Field.FORM: terms("\n".join([text for part, text in view.blocks if part != Part.OUTPUT])),
        Field.DATA: terms("\n".join([text for part, text in view.blocks if part == Part.OUTPUT])),
    }


@lru_cache(maxsize=8192)
def block_terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _union(texts: Iterable[str]) -> set[str]:
    return set().union(*map(block_terms, texts))


@lru_cache(maxsize=8192)
def _signature(text: str) -> int:
    """A bit for each line. States that differ only in their numbers set the same bits."""
    lines = text.encode().translate(None, _NO_DIGITS).split(b"\n")
    return reduce(or_, (1 << zlib.crc32(line.lstrip()) % (64 * SIGNATURE_WORDS) for line in lines))


_look = lru_cache(maxsize=1024)(look)
