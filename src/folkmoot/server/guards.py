"""Who may ask: the checks that every request passes before it reaches a route."""

import hmac
from base64 import b64decode
from dataclasses import dataclass

from aiohttp import web

from folkmoot.core import InputError
from folkmoot.models import is_loopback
from folkmoot.server.responses import Refusal

KEY_VARIABLE = "FOLKMOOT_ACCESS_KEY"
MOST_BODY_BYTES = 20_000_000
HEALTH_PATH = "/health"

# A route may set its own. Whatever a model writes, the browser runs no script and loads nothing from elsewhere.
SAFE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def check_address(host: str, key: str | None) -> None:
    # To a client the unspecified address means this machine, but to listen on it opens every interface.
    if not key and not (host in ("localhost", "::1") or (host.startswith("127.") and is_loopback(f"//{host}"))):
        raise InputError(f"Others can reach {host!r}, so it needs an access key. Set {KEY_VARIABLE} to a long secret.")


@dataclass(frozen=True, repr=False)
class Guards:
    key: str | None = None

    def check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")
        # Another site can point its own name at this machine, but it cannot know the key.
        if not self.key and not _is_this_machine(host):
            message = f"Without an access key, only localhost is served. To use another name, set {KEY_VARIABLE}."
            raise Refusal(403, message, code="forbidden_host")
        if _is_from_another_site(request, host):
            raise Refusal(403, "Requests from another web site are refused.", code="forbidden_origin")
        if self.key and request.path != HEALTH_PATH and not hmac.compare_digest(_key_of(request), self.key.encode()):
            # Basic makes a browser ask for the key, and then send it with each of the page's requests.
            scheme = "Bearer" if request.path.startswith("/v1/") else 'Basic realm="folkmoot", charset="UTF-8"'
            message = "The access key is missing or wrong. Give it as the API key, or in a browser as the password."
            raise Refusal(401, message, code="invalid_api_key", WWW_Authenticate=scheme)
        if (request.content_length or 0) > MOST_BODY_BYTES:
            raise too_large()


def too_large() -> Refusal:
    return Refusal(413, f"The request is over the limit of {MOST_BODY_BYTES // 10**6} MB.", code="request_too_large")


def _is_this_machine(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(f"//{host}")
    except ValueError:
        return False


def _is_from_another_site(request: web.Request, host: str) -> bool:
    headers = request.headers
    if (site := headers.get("Sec-Fetch-Site")) in ("cross-site", "same-site"):
        follows_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        return not follows_link
    origin = headers.get("Origin")
    # The browser's word holds behind a proxy too, where Host may have been rewritten.
    return origin is not None and site != "same-origin" and origin.partition("://")[2].lower() != host.lower()


def _key_of(request: web.Request) -> bytes:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return given.strip().encode(errors="replace")
    try:
        return b64decode(given).partition(b":")[2]
    except ValueError:
        return b""
