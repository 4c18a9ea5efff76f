"""A Trac site with a few tickets, served on loopback."""

# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socketserver import ThreadingMixIn
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from trac.env import Environment
from trac.perm import PermissionSystem
from trac.ticket.model import Component, Milestone, Ticket
from trac.web.main import dispatch_request
from trac.wiki.model import WikiPage

OPTIONS = [
    ("project", "name", "Storefront"),
    ("project", "descr", "Issue tracker of the online shop"),
    ("header_logo", "src", "common/trac_banner.png"),
    ("header_logo", "alt", "Trac"),
    ("header_logo", "link", "/"),
    ("ticket", "default_owner", ""),
    # A preview that arrives on a timer would make two recordings differ.
    ("trac", "auto_preview_timeout", "0"),
]
WIKI = {
    "WikiStart": """= Storefront
The issue tracker of the online shop.
 * [report:1 Active tickets]
 * [query:status!=closed Query open tickets]
 * ReleaseChecklist
""",
    "ReleaseChecklist": """= Release checklist
 1. Close or move every open ticket of the milestone.
 1. Tag the release.
""",
}
COMPONENTS = ["accounts", "catalog", "checkout", "search"]
MILESTONES = ["2.4", "2.5", "Backlog"]
TICKET_FIELDS = ("summary", "type", "priority", "component", "milestone")
TICKETS = [
    ("Coupon is applied twice after a page reload", "defect", "critical", "checkout", "2.4"),
    ("Discount doubles when the cart is refreshed", "defect", "major", "checkout", "2.4"),
    ("Search ignores accented letters", "defect", "major", "search", "2.4"),
    ("Export order history as CSV", "enhancement", "minor", "accounts", "Backlog"),
    ("Product images load slowly on category pages", "defect", "minor", "catalog", "2.5"),
    ("Renew the payment gateway certificate", "task", "blocker", "checkout", "2.4"),
    ("Suggest spellings when a search finds nothing", "enhancement", "minor", "search", "Backlog"),
]


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def _create(path: str) -> None:
    site = Environment(path, create=True, options=OPTIONS)
    PermissionSystem(site).grant_permission("admin", "TRAC_ADMIN")
    for model, names in ((Component, COMPONENTS), (Milestone, MILESTONES)):
        for placeholder in list(model.select(site)):
            placeholder.delete()
        for name in names:
            entry = model(site)
            entry.name = name
            entry.insert()
    for name, text in WIKI.items():
        page = WikiPage(site, name)
        page.text = text
        page.save("admin", "")
    for row in TICKETS:
        ticket = Ticket(site)
        ticket.populate(dict(zip(TICKET_FIELDS, row, strict=True)))
        ticket.populate({"reporter": "support", "status": "new"})
        ticket.insert()
    site.shutdown()


@contextmanager
def serve() -> Iterator[int]:
    """Run a fresh site and give its port. A request's `X-Account` header names its user."""
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "storefront"))
        _create(path)

        def application(environ: WSGIEnvironment, start_response: StartResponse) -> Any:
            environ["trac.env_path"] = path
            environ["REMOTE_USER"] = environ.get("HTTP_X_ACCOUNT", "")
            return dispatch_request(environ, start_response)

        with make_server("127.0.0.1", 0, application, Server, QuietHandler) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield server.server_port
            finally:
                server.shutdown()
