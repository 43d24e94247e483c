"""The connections that models share, with their rate limiters, proxies and authorities."""

import ipaddress
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from folkmoot.core import ModelError
from folkmoot.models.rate_limit import Limiter

if TYPE_CHECKING:
    from aiohttp import ClientSession

_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CONNECT_SECONDS = 20
_IDLE_SECONDS = 4  # common servers hang up after 5, and a call that is lost on such a connection may have been billed


_in_use: "ContextVar[Connections | None]" = ContextVar("connections")


class Connections:
    """One HTTP session, opened on first use, and a rate limiter for each server. It serves one event loop at a time."""

    def __init__(self) -> None:
        self._limiters: dict[tuple[str, int], Limiter] = {}
        self._routes: dict[str, dict[str, Any]] = {}

    @cached_property
    def session(self) -> "ClientSession":
        import aiohttp

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        )

    def limiter(self, url: str, concurrency: int) -> Limiter:
        if (url, concurrency) not in self._limiters:
            self._limiters[url, concurrency] = Limiter(concurrency)
        return self._limiters[url, concurrency]

    def route(self, url: str) -> dict[str, Any]:
        """Return the options of every request to this endpoint. A redirect could carry the key elsewhere."""
        if url not in self._routes:
            route: dict[str, Any] = {"allow_redirects": False, "proxy": _proxy_for(url)}
            if url.startswith("https:"):
                route["ssl"] = _trusting(tuple(os.environ.get(name, "") for name in _AUTHORITY_VARIABLES))
            self._routes[url] = route
        return self._routes[url]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Have this task, and those that it starts, call their models through these connections."""
        outer = _in_use.get(None)
        _in_use.set(self)
        try:
            yield
        finally:
            _in_use.set(outer)  # not reset, which fails if the block is left from another task

    async def close(self) -> None:
        """Close the sockets. They open again on the next call, and the limiters keep what they have learned."""
        for limiter in self._limiters.values():
            limiter.leave_loop()
        if session := vars(self).pop("session", None):
            await session.close()

    async def __aenter__(self) -> Self:
        self._outer = _in_use.get(None)
        _in_use.set(self)
        return self

    async def __aexit__(self, *_: object) -> None:
        _in_use.set(self._outer)
        await self.close()


def current_connections() -> Connections:
    if pool := _in_use.get(None):
        return pool
    raise RuntimeError("Call a model inside `async with folkmoot.models.Connections():`.")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _proxy_for(url: str) -> str | None:
    # aiohttp's own trust_env does this on a thread for every request, and sends credentials from .netrc too.
    if is_loopback(url):
        return None
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    scheme, has_scheme, _ = proxy.partition("://")
    if has_scheme and scheme not in ("http", "https"):
        raise ModelError(
            f"A {scheme} proxy is not supported. Set {parts.scheme.upper()}_PROXY to an HTTP one.", "fatal"
        )
    return proxy if has_scheme else f"http://{proxy}"


@cache
def _trusting(settings: tuple[str, ...]) -> ssl.SSLContext:
    """Trust the system's authorities and the user's own."""
    context = ssl.create_default_context()
    if not any(settings):
        import certifi  # Python from python.org on macOS comes with no authorities at all

        context.load_verify_locations(certifi.where())
    for variable, setting in zip(_AUTHORITY_VARIABLES, settings, strict=True):
        if not setting or variable == "SSL_CERT_DIR":  # OpenSSL searches that list of folders by itself
            continue
        try:
            context.load_verify_locations(*((None, setting) if Path(setting).is_dir() else (setting, None)))
        except OSError:
            message = f"{variable} names {setting}, which holds no readable certificates. Point it at a PEM file."
            raise ModelError(message, "fatal") from None
    return context
