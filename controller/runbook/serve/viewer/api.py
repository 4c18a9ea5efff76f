"""What the page asks for. Names go in the query string, since ids and scopes may hold slashes."""

import re
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from fastapi import APIRouter, Query
from pydantic import Base64Bytes, Field, NonNegativeInt, PositiveInt
from starlette.responses import FileResponse, PlainTextResponse, Response

from runbook.agents.trace import Trace
from runbook.errors import RunbookError, UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET, DEFAULT_IMAGES
from runbook.memory import Memory
from runbook.search import filtering
from runbook.search.looks import look
from runbook.search.views import one_line
from runbook.serve.mcp.filters import Filters
from runbook.serve.viewer import steps
from runbook.serve.viewer.scopes import Scopes
from runbook.settings import Mode

ROWS_PER_PAGE = 50
MAX_CHOICES = 500
_IMAGE_NAME = re.compile(r"[0-9a-f]+\.(png|jpg|webp|gif|bmp)")

T = TypeVar("T")


class Question(Filters):
    scope: str
    question: str
    mode: Mode | None = None
    budget: PositiveInt = DEFAULT_BUDGET
    images: NonNegativeInt = DEFAULT_IMAGES
    image: Base64Bytes | None = Field(None, repr=False)


class Wanted(Filters):
    scope: str
    words: str = ""
    page: PositiveInt = 1


def router(scopes: Scopes) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/store")
    def store() -> Response:
        settings, names = scopes.settings, scopes.store.scope_names()
        return _json(
            folder=str(scopes.store.folder),
            scopes=names,
            scope=settings.scope if settings.scope in names else next(iter(names), None),
            modes=get_args(Mode) if settings.model else ["fast"],
            defaults={
                "mode": settings.default_mode,
                "budget": DEFAULT_BUDGET,
                "images": DEFAULT_IMAGES,
            },
        )

    @routes.get("/api/choices")
    def choices(scope: str) -> Response:
        with scopes.memory(scope).haystack() as haystack:
            named = partial(filtering.names, haystack.catalog, most=MAX_CHOICES)
            return _json(project=named("project"), source=named("source"))

    @routes.post("/api/query")
    def query(asked: Question) -> Response:
        return _json(**_evidence(scopes.memory(asked.scope), asked))

    @routes.get("/api/trajectories")
    def trajectories(wanted: Annotated[Wanted, Query()]) -> Response:
        rows = scopes.listing(wanted.scope).matching(wanted.words, wanted.only())
        return _page(rows, wanted.page, lambda row: row)

    @routes.get("/api/step")
    def step(scope: str, id: str, step: NonNegativeInt = 0) -> Response:
        return _json(**steps.step(scopes.memory(scope), id, step))

    @routes.get("/api/text")
    def text(scope: str, id: str, step: NonNegativeInt, part: steps.Part) -> Response:
        return PlainTextResponse(
            steps.whole_step(scopes.memory(scope), id, step)["texts"].get(part)
        )

    @routes.get("/api/traces")
    def traces(scope: str, page: PositiveInt = 1) -> Response:
        memory = scopes.memory(scope)
        kept = memory.traces
        return _page(kept.ids() if kept else [], page, lambda id: _trace_row(memory, id))

    @routes.get("/api/trace")
    def trace(scope: str, id: str) -> Response:
        found = _trace(scopes.memory(scope), id)
        return _json(**msgspec.structs.asdict(found), usage=found.usage())

    @routes.get("/images/{name}")
    def image(name: str) -> Response:
        named, path = _IMAGE_NAME.fullmatch(name), scopes.store.images.path(name)
        if not named or not path.is_file():
            return PlainTextResponse("The store has no such image.", 404)
        return FileResponse(path, media_type=f"image/{named[1].replace('jpg', 'jpeg')}")

    return routes


def _evidence(memory: Memory, asked: Question) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        image = None
        if asked.image:
            image = Path(folder) / "upload"
            image.write_bytes(asked.image)
            if not look(image):
                raise UsageError("The attached file is not an image, or is damaged.")
        evidence = memory.query(
            asked.question, image, asked.mode, asked.budget, asked.images, **asked.limits()
        )
    for item in evidence.items:
        if item.type == "image":
            item.value = Path(item.value).name
    return evidence.model_dump() | {"trace": evidence.trace and Path(evidence.trace).stem}


def _trace(memory: Memory, id: str) -> Trace:
    if not (traces := memory.traces):
        raise RunbookError(f"There is no trace {id!r}.")
    return traces.load(id)


def _trace_row(memory: Memory, id: str) -> dict[str, Any]:
    try:
        trace = _trace(memory, id)
    except RunbookError as error:
        trace = Trace(str(error), "", id, time="", error=str(error))
    fields = {name: getattr(trace, name) for name in ("id", "time", "mode", "seconds", "error")}
    return fields | {"question": one_line(trace.question, 300), "usage": trace.usage()}


def _page(rows: Sequence[T], page: int, shown: Callable[[T], object]) -> Response:
    pages = max(1, -(-len(rows) // ROWS_PER_PAGE))
    page = min(page, pages)
    part = rows[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE]
    return _json(rows=[shown(row) for row in part], total=len(rows), page=page, pages=pages)


def _json(**fields: Any) -> Response:
    return Response(msgspec.json.encode(fields), media_type="application/json")
