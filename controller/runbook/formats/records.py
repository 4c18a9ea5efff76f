"""Streams the JSON records of a file: its lines, the items of its list, or indented objects."""

import codecs
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from runbook.formats.streams import BLOCK, LimitError, blocks_of, unpacked

MAX_RECORD_BYTES = 256 << 20
MAX_BLANK_LINES = 1_000_000


class Position(NamedTuple):
    """A place between two lines, with a checksum of all that comes before it."""

    offset: int = 0
    lines: int = 0
    checksum: int = 0


class Record(NamedTuple):
    line: int
    value: Any
    end: Position | None = None
    """Only in JSON Lines, where reading can go on from there."""
    document: int = 0
    """Counts the top-level lists."""


class Broken(NamedTuple):
    line: int
    cause: str
    cut: str = ""
    """How the record starts, if the file ends in the middle of it."""


START = Position()
_NOT_LINES = re.compile(rb'\s*(?:\[|\{[^\n]*(?<![}\s])\s*\n\s*"|\{[^\n]*\}\r\{)')
_LAST_WORD = re.compile(r"[\w.+\\-]{0,12}\Z")
_UNDECODED = "the text is not UTF-8"
_OPEN_LIST = "the file is cut short: its list is not closed"
_TOO_DEEP = "the JSON is nested too deeply"
_TOO_LARGE = f"a record has over {MAX_RECORD_BYTES >> 20} MiB"


def records(head: bytes, stream: IO[bytes], start: Position = START) -> Iterator[Record | Broken]:
    if not start.offset and _NOT_LINES.match(head):
        return iter(_Values(stream))
    skip(stream, start.offset)
    return _lines(stream, start)


def records_in(path: Path) -> Iterator[Record | Broken]:
    with path.open("rb") as file:
        yield from records(*unpacked(blocks_of(file)))


def skip(stream: IO[bytes], size: int) -> int:
    """Read past `size` bytes and return their checksum."""
    checksum = 0
    while size and (block := stream.read(min(size, BLOCK))):
        size, checksum = size - len(block), zlib.crc32(block, checksum)
    return checksum


def loads(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # Slower, but it takes lone surrogates and NaN, which real logs hold.
        return json.loads(data)


def _lines(stream: IO[bytes], start: Position) -> Iterator[Record | Broken]:
    offset, lines, checksum = start
    last_filled = lines
    while data := stream.readline(MAX_RECORD_BYTES):
        number, is_whole = lines + 1, data.endswith(b"\n")
        offset, lines, checksum = offset + len(data), lines + is_whole, zlib.crc32(data, checksum)
        if len(data) == MAX_RECORD_BYTES and not is_whole:
            while not data.endswith(b"\n") and (data := stream.readline(BLOCK)):
                offset, checksum = offset + len(data), zlib.crc32(data, checksum)
            lines += bool(data)
            yield Broken(number, _TOO_LARGE)
            continue
        if data.isspace():
            if number - last_filled > MAX_BLANK_LINES:
                raise LimitError(f"over {MAX_BLANK_LINES:,} lines in a row are blank")
            continue
        last_filled = number
        try:
            value = loads(data)
        except (ValueError, RecursionError) as error:
            is_cut = not is_whole and _ran_out(error)
            yield Broken(number, _cause(error), data[:40].decode("latin-1") if is_cut else "")
        else:
            yield Record(number, value, Position(offset, lines, checksum))


def _ran_out(error: Exception) -> bool:
    """Whether more text could have mended it."""
    if isinstance(error, json.JSONDecodeError):
        return error.msg.startswith("Unterminated") or bool(_LAST_WORD.match(error.doc, error.pos))
    return isinstance(error, UnicodeDecodeError) and error.end == len(error.object)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()})"
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    return _UNDECODED if isinstance(error, UnicodeError) else "a number is too long"


class _Values:
    """Decodes one value at a time from a window of the text, so a list can be of any size."""

    _BETWEEN = re.compile(r"[\s,\ufeff]*")

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[Record | Broken]:
        try:
            yield from self._values()
        except UnicodeDecodeError as error:
            lines = self._text.count("\n", self._at) + error.object.count(b"\n", 0, error.start)
            yield Broken(self._line + lines, f"{_UNDECODED}, so the rest is not read")

    def _values(self) -> Iterator[Record | Broken]:
        document, in_list = 0, False
        while gap := self._BETWEEN.match(self._text, self._at):
            if gap.end() == len(self._text):
                if self._grow():
                    continue
                break
            self._move(gap.end())
            if self._text[self._at] == ("]" if in_list else "["):
                document, in_list = document + (not in_list), not in_list
                self._move(self._at + 1)
                continue
            line = self._line
            try:
                value = self._value()
            except UnicodeDecodeError:
                raise
            except (ValueError, RecursionError) as error:
                line += self._text.count("\n", self._at, getattr(error, "pos", self._at))
                start, is_cut = self._text[self._at : self._at + 40], _ran_out(error)
                if not is_cut and self._skip_to_sibling(gap[0]):
                    yield Broken(line, _cause(error))
                    continue
                if not is_cut:
                    yield Broken(line, f"{_cause(error)}, so the rest is not read")
                else:
                    yield (
                        Broken(line, _OPEN_LIST) if in_list else Broken(line, _cause(error), start)
                    )
                return
            yield Record(line, value, None, document)
        if in_list:
            yield Broken(self._line, _OPEN_LIST)

    def _value(self) -> Any:
        while True:
            try:
                value, end = json.JSONDecoder().raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not (_ran_out(error) and self._grow()):
                    raise
            else:
                self._move(end)
                return value

    def _skip_to_sibling(self, gap: str) -> bool:
        """Go to the next line that opens an object at the indentation of the broken one."""
        if "\n" not in gap and self._line > 1:
            return False
        opening = "\n" + gap.rpartition("\n")[2] + "{"
        while (found := self._text.find(opening, self._at)) < 0:
            self._move(max(self._at, len(self._text) - len(opening)))
            if not self._grow():
                return False
        self._move(found)
        return True

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _grow(self) -> bool:
        held = len(self._text) - self._at
        if held >= MAX_RECORD_BYTES:
            raise LimitError(_TOO_LARGE)
        data = self._stream.read(min(max(8 * BLOCK, 2 * held), MAX_RECORD_BYTES - held))
        if data:
            self._text, self._at = self._text[self._at :] + self._decoder.decode(data), 0
        return bool(data)
