"""One model call on Codex's behalf, made as the built-in agent makes its own."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace

from runbook.agents.codex import screening
from runbook.llm import Endpoint, ModelError, Reply, responses, transport
from runbook.llm.messages import Json

_SUBMIT_NOW = "Run the `submit` helper now, with what you have: a plain reply reaches nobody."


class Upstream:
    def __init__(self, endpoint: Endpoint) -> None:
        self.images_dropped = False
        self._endpoint = endpoint.model_copy(update={"api": "responses"})
        self._said: dict[str, Json] = {}

    def ask(
        self, request: screening.Request, must_submit: bool, deadline: float
    ) -> tuple[Reply, list[bytes]]:
        """The reply, and the same as the event stream that Codex expects."""
        started = time.monotonic()
        body = self._body(request, must_submit, images=not self.images_dropped)
        try:
            document = self._post(body, deadline)
        except ModelError as error:
            text_only = self._body(request, must_submit, images=False)
            if text_only == body or not error.refuses_images:
                raise
            document = self._post(text_only, deadline)
            self.images_dropped = True
        try:
            reply, output = responses.read(self._endpoint, document)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self._no_responses_api() from None
        events = [f"data: {json.dumps(event)}\n\n".encode() for event in self._events(output)]
        return replace(reply, seconds=time.monotonic() - started), events

    def _body(self, request: screening.Request, must_submit: bool, *, images: bool) -> Json:
        endpoint = self._endpoint
        items = screening.items(request, self._said, images=images)
        tools = screening.tools(request)
        fields = {
            "model": endpoint.model,
            **responses.write(endpoint, request.instructions or "", [], []),
            "input": [*items, screening.user_message(_SUBMIT_NOW)] if must_submit else items,
        }
        if tools:
            choice = "required" if must_submit else None
            fields |= {"tools": tools, "parallel_tool_calls": True, "tool_choice": choice}
        return {key: value for key, value in fields.items() if value is not None}

    def _post(self, body: Json, deadline: float) -> Json:
        try:
            return transport.request(self._endpoint, responses.PATH, body, deadline)
        except ModelError as error:
            if error.status in (404, 405, 501) and "model" not in error.detail.lower():
                raise self._no_responses_api() from None
            raise

    def _events(self, output: list[Json]) -> Iterator[Json]:
        for item in output:
            id = f"said_{len(self._said)}"  # a server's own ids may be missing or repeat
            self._said[id] = item
            yield {"type": "response.output_item.done", "item": item | {"id": id}}
        # Only a submission ends the work, so Codex must come back after a plain reply too.
        yield {"type": "response.completed", "response": {"id": "relayed", "end_turn": False}}

    def _no_responses_api(self) -> ModelError:
        return self._endpoint.error(
            "does not serve OpenAI's Responses API, which Codex needs; "
            "check the base URL, or use `--agent builtin`"
        )
