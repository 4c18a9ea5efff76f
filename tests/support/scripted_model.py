"""A model server on loopback that answers from a script, over both of OpenAI's APIs.

    with ScriptedModel(lambda request: Say("hello")) as model:
        ask(Endpoint(model="scripted", base_url=model.base_url), "system", "hi")

It tests the plumbing, never accuracy. An exception in the script is raised again on exit.
"""

import json
import socket
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.loopback import OnLoopback


@dataclass
class Say:
    text: str
    cut_off: bool = False


@dataclass
class Call:
    name: str
    arguments: dict | str
    namespace: str | None = None  # Codex groups an MCP server's tools under one


@dataclass
class Fail:
    status: int
    body: dict | str = "scripted failure"  # text is wrapped as OpenAI wraps an error's message
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


@dataclass
class Raw:
    content: bytes
    missing: int = 0  # bytes that are announced, and lost when the server hangs up


class Request:
    """One model call, read the same way for both APIs."""

    def __init__(self, api, body, headers):
        self.api = api
        self.body = body
        self.headers = headers  # its names are case-insensitive
        items = body.get("messages" if api == "chat" else "input", [])
        self._items = [{"role": "user", "content": items}] if isinstance(items, str) else items
        instructions = [body["instructions"]] if body.get("instructions") else []
        self.system = "\n".join(instructions + self._texts("system", "developer"))
        self.user_text = "\n".join(self._texts("user"))
        self.results = self._texts("tool")
        tools = [tool for holder in (body, *self._items) for tool in holder.get("tools") or []]
        self.tool_names = _tool_names(tools)
        parts = [part for item in self._items for part in _parts(item)]
        self.images = sum(part.get("type") in ("image_url", "input_image") for part in parts)
        roles = [_role(item) for item in self._items]
        # The replies so far, so 0 in a conversation's first call.
        self.turn = sum(
            role == "assistant" != before
            for before, role in zip([None, *roles], roles, strict=False)
        )

    def _texts(self, *roles):
        return [
            "\n".join(part["text"] for part in _parts(item) if "text" in part)
            for item in self._items
            if _role(item) in roles
        ]

    def fault(self):
        """Why a real server would reject this history, if it would."""
        waiting = set()
        for item in self._items:
            if _role(item) == "tool":
                answered = item.get("tool_call_id") or item.get("call_id")
                if answered not in waiting:
                    return f"No tool call found for the result {answered}."
                if self.api == "chat" and any("text" not in part for part in _parts(item)):
                    return "A tool message takes only text."
                waiting.remove(answered)
            elif waiting and self.api == "chat":
                break
            elif "call_id" in item:
                waiting.add(item["call_id"])
            else:
                waiting.update(call["id"] for call in item.get("tool_calls") or [])
        return f"No tool output found for the call {min(waiting)}." if waiting else None

    def characters(self):
        tools = json.dumps(self.body["tools"]) if self.body.get("tools") else ""
        calls = [c["function"] for item in self._items for c in item.get("tool_calls") or []]
        arguments = [str(call.get("arguments", "")) for call in calls + self._items]
        texts = [self.system, self.user_text, tools, *self._texts("assistant", "tool"), *arguments]
        return sum(map(len, texts))


def _role(item):
    return item.get("role") or ("tool" if item["type"].endswith("_output") else "assistant")


def _parts(item):
    content = item.get("content") or item.get("output") or []
    return [{"text": content}] if isinstance(content, str) else content


def _tool_names(tools):
    flat = [inner for tool in tools for inner in tool.get("tools", [tool])]
    return [tool.get("function", tool).get("name") or tool["type"] for tool in flat]


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _function(call):
    text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {"name": call.name, "arguments": text}


def _chat_reply(say, calls, tokens_in, tokens_out):
    message = {"role": "assistant", "content": say.text if say else None}
    if calls:
        message["tool_calls"] = [
            {"id": _new_id("call"), "type": "function", "function": _function(call)}
            for call in calls
        ]
    reason = "length" if say and say.cut_off else "tool_calls" if calls else "stop"
    return {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": tokens_in,
            "completion_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
        },
    }


def _responses_reply(say, calls, tokens_in, tokens_out):
    thought = {"summary": [], "encrypted_content": _new_id("sealed")}
    output = [{"type": "reasoning", "id": _new_id("rs"), **thought}]
    if say:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        message = {"role": "assistant", "status": "completed", "content": content}
        output.append({"type": "message", "id": _new_id("msg"), **message})
    for call in calls:
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call")}
        namespace = {"namespace": call.namespace} if call.namespace else {}
        output.append(item | _function(call) | namespace)
    return {
        "id": _new_id("resp"),
        "object": "response",
        "status": "incomplete" if say and say.cut_off else "completed",
        "output": output,
        "usage": {
            "input_tokens": tokens_in,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": tokens_out,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens_in + tokens_out,
        },
    }


def _chat_stream(reply):
    choice = reply["choices"][0]
    delta = choice.pop("message")
    for index, call in enumerate(delta.get("tool_calls", [])):
        call["index"] = index
    chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": delta}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def _responses_stream(reply):
    events = [("created", {"response": reply | {"status": "in_progress", "output": []}})]
    for index, item in enumerate(reply["output"]):
        for stage in ("added", "done"):
            events.append((f"output_item.{stage}", {"output_index": index, "item": item}))
    events.append((reply["status"], {"response": reply}))
    return "".join(
        f"event: response.{name}\n"
        f"data: {json.dumps({'type': f'response.{name}', 'sequence_number': number, **data})}\n\n"
        for number, (name, data) in enumerate(events)
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.owner.connections.append(self.connection)
        with suppress(ConnectionError):  # a client may give up waiting
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path.split("?")[0] != "/v1/models":
            return self._fail(Fail(404, "Not Found"))
        names = self.server.owner.models or ["scripted"]
        listing = {"object": "list", "data": [{"id": name, "object": "model"} for name in names]}
        return self._send(200, json.dumps(listing).encode())

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        apis = {"/v1/chat/completions": "chat", "/v1/responses": "responses"}
        if not (api := apis.get(self.path.split("?")[0])):
            return self._fail(Fail(404, "Not Found"))
        request = Request(api, json.loads(content), self.headers)
        answer = self.server.owner.answer(request)
        if isinstance(answer, Fail):
            return self._fail(answer)
        if isinstance(answer, Raw):
            self.close_connection |= bool(answer.missing)
            length = len(answer.content) + answer.missing
            return self._send(200, answer.content, {"Content-Length": length})
        return self._reply(request, answer if isinstance(answer, list) else [answer])

    def _reply(self, request, answers):
        say = next((answer for answer in answers if isinstance(answer, Say)), None)
        calls = [answer for answer in answers if isinstance(answer, Call)]
        written = len(say.text if say else "") + sum(len(_function(c)["arguments"]) for c in calls)
        is_chat = request.api == "chat"
        build = _chat_reply if is_chat else _responses_reply
        reply = build(say, calls, request.characters() // 4, written // 4)
        reply["model"] = request.body.get("model")
        if request.body.get("stream"):
            stream = _chat_stream(reply) if is_chat else _responses_stream(reply)
            return self._send(200, stream.encode(), {"Content-Type": "text/event-stream"})
        return self._send(200, json.dumps(reply).encode())

    def _fail(self, fail):
        body = {"error": {"message": fail.body}} if isinstance(fail.body, str) else fail.body
        self._send(fail.status, json.dumps(body).encode(), fail.headers)

    def _send(self, status, content, headers=()):
        self.send_response(status)
        defaults = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (defaults | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class ScriptedModel(OnLoopback):
    """Answers to any model name, unless `models` lists the ones that it serves."""

    handler, server_class = _Handler, _Server

    def __init__(self, script, models=None):
        self.script = script
        self.models = models
        self.requests = []
        self._errors = []

    def answer(self, request):
        self.requests.append(request)
        if self.models and request.body.get("model") not in self.models:
            return Fail(404, f"The model `{request.body.get('model')}` does not exist.")
        if fault := request.fault():
            return Fail(400, fault)
        try:
            return self.script(request)
        except Exception as error:
            self._errors.append(error)
            return Fail(400, f"The script raised {error!r}.")

    def __enter__(self):
        self.connections = []
        super().__enter__()
        self.base_url = f"{self.url}/v1"
        return self

    def __exit__(self, *_):
        super().__exit__()
        for connection in self.connections:  # kept-alive ones would go on answering
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]
