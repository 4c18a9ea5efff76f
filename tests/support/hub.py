"""A stand-in for the Hugging Face hub on loopback, which the real client downloads from.

with Hub("owner/name", {"data.json": b"[]"}) as hub:
    hub.use(monkeypatch, tmp_path)  # for commands that the test starts
"""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from tests.support.loopback import OnLoopback

COMMIT = "c0ffee".ljust(40, "0")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, path = self.server.owner, unquote(urlsplit(self.path).path)
        hub.requests.append(f"{self.command} {path}")
        api, files = f"/api/datasets/{hub.repository}", f"/datasets/{hub.repository}/resolve/"
        content = None
        if path.startswith(f"{api}/tree/"):
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": _oid(data)}
                for name, data in hub.files.items()
            ]
            content = json.dumps(listing).encode()
        elif path == api or path.startswith(f"{api}/revision/"):
            siblings = [{"rfilename": name} for name in hub.files]
            about = {"id": hub.repository, "sha": COMMIT, "siblings": siblings}
            content = json.dumps(about).encode()
        elif path.startswith(files):
            content = hub.files.get(path.removeprefix(files).partition("/")[2])
        self.send_response(404 if content is None else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{_oid(content or b"")}"')
        self.send_header("Content-Length", len(content or b""))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content or b"")

    do_HEAD = do_GET


def _oid(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Hub(OnLoopback):
    handler = _Handler

    def __init__(self, repository, files):
        self.repository, self.files, self.requests = repository, files, []

    def use(self, monkeypatch, folder):
        """The client reads these on import, so they hold only for a new process."""
        monkeypatch.setenv("HF_ENDPOINT", self.url)
        monkeypatch.setenv("HF_HOME", str(folder / "hf"))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
