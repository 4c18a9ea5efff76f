"""Runs an ASGI app under uvicorn."""

import errno
import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from runbook.errors import RunbookError, UsageError

SHUTDOWN_SECONDS = 5


def is_loopback(host: str) -> bool:
    """By its spelling alone: what another name resolves to can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    """A socket that already accepts connections. Port 0 takes any free one."""
    if not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}: choose one from 0 to 65535.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{host!r} is not an address of this machine.") from error
    try:
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RunbookError(
                f"Port {port} is in use: choose another with --port, or 0 for any free one."
            ) from error
        reason = os.strerror(error.errno or 0)
        raise RunbookError(f"Cannot listen on {host}, port {port}: {reason}.") from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: Any, host: str, port: int, announce: Callable[[str], None], **options: Any) -> None:
    """Serve until interrupted. `announce` gets the real address; `options` are uvicorn's."""
    import uvicorn

    defaults: dict[str, Any] = {
        "log_level": "warning",
        "access_log": False,
        "server_header": False,
        "proxy_headers": False,
        "ws": "none",
        "timeout_graceful_shutdown": SHUTDOWN_SECONDS,
    }
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        server = uvicorn.Server(uvicorn.Config(app, **(defaults | options)))
        announce(url_of(listener))
        server.run([listener])
