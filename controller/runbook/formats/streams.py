"""A file's bytes, unpacked and in UTF-8, whatever its name says."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

import zstandard

BLOCK = 1 << 20
HEAD = 1 << 14
# Past the first bytes, a file may unpack to this many times its size.
MAX_RATIO = 500
ANY_RATIO_BYTES = 64 << 20


class LimitError(Exception):
    """The file is past a limit, which the message names."""


READ_ERRORS = (
    *(OSError, EOFError, LimitError),
    *(zlib.error, lzma.LZMAError, zstandard.ZstdError, tarfile.TarError),
)


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def blocks_of(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read1(BLOCK), b"")


def _stream(blocks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Blocks(blocks), BLOCK)


def _unzstd(stream: IO[bytes]) -> Iterator[bytes]:
    """The library's own reader takes a file that was cut short for a whole one."""
    frame, unused = None, b""
    while data := unused or stream.read(1024):
        if frame is None or frame.eof:
            frame = zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj()
        yield frame.decompress(data)
        unused = frame.unused_data
    if frame and not frame.eof:
        raise EOFError("Compressed file ended before the end-of-stream marker was reached")


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Iterator[bytes]]] = {
    b"\x1f\x8b": lambda stream: blocks_of(gzip.open(stream)),  # noqa: SIM115
    b"\xfd7zXZ": lambda stream: blocks_of(lzma.open(stream)),  # noqa: SIM115
    b"BZh": lambda stream: blocks_of(bz2.open(stream)),  # noqa: SIM115
    b"\x28\xb5\x2f\xfd": _unzstd,
}


def _bounded(
    unpack: Callable[[IO[bytes]], Iterator[bytes]], packed: Iterator[bytes]
) -> Iterator[bytes]:
    allowed = ANY_RATIO_BYTES

    def counted() -> Iterator[bytes]:
        nonlocal allowed
        for block in packed:
            for start in range(0, len(block), HEAD):
                piece = block[start : start + HEAD]
                allowed += MAX_RATIO * len(piece)
                yield piece

    for block in unpack(_stream(counted())):
        if (allowed := allowed - len(block)) < 0:
            raise LimitError(f"it unpacks to over {MAX_RATIO} times its size (unpack it yourself)")
        yield block


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < HEAD and (block := next(filter(None, blocks), b"")):
        head += block
    return head[:HEAD], chain([head], blocks)


def is_archive(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def unpacked(blocks: Iterator[bytes]) -> tuple[bytes, IO[bytes]]:
    """The content's first bytes, and a stream of all of it."""
    head, blocks = _peek(blocks)
    for magic, unpack in _UNPACKERS.items():
        if head.startswith(magic):
            head, blocks = _peek(_bounded(unpack, blocks))
            break
    encoding = json.detect_encoding(head)
    if encoding != "utf-8" and not is_archive(head):
        errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
        texts = codecs.iterdecode(blocks, encoding, errors)
        head, blocks = _peek(text.encode("utf-8", "surrogateescape") for text in texts)
    return head, _stream(blocks)
