"""One request through the SDK, within a deadline, with each failure told in a sentence."""

import json
import os
import threading
import time
from concurrent.futures import Future
from contextlib import nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from runbook.llm.endpoint import Endpoint, ModelError
from runbook.llm.messages import Json

if TYPE_CHECKING:
    from openai import OpenAI

_CONNECT_SECONDS = 10.0
_LONGEST_DETAIL = 300
_CHECK_URL = "check the base URL, which usually ends in /v1"
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@lru_cache(maxsize=32)
def connect(url: str, key: str, uses_environment: bool, timeout: float, retries: int) -> "OpenAI":
    import openai

    key = key or "none"  # the SDK insists on a key, and local servers ignore it
    headers: dict[str, Any] = {}
    if not uses_environment:  # the SDK would send these from the environment to any host
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [
            "OpenAI-Organization",
            "OpenAI-Project",
            *(h.split(":")[0].strip() for h in custom),
        ]
        headers = {name: openai.Omit() for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    return openai.OpenAI(
        base_url=url,
        api_key=key,
        default_headers=headers,
        timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        max_retries=retries,
        http_client=openai.DefaultHttpxClient(event_hooks={"request": [_keep_to_deadline]}),
    )


def _left(deadline: float) -> float:
    return min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)


def _keep_to_deadline(attempt: Any) -> None:
    """Ends an abandoned call's attempt, and its retries, so that the server stops working on it."""
    if (deadline := _deadline.get()) is None:
        return
    if not (left := _left(deadline)):
        raise TimeoutError
    limits = attempt.extensions["timeout"]
    attempt.extensions["timeout"] = {phase: min(limit, left) for phase, limit in limits.items()}


def request(endpoint: Endpoint, path: str, body: Json | None, deadline: float | None) -> Json:
    """POSTs the body, or GETs without one. `deadline` is on the monotonic clock."""
    import openai
    from openai.lib import rate_limit_retry_budget

    client = endpoint.client()
    answer: Future[bytes] = Future()

    def send() -> None:
        _deadline.set(deadline)
        try:
            # A 429 that asks for a longer wait than is left is reported at once, as what it is.
            with nullcontext() if deadline is None else rate_limit_retry_budget(_left(deadline)):
                if body is None:
                    answer.set_result(client.get(path, cast_to=bytes))
                else:
                    content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
                    answer.set_result(client.post(path, cast_to=bytes, content=content))
        except Exception as error:
            answer.set_exception(error)

    # The SDK's timeout bounds each read, but not a slow body or the waits between retries.
    threading.Thread(target=send, name="model-call", daemon=True).start()
    try:
        content = answer.result(None if deadline is None else _left(deadline))
    except (TimeoutError, openai.APITimeoutError):
        problem = "did not answer in time; check that it is running, or allow it more time"
        raise endpoint.error(problem) from None
    except openai.APIStatusError as error:
        raise _refusal(endpoint, path, error.status_code, error.body) from None
    except openai.OpenAIError as error:
        cause = _detail(endpoint, str(error.__cause__ or error))
        problem = f"cannot be reached ({cause}); start the server, or check the base URL"
        raise endpoint.error(problem) from None
    try:
        document = json.loads(content)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise endpoint.error(f"did not answer with a JSON object; {_CHECK_URL}")
    if document.get("error"):  # gateways and failed responses report errors with status 200
        raise _refusal(endpoint, path, 200, document)
    return document


def _refusal(endpoint: Endpoint, path: str, status: int, body: object) -> ModelError:
    detail = _detail(endpoint, body)
    if status in (401, 403):
        # Servers quote parts of a wrong key, so a 401's own words are left out.
        detail = detail if status == 403 else ""
        problem, fix = "refused the key", f"give it a key that may use {endpoint.model!r}"
    elif status == 404 and "model" in detail.lower():
        problem, fix = f"has no model {endpoint.model!r}", "name one that it serves"
    elif status in (404, 405):
        problem, fix = f"does not serve {path}", _CHECK_URL
    elif status == 429:
        problem, fix = "is over its rate limit or quota", "wait, or check the account's limits"
    elif 400 <= status < 500:
        problem, fix = "rejected the request", f"check the settings for {endpoint.model!r}"
    else:
        problem, fix = "failed", "try again, or see the server's log"
    said = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
    return endpoint.error(f"{problem} ({said}); {fix}", status, detail)


def _detail(endpoint: Endpoint, body: object) -> str:
    """The server's explanation, on one short line that is safe to print."""
    while isinstance(body, dict) and (key := body.keys() & {"error", "message", "detail"}):
        body = body["message" if "message" in key else max(key)]
    text = endpoint.redact(str(body or ""))
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line[:_LONGEST_DETAIL].rstrip(".")
