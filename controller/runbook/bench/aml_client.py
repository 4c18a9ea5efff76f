"""A client of the Agent Memory Leaderboard's contract, which retries as the platform does."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, Self, TypedDict

import httpx2
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from runbook.errors import RunbookError, UsageError

Auth = Literal["bearer", "token", "x-api-key"]
Content = str | list[dict[str, Any]]

ATTEMPTS = 32
CHUNK_MESSAGES = 20
CHUNK_WORDS = 2000
LONGEST_WAIT = 60
REQUEST_SECONDS = 1800
SEARCH_RETRIES = frozenset({408, 425, 429, 500, 502, 503, 504})
ADD_RETRIES = SEARCH_RETRIES | {409, 524}


class Message(TypedDict):
    role: str
    content: Content
    timestamp: NotRequired[float]
    """Unix milliseconds."""


class Result(BaseModel):
    model_config = ConfigDict(strict=True)

    id: str = Field(min_length=1)
    content: Annotated[Content, Field(min_length=1)]
    score: float | None = None
    created_at: str | float | None = None
    session_id: Any = None
    """Not in the contract, but runbook's service gives it."""

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(
            str(part.get("text")) for part in self.content if part.get("type") == "text"
        )


class _Found(BaseModel):
    data: list[Result]


class ServiceError(RunbookError):
    """The service refused, kept failing, or broke the contract."""


class AmlClient:
    """Threads may share it. `url` is the service's root, or where its `/add` and `/search` are."""

    def __init__(
        self,
        url: str,
        key: str | None = None,
        auth: Auth = "bearer",
        *,
        attempts: int = ATTEMPTS,
        timeout: float = REQUEST_SECONDS,
    ) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise UsageError("The service's URL must start with http(s):// and hold no password.")
        if key and not (key.isascii() and key.isprintable()):
            raise UsageError("The service's key has characters that a header cannot hold.")
        self.url, self.attempts = url.rstrip("/"), attempts
        self.headers = auth_headers(key, auth) if key else {}
        self._http = httpx2.Client(
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            # A proxy's loopback is not ours.
            trust_env=address.host not in ("127.0.0.1", "::1", "localhost"),
        )

    def add(
        self, request_id: str, user_id: str, session_id: str, messages: Sequence[Message]
    ) -> None:
        ids = {"request_id": request_id, "user_id": user_id, "session_id": session_id}
        reply = self._post("/add", ids | {"messages": list(messages)}, ADD_RETRIES)
        if not isinstance(reply, dict) or reply.get("success") is not True:
            raise ServiceError("The reply to Add lacks `success: true`.")
        if wrong := [name for name, id in ids.items() if reply.get(name) != id]:
            raise ServiceError(f"The reply to Add does not echo `{wrong[0]}`.")

    def search(
        self, user_id: str, query: Content, top_k: int = 100, options: Sequence[str] | None = None
    ) -> list[Result]:
        body: dict[str, Any] = {"query": query, "user_id": user_id, "top_k": top_k}
        body |= {"options": list(options)} if options else {}
        try:
            results = _Found.model_validate(self._post("/search", body, SEARCH_RETRIES)).data
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"][:3])) or "data"
            raise ServiceError(f"In the reply to Search, `{place}` is missing or wrong.") from None
        if len(results) > top_k:
            raise ServiceError(f"Search gave {len(results)} results for a top_k of {top_k}.")
        return results

    def send(
        self, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> httpx2.Response:
        """One attempt: a POST of JSON or bytes, or a GET. `headers` replace the key's."""
        sent = {
            "Content-Type": "application/json",
            **(self.headers if headers is None else headers),
        }
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        method = "GET" if body is None else "POST"
        try:
            return self._http.request(method, self.url + path, content=content, headers=sent)
        except httpx2.RequestError as error:
            raise _UnreachableError(
                f"{self.url} does not answer ({type(error).__name__})."
            ) from None

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _post(self, path: str, body: Any, retried: frozenset[int]) -> Any:
        for attempt in range(1, self.attempts + 1):
            wait = 2.0 ** min(attempt - 2, 6)
            try:
                reply = self.send(path, body)
            except _UnreachableError:
                if attempt == self.attempts:
                    raise
            else:
                if reply.status_code not in retried or attempt == self.attempts:
                    break
                if reply.status_code == 429:
                    asked = reply.headers.get("retry-after", "")
                    wait = int(asked) if asked.isdecimal() else LONGEST_WAIT
            time.sleep(min(wait, LONGEST_WAIT))
        if reply.status_code != 200:
            raise ServiceError(f"{path} answered with status {reply.status_code}.")
        try:
            return reply.json()
        except ValueError:
            raise ServiceError(f"{path} did not answer with JSON.") from None


class _UnreachableError(ServiceError):
    pass


def auth_headers(key: str, auth: Auth) -> dict[str, str]:
    return {"X-Api-Key": key} if auth == "x-api-key" else {"Authorization": f"{auth.title()} {key}"}


def chunks(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """As the platform cuts ordinary text: at 20 messages or 2,000 words."""
    chunk: list[Message] = []
    words = 0
    for message in messages:
        size = len(message["content"].split()) if isinstance(message["content"], str) else 0
        if chunk and (len(chunk) == CHUNK_MESSAGES or words + size > CHUNK_WORDS):
            yield chunk
            chunk, words = [], 0
        chunk.append(message)
        words += size
    if chunk:
        yield chunk


@contextmanager
def own_service(
    store: Path, *options: str, key: str = "", **popen: Any
) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """`runbook serve` on a free port of loopback: its address and its process."""
    command = [sys.executable, "-m", "runbook", "serve", "--store", str(store), "--port", "0"]
    environment = os.environ | popen.pop("env", {}) | {"RUNBOOK_SERVE_KEY": key}
    with subprocess.Popen(
        [*command, *options], stdout=subprocess.PIPE, text=True, env=environment, **popen
    ) as process:
        try:
            if not (url := process.stdout and process.stdout.readline().strip()):
                raise RunbookError("`runbook serve` did not start.")
            yield url, process
        finally:
            process.terminate()
