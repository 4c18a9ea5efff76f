"""The two doors out of the sandbox: a Unix socket for helpers and a loopback HTTP port.

Both only pass a request to the host and copy the host's bytes back to the client.
"""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

from .protocol import GUEST_HTTP_PORT, MAX_BODY, MAX_REQUESTS, SOCKET_PATH, Header, http_error

MAX_LINE = 1 << 20

Parser = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[tuple[Header, bytes]]]


async def read_line(reader: asyncio.StreamReader, _: asyncio.StreamWriter) -> tuple[Header, bytes]:
    return {"kind": "request"}, await reader.readline()


async def read_http(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> tuple[Header, bytes]:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")
    method, path, _version = first.split(" ")
    fields = {k: v.strip() for k, _, v in (line.lower().partition(":") for line in lines)}
    if fields.get("expect") == "100-continue":
        writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()

    async def take(size: int) -> None:
        if len(body) + size > MAX_BODY:
            raise ValueError("the body is too large")
        body.extend(await reader.readexactly(size))

    if fields.get("transfer-encoding") == "chunked":
        while size := int((await reader.readline()).partition(b";")[0], 16):
            await take(size)
            await reader.readline()
        await reader.readline()
    else:
        await take(int(fields.get("content-length", 0)))
    return {"kind": "http", "method": method, "path": path}, bytes(body)


class Services:
    def __init__(self, send: Callable[[Header, bytes], None]) -> None:
        self._send = send
        self._ids = itertools.count()
        self._slots = asyncio.Semaphore(MAX_REQUESTS)
        self._clients: dict[int, tuple[asyncio.StreamWriter, asyncio.Event]] = {}

    async def listen(self) -> None:
        bad_line = b'{"error": "the request is too large"}\n'
        bad_http = http_error(400, "the request is malformed or too large")
        helpers = partial(self._serve, read_line, bad_line)
        http = partial(self._serve, read_http, bad_http)
        self._servers = (
            await asyncio.start_unix_server(helpers, SOCKET_PATH, limit=MAX_LINE),
            await asyncio.start_server(http, "127.0.0.1", GUEST_HTTP_PORT),
        )

    def deliver(self, header: Header, body: bytes) -> None:
        writer, answered = self._clients[header["id"]]
        if not writer.is_closing():
            writer.write(body)
        elif header["kind"] == "part":
            self._send({"kind": "cancel", "id": header["id"]}, b"")
        if header["kind"] == "end":
            answered.set()

    async def _serve(
        self,
        parse: Parser,
        refusal: bytes,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        with closing(writer), suppress(EOFError, OSError):
            async with self._slots:
                try:
                    header, body = await parse(reader, writer)
                except (ValueError, asyncio.LimitOverrunError):
                    writer.write(refusal)
                    return
                id, answered = next(self._ids), asyncio.Event()
                self._clients[id] = writer, answered
                self._send({**header, "id": id}, body)
                await answered.wait()
                del self._clients[id]
