"""The real viewer in a process of its own, and a real Chromium to look at it."""

import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.cli import COMMAND


@contextmanager
def viewer(*arguments):
    """Gives the address that `runbook ui` prints, and checks that Ctrl-C ends it quietly."""
    command = [*COMMAND, "ui", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in errors) == (0, False), errors


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path) as browser,
    ):
        yield browser


@contextmanager
def watched_page(browser, address, **options):
    """A page that fails the test on a script error, a dialog, a broken policy or a request to
    anywhere but the viewer."""
    faults = []

    def on_request(request):
        if not request.url.startswith(address):
            faults.append(request.url)

    def on_console(message):
        # A refused API call is logged too, and the page shows that itself.
        if message.type == "error" and "/api/" not in message.location["url"]:
            faults.append(message.text)

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", on_request)
        page.on("console", on_console)
        page.goto(address)
        yield page
    assert faults == []
