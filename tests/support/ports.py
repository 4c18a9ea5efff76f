import socket
from contextlib import contextmanager


@contextmanager
def dead_address():
    """A host and port that refuse connections. The port is held, so no other test can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
