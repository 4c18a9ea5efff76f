"""Stored states → what the index keeps of each. Pure, so that worker processes can run it."""

import hashlib
import re
import struct
import zlib
from collections.abc import Set
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np

from runbook.search.blocks import CONTINUED, Block, Part
from runbook.search.looks import look
from runbook.search.memo import memo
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
    """The element acted on, and the lines that then appeared; a message's `Name:`."""
    THOUGHT = "r"


SIGNATURE_WORDS = 16
FACTS = np.dtype(
    [
        ("page", "<u8"),
        ("site", "<u4"),
        ("is_page", "?"),
        ("is_message", "?"),
        ("has_image", "?"),
        ("reveals", "?"),
        ("lengths", "<u4", len(Field)),
        ("signature", "<u8", SIGNATURE_WORDS),
    ]
)
_FACTS = struct.Struct(f"<8sI????{len(Field)}I{8 * SIGNATURE_WORDS}s")
_HEADINGS = re.compile(r" '(?:(?<=heading ')|(?<=region ')|(?<=dialog ')|(?<=group '))([^'\n]*)")
_VALUE = re.compile(r" value='(.*?)'(?=$|[:,]| [(·|])", re.M)
_SPEAKER = re.compile(r"([A-Z]\w+(?: [A-Z]\w+)?): ")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
SHEAF_STATES = 12
SHEAF_BYTES = 60_000
LABEL_CHARACTERS = 500
PROSE_CHARACTERS = 160


class Job(NamedTuple):
    body: bytes
    body_before: bytes | None
    images: Images


class Sheaf(NamedTuple):
    """A few neighbouring states, packed together because they are much alike."""

    facts: list[bytes]
    terms: list[str]
    looks: list[bytes]
    packed_steps: bytes
    packed_views: bytes


def analyse(job: Job) -> list[Sheaf]:
    context = chunks.decode(job.body_before)[-1:] if job.body_before else []
    found = list(views(context + chunks.decode(job.body)))[len(context) :]
    sheaves, start, size = [], 0, 0
    encoded = list(map(msgspec.msgpack.encode, found))
    for stop, view in enumerate(encoded, 1):
        size += len(view)
        if size > SHEAF_BYTES or stop - start == SHEAF_STATES or stop == len(found):
            sheaves.append(_sheaf(found[start:stop], encoded[start:stop], job.images))
            start, size = stop, 0
    return sheaves


def _sheaf(found: list[View], encoded: list[bytes], images: Images) -> Sheaf:
    facts, texts = map(list, zip(*map(describe, found), strict=True))
    return Sheaf(
        facts,
        texts,
        [b"".join([_look(images.path(name)) for name in view.step.images]) for view in found],
        pack(msgspec.msgpack.encode([view.step for view in found])),
        pack(msgspec.msgpack.encode(list(map(msgspec.Raw, encoded)))),
    )


def describe(view: View) -> tuple[bytes, str]:
    """Its facts, and its terms as the index takes them."""
    step = view.step
    is_page = step.kind == "page"
    fields, signature = _page_fields(view) if is_page else (_text_fields(view), b"")
    # Repeats of one output or message are visits to one page.
    page = step.page or "\n".join([step.title, *(text for _, text in view.blocks)])
    facts = _FACTS.pack(
        hashlib.sha256(page.encode()).digest()[:8],
        zlib.crc32(step.page.partition("/")[0].encode()),
        *(is_page, step.kind == "message", bool(step.images), _reveals(view)),
        *(len(fields.get(field, ())) for field in Field),
        signature,
    )
    return facts, "".join([f" {f}" + f" {f}".join(found) for f, found in fields.items() if found])


def _page_fields(view: View) -> tuple[dict[Field, Set[str]], bytes]:
    step = view.step
    content = _content(tuple(view.blocks))
    # What was typed, or told to the user, is the agent's and not the page's.
    acted, _, typed = step.action.replace("(", " with ", 1).partition(" with ")
    lines = view.lines() if view.appeared and _reveals(view) else []
    changes = [lines[number] for number in view.appeared[:12] if lines]
    address = unquote(step.url).partition("://")[2].partition("?")[0]
    home = "home page" if address and not address.partition("/")[2].strip("/#") else ""
    title = terms(f"{step.title} {address} {home}")
    change = terms(" ".join([acted, step.error, *changes, content.notices]))
    return {
        Field.TITLE: title.union(_pairs(step.title), _pairs(home)),
        Field.HEADING: content.headings,
        Field.FORM: content.form,
        Field.DATA: content.data,
        Field.CHANGE: change.union(_pairs(acted)),
        Field.THOUGHT: terms(f"{view.thought} {typed}"),
    }, content.signature


class _Content(NamedTuple):
    headings: Set[str]
    form: Set[str]
    data: Set[str]
    notices: str
    signature: bytes
    """A bit for each line. Lines that differ only in their numbers or values set the same bit."""


@memo(32)
def _content(blocks: tuple[Block, ...]) -> _Content:
    """Labels make a page's form. Its records, prose, long lists and values are its data."""
    records = [text for part, text in blocks if part >= Part.SAMPLE]
    rest = _VALUE.split("\n".join([text for part, text in blocks if part < Part.SAMPLE]))
    lines = "".join(rest[::2]).split("\n")
    long = [line for line in lines if len(line) > PROSE_CHARACTERS]
    labels = "\n".join(
        [line for line in lines if len(line) <= PROSE_CHARACTERS]
        + [line[:LABEL_CHARACTERS] for line in long if " '" in line[:60] and CONTINUED not in line]
    )
    form = _label_terms(labels)
    if len(records) > 2:
        form |= set.intersection(*map(_label_terms, records[:3]))
    signature = bytearray(8 * SIGNATURE_WORDS)
    shapes = "\n".join(lines).encode().translate(None, b"0123456789 ").split()
    for code in map(zlib.crc32, shapes):
        signature[code % len(signature)] |= 1 << (code >> 29)
    return _Content(
        terms(" ".join(_HEADINGS.findall(labels))),
        form,
        terms("\n".join(records + long + rest[1::2])) - form,
        " ".join([text for part, text in blocks if part == Part.NOTICE]),
        bytes(signature),
    )


def _label_terms(text: str) -> set[str]:
    """The words, and the pairs of them inside each name."""
    names = [name for name in text.replace("\n", "'").split("'") if " " in name and len(name) < 44]
    return terms(text).union(*map(_name_pairs, names))


@memo(20_000)
def _name_pairs(name: str) -> list[str]:
    return pair_terms(name) if name.lstrip()[:1].isupper() else []


_pairs = memo(1000)(pair_terms)


def _reveals(view: View) -> bool:
    """Whether it shows what an action brought up for a moment, such as a menu or a banner."""
    if view.came_from:
        return any(part == Part.NOTICE for part, _ in view.blocks)
    if view.step.action.startswith(("fill", "clear")):
        return len(view.appeared) > len(view.gone)
    return 0 < len(view.appeared) <= 30 and not view.step.action.startswith("scroll")


def _text_fields(view: View) -> dict[Field, Set[str]]:
    step = view.step
    # People ask what was changed or what failed, in words that the log itself seldom has.
    done = "edit modify change fix " * (step.operation == "edit") + "fail error" * bool(step.error)
    speaker = _SPEAKER.match(step.summary) if step.kind == "message" else None
    return {
        Field.TITLE: terms(" ".join([step.title, *step.paths, _date_in_words(step.time), done])),
        Field.HEADING: terms(step.error),
        Field.CHANGE: terms(speaker[1] if speaker else ""),
        Field.FORM: terms("\n".join([text for part, text in view.blocks if part != Part.OUTPUT])),
        Field.DATA: terms("\n".join([text for part, text in view.blocks if part == Part.OUTPUT])),
        Field.THOUGHT: terms(view.thought),
    }


def _date_in_words(time: str) -> str:
    """For a question that says "in May 2023"."""
    return f"{time[:4]} {_MONTHS[int(time[5:7]) - 1]} {int(time[8:10])}" if time else ""


_look = memo(1024)(look)
