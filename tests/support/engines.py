"""Docker engines that can fail, each on a socket of its own that DOCKER_HOST then names."""

import json
import re
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from tempfile import TemporaryDirectory

from runbook_sandbox import docker_engine

HANG_UP = object()


@contextmanager
def _serving(handler, monkeypatch):
    with (
        TemporaryDirectory() as folder,  # a socket's path must be short
        ThreadingUnixStreamServer(f"{folder}/engine", handler) as server,
        monkeypatch.context() as patch,
    ):
        server.daemon_threads = True
        patch.setenv("DOCKER_HOST", f"unix://{folder}/engine")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def scripted_engine(monkeypatch, answers):
    """`answers` maps a path's start to an object, or to a stream's events. The rest is 404.

    Gives the requests so far.
    """
    answers, requests = {"/version": {"ApiVersion": "1.48", "Version": "28"}} | answers, []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = re.sub(r"^/v[\d.]+|\?.*", "", self.path)
            requests.append(f"{self.command} {path}")
            found = next((each for start, each in answers.items() if path.startswith(start)), None)
            self.send_response(200 if found else 404)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for event in found if isinstance(found, list) else [found or {"message": "absent"}]:
                if event is HANG_UP:
                    self.close_connection = True
                    return
                line = json.dumps(event).encode() + b"\r\n"
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            self.wfile.write(b"0\r\n\r\n")

        do_GET = do_POST = do_DELETE = answer

    with _serving(Handler, monkeypatch):
        yield requests


@contextmanager
def stoppable_engine(monkeypatch):
    """A proxy for the real engine. Gives a function that stops the proxy alone."""
    with docker_engine.connect() as api:
        real = api.get_adapter(api.base_url).socket_path
    clients, stopped = [], threading.Event()

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    class Handler(BaseRequestHandler):
        def handle(self):
            clients.append(self.request)
            if not stopped.is_set():
                with socket.socket(socket.AF_UNIX) as engine:
                    engine.connect(real)
                    threading.Thread(target=copy, args=(engine, self.request), daemon=True).start()
                    copy(self.request, engine)

    def stop():
        stopped.set()
        for client in clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    with _serving(Handler, monkeypatch):
        yield stop
