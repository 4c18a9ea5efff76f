"""Who may reach the viewer, and what its page may do."""

import re
import secrets

from starlette.datastructures import Headers

_POLICY = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
]
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # What is forgotten must not stay in the browser's cache.
    "Cache-Control": "no-store",
}

# Any port, since an SSH tunnel may change it.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?")


def refusal(headers: Headers, path: str, token: str) -> str | None:
    """The token leads the path. A cookie would also go to every other port of this machine."""
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "The viewer answers only as 127.0.0.1 or localhost."
    is_own = headers.get("origin", f"http://{host}") == f"http://{host}"
    if not is_own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return "Requests from other sites are refused: paste the address into the address bar."
    if not secrets.compare_digest(path[1:].partition("/")[0].encode(), token.encode()):
        return "Open the address that `runbook ui` printed: it is new at each start."
    return None
