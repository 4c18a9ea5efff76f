"""What is settled before a body is read: the key, the size, and whether there is room."""

import hashlib
import json
import logging
import re
import secrets
import traceback
from dataclasses import dataclass
from typing import Any

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runbook.serve.aml.contract import RefusedError
from runbook.serve.aml.media import MIB
from runbook.serve.listening import is_loopback

OPEN_PATHS = ("/health", "/openapi.json")
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}
# What a model's, the system's and SQLite's errors say of their cause in fixed words.
_CODES = ("status", "strerror", "sqlite_errorname")


@dataclass(frozen=True)
class Limits:
    body: int = 64 * MIB
    requests: int = 512
    """Under way at once. The platform sends at most 64 Adds and 256 Searches."""
    bodies: int = 8
    """The bodies under way may take as much as this many of the largest."""
    silence: float = 120
    """Seconds that a body may stall."""


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        """A lone surrogate in an id goes back as the escape that it came as."""
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")


def refusal(status: int, reason: str) -> Reply:
    return Reply({"detail": {"reason": reason}}, status, _HEADERS.get(status))


class Gate:
    def __init__(self, app: ASGIApp, key: str | None, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._key = _hashed(key.encode()) if key else None
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        self._requests += 1
        try:
            self._check_caller(Headers(scope=scope))
            await self._admit(scope, receive, send)
        except RefusedError as error:
            await refusal(error.status, error.reason)(scope, receive, send)
        except Exception as error:
            log_failure(error)
            await refusal(500, "The service failed: see its log.")(scope, receive, send)
        finally:
            self._requests -= 1

    def _check_caller(self, headers: Headers) -> None:
        if not self._key:
            # Any web page can reach loopback, and a tunnel can bring the whole world there.
            if "origin" in headers or not is_loopback(_host(headers)):
                raise RefusedError(403, "Without a key the service answers only local programs.")
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = [headers.get("x-api-key", ""), token * (scheme.lower() in ("token", "bearer"))]
        hashes = [_hashed(each.strip().encode("latin-1")) for each in offered]
        if not sum(secrets.compare_digest(each, self._key) for each in hashes):
            raise RefusedError(401, "The key is missing or wrong.")

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, limits = MutableHeaders(scope=scope), self._limits
        # Every body is JSON, whatever a client such as curl calls it.
        headers["content-type"] = "application/json"
        reserved = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            if size > limits.body:
                raise RefusedError(413, f"A body may take at most {limits.body:,} bytes.")
            more = max(size - reserved, 0)
            if self._requests > limits.requests or self._bytes + more > limits.bodies * limits.body:
                raise RefusedError(429, "The service is busy: try again.")
            reserved, self._bytes = reserved + more, self._bytes + more

        try:
            reserve(int(headers.get("content-length", 0)))
            body = bytearray()
            message: Message = {"more_body": True}
            while message.get("more_body"):
                message = await self._next(receive)
                if piece := message.get("body"):
                    if len(body) + len(piece) > reserved:
                        reserve(len(body) + len(piece))
                    body += piece
            if message["type"] == "http.request":
                await self._app(scope, _replaying(body, receive), send)
        finally:
            self._bytes -= reserved

    async def _next(self, receive: Receive) -> Message:
        with anyio.move_on_after(self._limits.silence):
            return await receive()
        raise RefusedError(408, "The body stopped arriving.")


def log_failure(error: BaseException) -> None:
    """Where it happened, without the message, which may quote a payload."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    codes = (getattr(each, name, None) for each in (error, error.__cause__) for name in _CODES)
    what = " ".join(map(str, filter(None, [type(error).__name__, *codes])))
    logging.getLogger("runbook.serve").error("%s, at\n%s", what, frames)


def _replaying(body: bytearray, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": bytes(body)}]
    body.clear()

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _host(headers: Headers) -> str:
    return re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")


def _hashed(key: bytes) -> bytes:
    """Of one length, so that comparing does not even tell the key's."""
    return hashlib.sha256(key).digest()
