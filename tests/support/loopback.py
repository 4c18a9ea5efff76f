import threading
from http.server import ThreadingHTTPServer


class OnLoopback:
    """Serves at `url` inside a `with` block. Its `handler` finds it as `self.server.owner`."""

    server_class = ThreadingHTTPServer

    def __enter__(self):
        self._server = self.server_class(("127.0.0.1", 0), self.handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
