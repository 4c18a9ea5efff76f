"""The viewer as an ASGI app: its page and its API, behind the guard."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from runbook.errors import RunbookError, UsageError
from runbook.serve import complaint
from runbook.serve.viewer import api, guard
from runbook.serve.viewer.scopes import Scopes

PAGE = Path(__file__).parent / "page"


class Viewer:
    def __init__(self, store: Path | None, scope: str | None, **settings: Any) -> None:
        self.token = secrets.token_urlsafe(16)
        scopes = Scopes(store, scope, **settings)

        @asynccontextmanager
        async def lifespan(_: FastAPI) -> AsyncIterator[None]:
            yield
            scopes.close()

        self._app = FastAPI(openapi_url=None, lifespan=lifespan)
        self._app.include_router(api.router(scopes), prefix=f"/{self.token}")
        self._app.mount(f"/{self.token}", StaticFiles(directory=PAGE, html=True))
        for kind in (RequestValidationError, RunbookError, OSError):
            self._app.add_exception_handler(kind, _sentence)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(guard.HEADERS)
            await send(message)

        is_request = scope["type"] != "lifespan"
        if is_request and (why := guard.refusal(Headers(scope=scope), scope["path"], self.token)):
            await PlainTextResponse(why, 403)(scope, receive, send_guarded)
        else:
            await self._app(scope, receive, send_guarded)


def _sentence(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return PlainTextResponse(complaint(error.errors()[0]), 400)
    if isinstance(error, OSError):
        return PlainTextResponse(f"{error.strerror or error}.", 500)
    return PlainTextResponse(str(error), 400 if isinstance(error, UsageError) else 422)
