"""Compression for the record and the index. Zstandard's contexts are not thread-safe."""

import threading

import zstandard


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def pack(data: bytes) -> bytes:
    return _contexts.compressor.compress(data)


def unpack(packed: bytes) -> bytes:
    return _contexts.decompressor.decompress(packed)
