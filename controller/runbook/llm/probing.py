"""The check behind `runbook doctor`."""

import time

from runbook.llm.conversation import ask
from runbook.llm.endpoint import Endpoint, ModelError
from runbook.llm.transport import request

_SECONDS = 20.0
_NAMES_SHOWN = 8


def probe(endpoint: Endpoint) -> str:
    """Says that the endpoint answers and has the model, or raises ModelError."""
    endpoint = endpoint.model_copy(update={"retries": 0, "max_output_tokens": 16})
    names = _model_names(endpoint)
    if not {endpoint.model, f"{endpoint.model}:latest"} & set(names):
        try:  # llama.cpp answers to any name, and gateways list only some of theirs
            ask(endpoint, "", "Say OK.", seconds=_SECONDS)
        except ModelError as error:
            if not names or error.status not in (400, 404):
                raise
            served = ", ".join(map(repr, names[:_NAMES_SHOWN]))
            problem = f"has no model {endpoint.model!r}; name one that it serves, such as {served}"
            raise endpoint.error(problem, error.status) from None
    return endpoint.redact(f"{endpoint.model} at {endpoint.url} ({endpoint.resolved_api} API)")


def _model_names(endpoint: Endpoint) -> list[str]:
    try:
        listing = request(endpoint, "/models", None, time.monotonic() + _SECONDS)
        return sorted(str(model["id"]) for model in listing["data"])
    except (LookupError, TypeError):
        return []
    except ModelError as error:
        if error.status in (403, 404, 405):  # a server or a key may offer no list
            return []
        raise
