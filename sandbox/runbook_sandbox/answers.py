"""Answers the requests that programs inside the sandbox make."""

import json
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from .guest.protocol import MAX_REQUESTS, Header, encode, http_chunk, http_error, http_head
from .spec import HttpRequest, HttpResponse

RequestHandler = Callable[[dict[str, Any]], dict[str, Any]]
HttpHandler = Callable[[HttpRequest], HttpResponse]
Answer = Generator[bytes, None, None]

PART_BYTES = 1 << 20
SLOT_SECONDS = 5


def _message(error: Exception) -> str:
    return str(error) or type(error).__name__


def answer_helper(handler: RequestHandler | None, line: bytes) -> Answer:
    try:
        request = json.loads(line)
        if not isinstance(request, dict):
            raise ValueError("the request must be a JSON object")
        if handler is None:
            raise ValueError("nothing answers requests in this sandbox")
        reply = json.dumps(handler(request))
    except Exception as error:
        reply = json.dumps({"error": _message(error)})
    yield reply.encode() + b"\n"


def answer_http(handler: HttpHandler | None, request: HttpRequest) -> Answer:
    if handler is None:
        yield http_error(404, "nothing answers HTTP in this sandbox")
        return
    try:
        response = handler(request)
        head = http_head(response.status, response.content_type)
    except Exception as error:
        yield http_error(502, _message(error))
        return
    try:
        yield head
        yield from map(http_chunk, filter(None, response.body))
        yield http_chunk(b"")
    except Exception:
        return  # the missing last chunk tells the client that the body broke off
    finally:
        if close := getattr(response.body, "close", None):
            close()


class Answers:
    """Sends each answer from a thread of its own, and bounds how many there are."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._slots = threading.Semaphore(MAX_REQUESTS)
        self._wanted: set[int] = set()

    def start(self, header: Header, answer: Answer) -> None:
        id = int(header["id"])
        # An honest guest queues its requests, so it waits at most for a thread that is ending.
        if not self._slots.acquire(timeout=SLOT_SECONDS):
            raise ValueError("too many requests at once")
        self._wanted.add(id)
        threading.Thread(target=self._stream, args=(id, answer), daemon=True).start()

    def cancel(self, header: Header) -> None:
        self._wanted.discard(header["id"])

    def cancel_all(self) -> None:
        self._wanted.clear()

    def _stream(self, id: int, answer: Answer) -> None:
        try:
            with closing(answer):
                for data in answer:
                    if id not in self._wanted:
                        break
                    for start in range(0, len(data), PART_BYTES):
                        part = data[start : start + PART_BYTES]
                        self._send(encode({"kind": "part", "id": id}, part))
        finally:
            self._wanted.discard(id)
            self._send(encode({"kind": "end", "id": id}))
            self._slots.release()
