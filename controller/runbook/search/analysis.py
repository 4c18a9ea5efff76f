"""Stored states → what the index keeps of each. Pure, so that worker processes can run it."""

import hashlib
import re
import struct
import zlib
from enum import StrEnum
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np

from runbook.search.blocks import CONTINUED, Part
from runbook.search.looks import look
from runbook.search.terms import pair_terms, terms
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
        ("reveals", "?"),
        ("lengths", "<u4", len(Field)),
        ("signature", "<u8", SIGNATURE_WORDS),
    ]
)
_FACTS_HEAD = struct.Struct(f"<8sI????{len(Field)}I")
_HEADINGS = re.compile(r"(?:heading|region|dialog|group|tabpanel) ('.*?)(?:: | · |$)", re.M)
_VALUE = re.compile(r" value='.*?'(?=$|[:,]| [(·|])", re.M)
_NAME = re.compile(r"(?:(?<= ')|^ *(?=[A-Z])|(?<= · )(?=[A-Z]))([^'·\n]{3,40})(?='|$| ·)", re.M)
LABEL_CHARACTERS = 500
PROSE_CHARACTERS = 160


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
    text = "".join(f" {f}" + f" {f}".join(found) for f, found in fields.items() if found)
    # Repeats of one output or message are visits to one page.
    page = step.page or "\n".join([step.title, *(text for _, text in view.blocks)])
    head = _FACTS_HEAD.pack(
        hashlib.sha256(page.encode()).digest()[:8],
        zlib.crc32(step.page.partition("/")[0].encode()),
        is_page,
        bool(step.error),
        bool(step.images),
        _reveals(view),
        *(len(fields.get(field, ())) for field in Field),
    )
    shape = (
        _dissect(text).signature for part, text in view.blocks if is_page and part < Part.SAMPLE
    )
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
    form = [_dissect(text) for part, text in view.blocks if part < Part.SAMPLE]
    records = [text for part, text in view.blocks if part >= Part.SAMPLE]
    in_form = set[str]().union(*[block.labels for block in form])
    if len(records) > 2:
        first, second, third = (_dissect(text).labels for text in records[:3])
        in_form |= first & second & third
    data = terms("\n".join(records + [block.data for block in form]))
    # What was typed, or told to the user, is the agent's and not the page's.
    acted, _, typed = step.action.replace("(", " with ", 1).partition(" with ")
    lines = view.lines() if _reveals(view) else []
    changes = [lines[number] for number in view.appeared[:12] if lines]
    changes += [text for part, text in view.blocks if part == Part.NOTICE]
    address = unquote(step.url).partition("://")[2].partition("?")[0]
    is_home = bool(address) and not address.partition("/")[2].strip("/#")
    title = f"{step.title} {address}{' home page' * is_home}"
    return {
        Field.TITLE: {*terms(title), *pair_terms(step.title), *pair_terms("home page" * is_home)},
        Field.HEADING: set[str]().union(*[block.headings for block in form]),
        Field.FORM: in_form,
        Field.DATA: data - in_form,
        Field.CHANGE: {*terms(" ".join([acted, step.error, *changes])), *pair_terms(acted)},
        Field.THOUGHT: terms(f"{view.thought} {typed}"),
    }


class _Dissected(NamedTuple):
    labels: frozenset[str]
    headings: frozenset[str]
    data: str
    """Its prose, long lists and fields' values."""
    signature: int
    """A bit for each line. Lines that differ only in their numbers or values set the same bit."""


@lru_cache(maxsize=8192)
def _dissect(text: str) -> _Dissected:
    lines = _VALUE.sub("", text).split("\n")
    labels = "\n".join([line[:LABEL_CHARACTERS] for line in lines if not _is_prose(line)])
    data = [line for line in lines if len(line) > LABEL_CHARACTERS or _is_prose(line)]
    pairs = [term for name in _NAME.findall(labels) for term in pair_terms(name)]
    shapes = "\n".join(lines).encode().translate(None, b"0123456789 ").split()
    return _Dissected(
        frozenset([*terms(labels), *pairs]),
        frozenset(terms(" ".join(_HEADINGS.findall(labels)))),
        " ".join(data + _VALUE.findall(text)),
        reduce(or_, [1 << zlib.crc32(shape) % (64 * SIGNATURE_WORDS) for shape in shapes], 0),
    )


def _is_prose(line: str) -> bool:
    return len(line) > PROSE_CHARACTERS and (" '" not in line[:60] or CONTINUED in line[:90])


def _reveals(view: View) -> bool:
    """Whether the state shows what an action brought up for a moment, such as a menu or a banner."""
    if view.came_from:
        return any(part == Part.NOTICE for part, _ in view.blocks)
    if view.step.action.startswith(("fill", "clear")):
        return len(view.appeared) > len(view.gone)
    return 0 < len(view.appeared) <= 30 and not view.step.action.startswith("scroll")


def _text_fields(view: View) -> dict[Field, set[str]]:
    step = view.step
    return {
        Field.TITLE: terms(" ".join([step.title, *step.paths])),
        Field.HEADING: terms(step.error),
        Field.FORM: terms("\n".join([text for part, text in view.blocks if part != Part.OUTPUT])),
        Field.DATA: terms("\n".join([text for part, text in view.blocks if part == Part.OUTPUT])),
        Field.THOUGHT: terms(view.thought),
    }


_look = lru_cache(maxsize=1024)(look)
