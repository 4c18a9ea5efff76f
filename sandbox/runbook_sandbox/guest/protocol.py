"""The frames that host and guest exchange: two lengths, a JSON header and a binary body.

host to guest   run(id, command, env, seconds, max_output) + standard input
                part(id) + bytes for the client of a request, then end(id)
guest to host   ready
                result(id, exit_code, stopped) + output
                request(id) + a JSON line, or http(id, method, path) + the request's body
                cancel(id), when the client of a request has gone
"""

from __future__ import annotations

import json
import struct
from typing import Any

GUEST_HTTP_PORT = 8377
SOCKET_PATH = "/dev/shm/.runbook.sock"

MAX_HEADER = 1 << 20
MAX_BODY = 32 << 20
MAX_REQUESTS = 16

PREFIX = struct.Struct("!II")

Header = dict[str, Any]


def encode(header: Header, body: bytes = b"") -> bytes:
    text = json.dumps(header).encode()
    prefix = PREFIX.pack(len(text), len(body))
    lengths(prefix)
    return prefix + text + body


def lengths(prefix: bytes) -> tuple[int, int]:
    header, body = PREFIX.unpack(prefix)
    if header > MAX_HEADER or body > MAX_BODY:
        raise ValueError("a message is too large")
    return header, body


def http_head(status: int, content_type: str) -> bytes:
    """The start of a response whose body is chunked, so that a client notices a broken one."""
    if not content_type.isprintable():
        raise ValueError("a content type must be one line")
    return (
        f"HTTP/1.1 {status:d} \r\nContent-Type: {content_type}\r\n"
        "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    ).encode()


def http_chunk(data: bytes) -> bytes:
    """One chunk of a response's body. An empty one ends it."""
    return b"%x\r\n%b\r\n" % (len(data), data)


def http_error(status: int, message: str) -> bytes:
    body = json.dumps({"error": {"message": message}}).encode()
    return http_head(status, "application/json") + http_chunk(body) + http_chunk(b"")
