"""An /embeddings endpoint on loopback, whose vectors count hashed words."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SIZE = 256


def _vector(text):
    vector = [0] * _SIZE
    for word in set(re.findall(r"\w+", text.lower())):
        vector[zlib.crc32(word.encode()) % _SIZE] += 1
    return vector


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.texts += texts
        data = [{"index": n, "embedding": self.server.vector(text)} for n, text in enumerate(texts)]
        usage = {"prompt_tokens": sum(map(len, texts)) // 4}
        self.send_response(200 if self.path == "/v1/embeddings" else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1], "usage": usage}).encode())


@contextmanager
def embeddings(vector=_vector):
    """The server, with its `base_url` and the `texts` that it was sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.vector = vector
        server.texts, server.base_url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
