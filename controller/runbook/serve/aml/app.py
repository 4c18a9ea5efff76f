"""The routes, and the threads that their work runs on."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from runbook.errors import RunbookError, UsageError
from runbook.memory import Memory
from runbook.serve import complaint
from runbook.serve.aml import contract, results, retention, sessions
from runbook.serve.aml.contract import RefusedError
from runbook.serve.aml.gate import Gate, Limits, Reply, log_failure, refusal
from runbook.serve.aml.names import name_of
from runbook.serve.aml.users import Users
from runbook.settings import Mode

T = TypeVar("T")

# The work holds the interpreter's lock, so more threads help only where they wait for a model.
ADD_THREADS = 2
SEARCH_THREADS = {"fast": 2, "quick": 16, "agent": 4}
LONGEST_SWEEP_PAUSE = 600

_FAILURES = {
    400: "The body is not JSON.",
    401: "The key is missing or wrong.",
    403: "The service has no key, and the caller is not a local program.",
    408: "The body stopped arriving.",
    413: "The body or an image is too large.",
    422: "A field is missing or wrong.",
    429: "The service is busy. Retry-After says when to try again.",
    503: "The store or the model failed. Try again.",
}


def build(
    users: Users,
    mode: Mode = "fast",
    key: str | None = None,
    retention_seconds: float | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = retention_seconds and asyncio.create_task(_sweep(users, retention_seconds))
        yield
        if sweeping:
            sweeping.cancel()
        users.close()

    app = FastAPI(
        title="runbook",
        summary="The Agent Memory Leaderboard's Add and Search.",
        version=version("runbook"),
        lifespan=lifespan,
        # Those pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
    )

    @app.get("/health")
    async def health() -> contract.Health:
        """Needs no key."""
        return contract.Health(status="ok")

    app.include_router(_routes(users, mode, has_key=bool(key)))
    app.add_middleware(Gate, key=key, limits=limits or Limits())
    for kind in (RequestValidationError, HTTPException, RunbookError, OSError):
        app.add_exception_handler(kind, _explain)
    return app


def _routes(users: Users, mode: Mode, has_key: bool) -> APIRouter:
    # These only describe the schemes. The gate checks the key, before a body is read.
    schemes: list[Any] = [
        HTTPBearer(auto_error=False),
        APIKeyHeader(name="X-Api-Key", auto_error=False),
    ]
    router = APIRouter(
        dependencies=[Security(scheme) for scheme in schemes if has_key],
        responses={
            status: {"model": contract.Failure, "description": meaning}
            for status, meaning in _FAILURES.items()
        },
    )
    # Each kind of request has its own threads, so that none can starve another.
    adding, searching = CapacityLimiter(ADD_THREADS), CapacityLimiter(SEARCH_THREADS[mode])
    deleting = CapacityLimiter(1)

    async def on(threads: CapacityLimiter, user_id: str, work: Callable[[Memory], T]) -> T:
        def run() -> T:
            with users.memory(name_of(user_id), alone=threads is deleting) as memory:
                return work(memory)

        return await to_thread.run_sync(run, limiter=threads)

    @router.post("/add", response_model=contract.Added)
    async def add(request: contract.Add) -> Reply:
        """Store messages. The reply comes once they are on disk and can be searched."""

        def work(memory: Memory) -> None:
            sessions.add(memory.scope, request)
            memory.index.catch_up()

        await on(adding, request.user_id, work)
        return Reply({"success": True} | request.model_dump(exclude={"messages"}))

    @router.post("/search", response_model=contract.Found)
    async def search(request: contract.Search) -> Reply:
        """The user's memories that bear on the query, word for word and best first."""
        return await on(
            searching, request.user_id, lambda memory: _reply(results.search(memory, request, mode))
        )

    @router.post("/delete", response_model=contract.Deleted)
    async def delete(request: contract.Delete) -> Reply:
        """Leave nothing of the user in any file of the store."""
        await on(deleting, request.user_id, Memory.forget_scope)
        return Reply({"success": True, "user_id": request.user_id})

    return router


def _reply(model: BaseModel) -> Reply:
    return Reply(model.model_dump(exclude_none=True))


async def _explain(_: Request, error: Any) -> Reply:
    if isinstance(error, RequestValidationError):
        return refusal(*_invalid(error.errors()[0]))
    if isinstance(error, HTTPException):
        reply = refusal(error.status_code, f"{error.detail}.")
        reply.headers.update(error.headers or {})
        return reply
    if isinstance(error, UsageError):
        raise RefusedError(422, "The request cannot be used: is its image damaged?")
    log_failure(error)
    return refusal(503, _FAILURES[503])


def _invalid(error: Any) -> tuple[int, str]:
    if error["type"] == "json_invalid":
        return 400, _FAILURES[400]
    if error["type"].startswith("union_tag"):
        # pydantic's own words would quote the request.
        return 422, "A part's `type` must be `text` or `image_url`."
    fields = [part for part in error["loc"] if part not in contract.CONTENT_TAGS]
    return 422, complaint(error | {"loc": fields})


async def _sweep(users: Users, seconds: float) -> None:
    while True:
        try:
            await to_thread.run_sync(retention.expire, users, time.time() - seconds)
        except Exception as error:
            log_failure(error)
        await asyncio.sleep(min(max(seconds / 10, 0.1), LONGEST_SWEEP_PAUSE))
