"""Codex's only way out. Its shell can use it too, so the limits and the trace are kept here."""

import threading
import time
from contextlib import suppress
from dataclasses import asdict

import msgspec

from runbook.agents.allowance import Allowance, explained
from runbook.agents.codex import program, screening
from runbook.agents.codex.upstream import Upstream
from runbook.agents.loop import NO_IMAGES
from runbook.agents.submission import AgentError
from runbook.agents.trace import Call, Turn
from runbook.agents.workspace import Workspace
from runbook.evidence.model import Evidence
from runbook.llm import Endpoint, Reply, responses
from runbook.llm.messages import Json
from runbook.search.views import one_line
from runbook.settings import Settings
from runbook.trajectory import well_formed
from runbook_sandbox import HttpRequest, HttpResponse


def run(workspace: Workspace, endpoint: Endpoint, settings: Settings) -> Evidence:
    workspace.sandbox.wait_until_ready()  # building the image is not the agent's time
    return Relay(workspace, endpoint, settings).run()


class Relay:
    def __init__(self, workspace: Workspace, endpoint: Endpoint, settings: Settings) -> None:
        self._workspace, self._settings, self._trace = workspace, settings, workspace.trace
        self._upstream = Upstream(endpoint)
        self._allowance = Allowance(settings, self._trace)
        self._replied = time.monotonic()
        self._last_reply: Reply | None = None
        self._running: dict[str, Call] = {}
        self._one_call_at_a_time = threading.Lock()
        self._ended = threading.Event()
        self._failure: Exception | None = None
        self._answer_others = workspace.sandbox.on_request
        workspace.sandbox.on_request, workspace.sandbox.on_http = self._helper, self._http

    def run(self) -> Evidence:
        """Returns as soon as Codex has submitted. Closing the sandbox then ends it."""
        threading.Thread(target=self._execute, name="codex", daemon=True).start()
        if not self._ended.wait(self._settings.max_seconds):
            # A call that is under way has the same deadline, and a better explanation.
            with self._one_call_at_a_time:
                self._end(self._allowance.exhausted())
        if self._upstream.images_dropped:
            self._trace.warnings.append(NO_IMAGES)
        if self._failure and not self._workspace.referee.is_done:
            raise self._failure
        return self._workspace.referee.result()

    def _execute(self) -> None:
        try:
            result = program.execute(
                self._workspace.sandbox, self._workspace.briefing, self._settings
            )
        except Exception as error:
            self._end(error)
            return
        last_line = one_line(result.output.strip().rpartition("\n")[2], 200)
        cause = f"past the {result.stopped} limit" if result.stopped else last_line
        how = ": ".join(filter(None, [f"exit status {result.exit_code}", cause.rstrip(".")]))
        self._end(AgentError(f"Codex stopped without submitting evidence ({how})."))

    def _helper(self, request: Json) -> Json:
        referee, submission = self._workspace.referee, request.get("submission")
        if request.get("do") != "submit" or not isinstance(submission, str):
            assert self._answer_others
            return self._answer_others(request)
        is_last = self._allowance.is_used_up(self._settings.max_turns)
        reply = referee.submit(well_formed(submission), last_chance=is_last)
        if referee.is_done and not self._ended.is_set():
            # Codex would report a command's output only with its next call.
            calls = self._running.copy().items()
            self._record({id: reply for id, call in calls if "submit" in call.arguments})
            self._end()
        return {"reply": reply}

    def _http(self, http: HttpRequest) -> HttpResponse:
        if (http.method, http.path) != ("POST", program.BASE_PATH + responses.PATH):
            return _refusal(404, "Only POST /v1/responses is relayed.")
        try:
            request = msgspec.json.decode(http.body, type=screening.Request)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return _refusal(400, f"This is not a Responses request: {error}.")
        try:
            if events := self._turn(request):
                self._workspace.wait_until_ready()  # it was seeded during the first call
                return HttpResponse(200, "text/event-stream", events)
        except Exception as error:
            self._end(error)
        return _refusal(403, "The query has ended.")

    def _turn(self, request: screening.Request) -> list[bytes]:
        with self._one_call_at_a_time:
            if self._ended.is_set() or self._workspace.referee.is_done:
                return []
            self._record(_outputs(request))
            turns, max_turns = self._trace.turns, self._settings.max_turns
            is_nudged = bool(turns and not turns[-1].calls)
            must_submit = is_nudged or self._allowance.must_submit(max_turns)
            try:
                if self._allowance.is_used_up(max_turns):
                    raise explained(self._allowance.exhausted(), self._last_reply)
                with self._trace.timing("model"):
                    deadline = time.monotonic() + self._allowance.seconds_left()
                    reply, events = self._upstream.ask(request, must_submit, deadline)
            except Exception as error:
                self._end(error)  # inside the lock, so that no waiting request goes out after it
                return []
            calls = {call.id: Call(call.name, call.arguments) for call in reply.calls}
            usage = asdict(reply.usage)
            turns.append(Turn(reply.seconds, **usage, text=reply.text, calls=[*calls.values()]))
            self._running |= calls
            self._replied, self._last_reply = time.monotonic(), reply
            return events

    def _record(self, outputs: dict[str, str]) -> None:
        """Codex reports a turn's commands together, so each is given the time of them all."""
        seconds = time.monotonic() - self._replied
        stage = "tools" if self._trace.turns else "codex_start"
        self._trace.timings[stage] = self._trace.timings.get(stage, 0) + seconds
        for id, output in outputs.items():
            with suppress(KeyError):
                call = self._running.pop(id)
                call.output, call.seconds = output, seconds

    def _end(self, failure: Exception | None = None) -> None:
        """The first reason stands."""
        if not self._ended.is_set():
            self._failure = failure
            self._ended.set()


def _outputs(request: screening.Request) -> dict[str, str]:
    def text(output: str | list[Json]) -> str:
        if isinstance(output, str):
            return output
        return "\n".join(part.get("text", "[an image]") for part in output)

    items = screening.items(request, {})
    return {item["call_id"]: text(item["output"]) for item in items if "output" in item}


def _refusal(status: int, message: str) -> HttpResponse:
    body = msgspec.json.encode({"error": {"message": message}})
    return HttpResponse(status, "application/json", [body])
