"""Requests for the Add/Search service, and any ASGI app on loopback."""

import base64
import io
import random
import threading
from contextlib import contextmanager

import uvicorn
from PIL import Image

from runbook.bench.aml_client import AmlClient
from runbook.serve.listening import listen, url_of

KEY = "a-key-for-tests"


def said(content, role="user", second=None):
    time = {} if second is None else {"timestamp": 1_700_000_000_000 + second * 1000}
    return {"role": role, "content": content, **time}


def picture(seed=0, side=32, kind="PNG"):
    """Noise, so that its size on disk is about 3 bytes a pixel."""
    file = io.BytesIO()
    pixels = random.Random(seed).randbytes(side * side * 3)
    Image.frombytes("RGB", (side, side), pixels).save(file, kind, compress_level=0)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def parts(text, *urls):
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": text}, *images]


@contextmanager
def served(app, key=None, attempts=1):
    """A client of the app, which runs in a thread."""
    with listen("127.0.0.1", 0) as listener:
        url = url_of(listener)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with AmlClient(url, key, attempts=attempts, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
