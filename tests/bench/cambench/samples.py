"""Small data folders, and a service that is not ours."""

import json
from collections import defaultdict
from http.server import BaseHTTPRequestHandler

from runbook.bench.folder import RunFolder
from tests.support.loopback import OnLoopback

TOPICS = {
    "acme__shop-1": "The basket total ignores the discount voucher at checkout.",
    "acme__shop-2": "Uploading a thumbnail crashes with a palette error in the gallery.",
    "acme__shop-3": "The newsletter scheduler skips subscribers in another timezone.",
    "acme__wiki-1": "A voucher macro breaks the basket page of the wiki.",
}


def log(request):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "echo é"}}
    turns = [
        ("user", request),
        ("assistant", [{"type": "thinking", "thinking": "Look first."}, call]),
        ("user", [{"type": "tool_result", "tool_use_id": "t", "content": "é"}]),
        ("assistant", [{"type": "text", "text": "Done."}]),
    ]
    time = "2025-01-01T00:00:01Z"
    return lines({"type": r, "timestamp": time, "message": {"content": c}} for r, c in turns)


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def task(number, issue, **fields):
    row = {"instance_id": f"acme__shop-{number}", "repo": "acme/shop", "base_commit": "a" * 40}
    return row | {"problem_statement": issue} | fields


def write_data(folder, tasks=None, labels=None, topics=TOPICS):
    tasks = tasks or [
        task(10, "A discount voucher is missing from the basket total."),
        task(11, "The newsletter scheduler is late in my timezone, and the gallery is slow."),
        task(12, "This one has no label."),
    ]
    labels = labels or [
        {"instance_id": "acme__shop-10", "related": ["acme__shop-1"], "same_pull_request": True},
        {"instance_id": "acme__shop-11", "related": ["acme__shop-2"]},
    ]
    for id, topic in topics.items():
        file = folder / "histories" / id.rpartition("-")[0] / f"{id}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(log(topic))
    (folder / "tasks.jsonl").write_text(lines(tasks))
    (folder / "labels.jsonl").write_text(lines(labels))
    return folder


def results_of(out):
    return {result.id: result for result in RunFolder(out).results()}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        entrant, status = self.server.owner, 200
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        entrant.requests.append((self.path, self.headers, body))
        if self.path == "/add":
            entrant.users[body["user_id"]][body["request_id"]] = body["messages"][0]["content"]
            reply = body | {"success": True}
        else:
            words = set(body["query"].lower().split())
            texts = entrant.users[body["user_id"]].values()
            ranked = sorted(texts, key=lambda text: -len(words & set(text.lower().split())))
            reply = {"data": [{"id": text, "content": text} for text in entrant.opening + ranked]}
            status = entrant.search_status
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)


class Entrant(OnLoopback):
    """Keeps each Add's first message, ranks by shared words, and names no session."""

    handler = _Handler

    def __init__(self, opening=()):
        self.users, self.requests, self.search_status = defaultdict(dict), [], 200
        self.opening = list(opening)
