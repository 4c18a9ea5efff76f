"""Process 1 of the sandbox. When it exits, the kernel ends every other process inside.

It has one thread, so it goes on working when commands have used up the process limit.
"""

from __future__ import annotations

import asyncio
import json
import os
import resource
import signal
import sys

from . import processes
from .commands import Commands
from .protocol import PREFIX, Header, encode, lengths
from .services import Services


async def serve(memory: int) -> None:
    loop = asyncio.get_running_loop()
    # Signals from inside reach process 1 only if it handles them.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    incoming = asyncio.StreamReader(limit=1 << 20)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(incoming), sys.stdin.buffer)
    outgoing, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout.buffer)

    def send(header: Header, body: bytes = b"") -> None:
        outgoing.write(encode(header, body))

    commands = Commands(send, memory)
    services = Services(send)
    await services.listen()
    send({"kind": "ready"})
    while True:
        try:
            header_size, body_size = lengths(await incoming.readexactly(PREFIX.size))
            header = json.loads(await incoming.readexactly(header_size))
            body = await incoming.readexactly(body_size)
        except (EOFError, OSError):
            os._exit(0)  # the controller has closed the sandbox, or has died
        if header["kind"] == "run":
            commands.start(header, body)
        else:
            services.deliver(header, body)


def main() -> None:
    if os.getpid() != 1 or os.getuid() == 0:
        sys.exit("the guest must be process 1 of a sandbox, and not root")
    settings = json.loads(sys.argv[1])
    processes.protect_self()
    for name, wanted in settings["rlimits"].items():
        which = getattr(resource, name)
        ceiling = resource.getrlimit(which)[1]
        limit = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(which, (limit, limit))
    asyncio.run(serve(settings["memory"]))
