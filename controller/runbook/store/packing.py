"""Compression for the record and the index. Zstandard's contexts are not thread-safe."""

import threading

import zstandard

from runbook.errors import DamageError

DAMAGED = "Some stored data is damaged: `runbook doctor` says where, and how to mend it."


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def pack(data: bytes) -> bytes:
    return _contexts.compressor.compress(data)


def unpack(packed: bytes) -> bytes:
    try:
        return _contexts.decompressor.decompress(packed)
    # A damaged row may be of another type, and a damaged header may claim any size.
    except (zstandard.ZstdError, TypeError, MemoryError, OverflowError) as error:
        raise DamageError(DAMAGED) from error
